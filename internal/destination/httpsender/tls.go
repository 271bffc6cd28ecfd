package httpsender

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
)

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
	return tls.NewLRUClientSessionCache(maxIdle)
}

// sessionOf files a session under host and port. Go goes by the host, whose ports may be different servers.
type sessionOf struct {
	address string
	cache   tls.ClientSessionCache
}

func (s sessionOf) Get(string) (*tls.ClientSessionState, bool) { return s.cache.Get(s.address) }

func (s sessionOf) Put(_ string, session *tls.ClientSessionState) { s.cache.Put(s.address, session) }

// handshake closes plain if it fails.
func (d *dialer) handshake(ctx context.Context, plain net.Conn, address string) (net.Conn, error) {
	config, resuming := d.cfg.TLS.Clone(), false
	config.ServerName, _, _ = net.SplitHostPort(address)
	if d.sessions != nil {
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
