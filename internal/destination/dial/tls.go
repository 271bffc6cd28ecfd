package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/hookline/hookline/internal/registry"
)

// maxSessions bounds the memory of TLS sessions.
const maxSessions = 4096

// handshakeError marks a failure of TLS.
type handshakeError struct {
	error
	// resuming means that there was a session to offer.
	resuming bool
}

// renegotiating copies base, which may be nil. Under TLS 1.2, servers that ask for a client
// certificate on some paths only do so by a second handshake, which Go refuses by default.
func renegotiating(base *tls.Config) *tls.Config {
	config := cmp.Or(base, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
	config.Renegotiation = tls.RenegotiateFreelyAsClient
	return config
}

// sessionCache returns nil beside a client certificate: a session would go on standing for one that has been renewed.
func sessionCache(config *tls.Config) tls.ClientSessionCache {
	if config.GetClientCertificate != nil || len(config.Certificates) > 0 {
		return nil
	}
	return tls.NewLRUClientSessionCache(maxSessions)
}

// sessionOf files a session under host and port. Go goes by the host, whose ports may be different servers.
type sessionOf struct {
	address string
	cache   tls.ClientSessionCache
}

func (s sessionOf) Get(string) (*tls.ClientSessionState, bool) { return s.cache.Get(s.address) }

func (s sessionOf) Put(_ string, session *tls.ClientSessionState) { s.cache.Put(s.address, session) }

// Handshake begins TLS, under the settings of own if that has any. It closes plain if it fails.
// Such a handshake neither resumes a session nor leaves one: a session stands for the certificates that began it.
func (d *Dialer) Handshake(ctx context.Context, plain net.Conn, address string, own *registry.Webhook) (net.Conn, error) {
	config, resuming := d.cfg.TLS.Clone(), false
	host, _, _ := net.SplitHostPort(address)
	config.ServerName = asciiHost(host)
	if own != nil && own.TLS != nil {
		if err := addOwn(config, own); err != nil {
			_ = plain.Close()
			return nil, handshakeError{err, false}
		}
	} else if d.sessions != nil {
		session, _ := d.sessions.Get(address)
		config.ClientSessionCache, resuming = sessionOf{address, d.sessions}, session != nil
	}
	secure := tls.Client(plain, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, handshakeError{err, resuming}
	}
	return secure, nil
}

// addOwn trusts a webhook's authorities beside the server's, and shows its certificate in place of the server's.
func addOwn(config *tls.Config, hook *registry.Webhook) error {
	own, err := hook.ClientTLS()
	if err != nil {
		return err
	}
	if own.Certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own.Certificate, nil }
	}
	if len(own.Authorities) == 0 {
		return nil
	}
	if config.RootCAs != nil {
		config.RootCAs = config.RootCAs.Clone()
	} else if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	for _, authority := range own.Authorities {
		config.RootCAs.AddCert(authority)
	}
	return nil
}
