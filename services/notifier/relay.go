package notifier

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// smtpTimeout bounds connecting, the greeting with its TLS and login, and each mail.
const smtpTimeout = 30 * time.Second

// relay is the mail server.
type relay struct {
	host        string
	port        int
	implicitTLS bool
	user        *url.Userinfo
	tls         *tls.Config
	// helo is the name to greet it with; the machine's if empty.
	helo string
}

// parseRelay quotes no part of text in an error: in a malformed URL any part may be the password.
func parseRelay(text string, base *tls.Config) (*relay, error) {
	malformed := func(cause string) error {
		return fmt.Errorf("the SMTP URL %s; write it like smtp://host:25 or smtps://user:password@host, with the password percent-encoded", cause)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil:
		return nil, malformed("is not a URL")
	case u.Scheme != "smtp" && u.Scheme != "smtps":
		return nil, malformed("starts with neither smtp:// nor smtps://")
	case u.Hostname() == "":
		return nil, malformed("has no host")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return nil, malformed("has a path, a query or a fragment")
	}
	r := &relay{host: u.Hostname(), port: mail.DefaultPort, implicitTLS: u.Scheme == "smtps", user: u.User}
	if r.implicitTLS {
		r.port = mail.DefaultPortSSL
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return nil, malformed("has a port outside 1 to 65535")
		}
		r.port = int(port)
	}
	r.tls = cmp.Or(base, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
	r.tls.ServerName = cmp.Or(r.tls.ServerName, r.host)
	return r, nil
}

// session is one connection to the relay, made for the first mail.
type session struct {
	relay  *relay
	client *mail.Client
	smtp   *smtp.Client
	// hangUp closes the socket, which go-mail leaves open when a greeting or a login fails.
	hangUp func()
}

func (s *session) open(ctx context.Context) (err error) {
	r := s.relay
	options := []mail.Option{
		mail.WithPort(r.port), mail.WithTimeout(smtpTimeout), mail.WithTLSConfig(r.tls), mail.WithoutNoop(),
		mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialing, network, address)
			if err != nil {
				return nil, err
			}
			closeConn := func() { _ = conn.Close() }
			stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, closeConn) })
			s.hangUp = func() { stop(); closeConn() }
			if r.implicitTLS {
				return tls.Client(conn, r.tls), nil
			}
			return conn, nil
		}),
	}
	switch {
	case r.implicitTLS:
		options = append(options, mail.WithSSL())
	case r.user != nil:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic))
	}
	if r.helo != "" {
		options = append(options, mail.WithHELO(r.helo))
	}
	if r.user != nil {
		password, _ := r.user.Password()
		options = append(options, mail.WithUsername(r.user.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	if s.client, err = mail.NewClient(r.host, options...); err == nil {
		s.smtp, err = s.client.DialToSMTPClientWithContext(ctx)
	}
	if reply, ok := errors.AsType[*textproto.Error](err); ok && r.user != nil {
		// The reply's text may echo the login, plain or in base64.
		err = fmt.Errorf("it answered the greeting or the login with %d", reply.Code)
	}
	if err != nil {
		return fmt.Errorf("connect to the mail server %s: %w", net.JoinHostPort(r.host, strconv.Itoa(r.port)), err)
	}
	return nil
}

// send returns errRefused or errPutOff if the session can go on, and any other error if not.
func (s *session) send(ctx context.Context, msg *mail.Msg) error {
	if s.smtp == nil {
		if err := s.open(ctx); err != nil {
			return err
		}
	}
	err := s.client.SendWithSMTPClient(s.smtp, msg)
	if msg.IsDelivered() {
		return nil // Even if the RSET after it failed.
	}
	return judge(err)
}

func (s *session) close() {
	if s.smtp != nil {
		_ = s.client.CloseWithSMTPClient(s.smtp) // Every mail has had its answer.
	}
	if s.hangUp != nil {
		s.hangUp()
	}
}
