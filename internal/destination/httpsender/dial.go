package httpsender

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/policy"
)

// keepAlive keeps an idle connection known to the routers on its way, and finds a dead one within 30 s.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3}

// route says how a request connects.
type route struct {
	target         *url.URL
	connectTimeout time.Duration
	connectBy      time.Time
	// forwarded means that the connection is to an HTTP proxy, which passes the request on.
	forwarded bool
}

// connectTimeoutError is a connection failure, not a timeout: nothing was sent.
type connectTimeoutError time.Duration

func (e connectTimeoutError) Error() string {
	return "no connection within " + policy.Duration(e).String()
}

type dialer struct {
	cfg Config
	// sessions is nil if none are resumed.
	sessions tls.ClientSessionCache
}

func newDialer(cfg Config) *dialer {
	cfg.TLS = renegotiating(cfg.TLS)
	return &dialer{cfg: cfg, sessions: sessionCache(cfg.TLS)}
}

// open does all that comes before a request, under the connect timeout.
func (d *dialer) open(ctx context.Context, way route) (*conn, error) {
	ctx, cancel := context.WithDeadline(ctx, way.connectBy)
	defer cancel()
	c, err := d.dial(ctx, way)
	// Some servers break a handshake off when they cannot resume. Go has then dropped the session.
	if failed, ok := errors.AsType[handshakeError](err); ok && failed.resuming && ctx.Err() == nil {
		c, err = d.dial(ctx, way)
	}
	_, dns := errors.AsType[*net.DNSError](err)
	dns = dns && d.cfg.Proxy == nil // With a proxy, the name is not the receiver's.
	switch {
	case err == nil:
		return c, nil
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err()
	case !dns && !time.Now().Before(way.connectBy):
		return nil, connectTimeoutError(way.connectTimeout)
	default:
		return nil, err
	}
}

func (d *dialer) dial(ctx context.Context, way route) (_ *conn, err error) {
	c, address := &conn{opened: time.Now()}, addressOf(way.target)
	switch {
	case way.forwarded:
		c.Conn, err = d.reachProxy(ctx, &c.socket)
	case d.cfg.Proxy != nil:
		c.Conn, err = d.tunnel(ctx, &c.socket, address)
	default:
		c.Conn = &c.socket
		c.socket.Conn, err = d.connect(ctx, address)
	}
	if err != nil && d.cfg.Proxy != nil {
		err = proxyError{err}
	}
	if err == nil && way.target.Scheme == "https" {
		c.Conn, err = d.handshake(ctx, c.Conn, address)
	}
	return c, err
}

// addressOf returns the host and port of an http or https URL.
func addressOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(asciiHost(u.Hostname()), cmp.Or(u.Port(), port))
}

// asciiHost spells an international name as DNS does, and leaves any other as it is.
func asciiHost(host string) string {
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			return ascii
		}
	}
	return host
}

// connect checks each address after resolution, just before it is dialled, so
// a name cannot resolve to one address for the check and another for the request.
func (d *dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	var tried atomic.Bool
	link, err := (&net.Dialer{KeepAliveConfig: keepAlive, Control: func(_, resolved string, _ syscall.RawConn) error {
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
