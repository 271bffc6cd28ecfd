// Package smtptest gives a test a real SMTP server on loopback.
package smtptest

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// Config describes a server. The zero Config is plain, and takes mail from anyone.
type Config struct {
	StartTLS, ImplicitTLS bool
	// User, unless empty, must log in. The server lets it do so without TLS, to catch a client that would.
	User, Password string
	// Recipient, unless nil, may refuse an address, with an *smtp.SMTPError.
	Recipient func(address string) error
}

// Mail is one that the server accepted, decoded.
type Mail struct {
	HELO, From, To string
	Header         mail.Header
	Subject        string
	// Body has LF for CRLF.
	Body string
	TLS  bool
}

// Server is a mail server that stops when its test ends.
type Server struct {
	// Addr is its host and port.
	Addr string
	// ClientTLS trusts its certificate.
	ClientTLS *tls.Config

	cfg     Config
	mu      sync.Mutex
	mails   []Mail
	logins  int
	down    bool
	refused int
}

// Start starts a server.
func Start(t testing.TB, cfg Config) *Server {
	t.Helper()
	// httptest has a certificate for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	serverTLS := &tls.Config{Certificates: donor.TLS.Certificates, MinVersion: tls.VersionTLS12}
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{Addr: listener.Addr().String(), ClientTLS: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, cfg: cfg}
	listener = gate{listener, s}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &session{server: s, conn: c}, nil
	}))
	server.AllowInsecureAuth = true
	if cfg.StartTLS {
		server.TLSConfig = serverTLS
	}
	if cfg.ImplicitTLS {
		listener = tls.NewListener(listener, serverTLS)
	}
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	return s
}

// SetDown begins or ends an outage, in which new connections are closed at once.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// Refused counts the connections that outages closed.
func (s *Server) Refused() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused
}

// Logins counts the passwords that the server has seen, right or wrong.
func (s *Server) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}

// Mails returns the mail so far, oldest first.
func (s *Server) Mails() []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mails)
}

// Wait returns the mail so far, once there are at least n.
func (s *Server) Wait(t testing.TB, n int) []Mail {
	t.Helper()
	require.Eventually(t, func() bool { return len(s.Mails()) >= n }, time.Minute, 5*time.Millisecond, "waiting for %d mails", n)
	return s.Mails()
}

// gate keeps the port through an outage, so that no other test can take it.
type gate struct {
	net.Listener
	server *Server
}

func (g gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil || g.admit() {
			return conn, err
		}
		_ = conn.Close()
	}
}

func (g gate) admit() bool {
	g.server.mu.Lock()
	defer g.server.mu.Unlock()
	if g.server.down {
		g.server.refused++
	}
	return !g.server.down
}

type session struct {
	server   *Server
	conn     *smtp.Conn
	loggedIn bool
	from, to string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		s.server.logins++
		if s.loggedIn = user == s.server.cfg.User && password == s.server.cfg.Password; !s.loggedIn {
			// The echo catches a client that logs replies.
			return &smtp.SMTPError{Code: 535, Message: "wrong password " + password}
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.server.cfg.User != "" && !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	s.from = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.to = to; s.server.cfg.Recipient != nil {
		return s.server.cfg.Recipient(to)
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	msg, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if _, err := body.ReadFrom(quotedprintable.NewReader(msg.Body)); err != nil {
		return err
	}
	m := Mail{HELO: s.conn.Hostname(), From: s.from, To: s.to, Header: msg.Header, Body: strings.ReplaceAll(body.String(), "\r\n", "\n")}
	if m.Subject, err = new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject")); err != nil {
		return err
	}
	_, m.TLS = s.conn.TLSConnectionState()
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.mails = append(s.server.mails, m)
	return nil
}

func (*session) Reset() {}

func (*session) Logout() error { return nil }
