package httpsender

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/policy"
)

// route says how a request connects. It travels in the context: the transport
// detaches a dial from its request's deadline, but keeps the context's values.
type route struct {
	connectTimeout time.Duration
	connectBy      time.Time
	// forwarded means that the connection is to an HTTP proxy, which passes the request on.
	forwarded bool
}

type routeKey struct{}

// connectTimeoutError is a connection failure, not a timeout: nothing was sent.
type connectTimeoutError time.Duration

func (e connectTimeoutError) Error() string {
	return "no connection within " + policy.Duration(e).String()
}

// handshakeError marks a failure of TLS.
type handshakeError struct{ error }

// renegotiating copies base, which may be nil. Under TLS 1.2, servers that ask for a client
// certificate on some paths only do so by a second handshake, which Go refuses by default.
func renegotiating(base *tls.Config) *tls.Config {
	config := cmp.Or(base, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
	config.Renegotiation = tls.RenegotiateFreelyAsClient
	return config
}

type dialer struct{ cfg Config }

func (d *dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return d.open(ctx, address, false)
}

func (d *dialer) dialTLS(ctx context.Context, _, address string) (net.Conn, error) {
	return d.open(ctx, address, true)
}

// open does all that comes before a request, under the connect timeout.
func (d *dialer) open(ctx context.Context, address string, secure bool) (_ net.Conn, err error) {
	way := ctx.Value(routeKey{}).(*route)
	ctx, cancel := context.WithDeadline(ctx, way.connectBy)
	defer cancel()
	var link net.Conn
	switch {
	case way.forwarded:
		link, err = d.reachProxy(ctx)
	case d.cfg.Proxy != nil:
		link, err = d.tunnel(ctx, address)
	default:
		link, err = d.connect(ctx, address)
	}
	if err != nil && d.cfg.Proxy != nil {
		err = proxyError{err}
	}
	if err == nil && secure && !way.forwarded {
		link, err = d.handshake(ctx, link, address)
	}
	if err == nil {
		return &conn{Conn: link}, nil
	}
	if _, dns := errors.AsType[*net.DNSError](err); !dns && !time.Now().Before(way.connectBy) {
		return nil, connectTimeoutError(way.connectTimeout)
	}
	return nil, err
}

// handshake closes plain if it fails.
func (d *dialer) handshake(ctx context.Context, plain net.Conn, address string) (net.Conn, error) {
	config := d.cfg.TLS.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	secure := tls.Client(plain, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, handshakeError{err}
	}
	return secure, nil
}

// connect checks each address after resolution, just before it is dialled, so
// a name cannot resolve to one address for the check and another for the request.
func (d *dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	var tried atomic.Bool
	link, err := (&net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err == nil {
			err = d.cfg.Guard.Check(target.Addr())
		}
		if err == nil {
			tried.Store(true)
		}
		return err
	}}).DialContext(ctx, "tcp", address)
	// The dialer reports its first error, which would blame the guard for a receiver that is down.
	if _, blocked := errors.AsType[*guard.BlockedError](err); blocked && tried.Load() {
		return nil, fmt.Errorf("could not connect to any allowed address of %s", address)
	}
	return link, err
}
