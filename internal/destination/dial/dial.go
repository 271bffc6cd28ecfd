// Package dial opens the connections of every destination: past the address guard, through the delivery proxy, and with TLS.
package dial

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

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// keepAlive keeps an idle connection known to the routers on its way, and finds a dead one within 30 s.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3}

// Route says where a connection goes, and how.
type Route struct {
	// Address is a host and a port.
	Address string
	TLS     bool
	// Own is the webhook whose TLS settings apply, if it has any. It may be nil.
	Own *registry.Webhook
	// Forwarded asks for a connection to the HTTP proxy itself, which passes requests on.
	Forwarded bool
	// Timeout is the connect timeout, which ends at By.
	Timeout time.Duration
	By      time.Time
	// Socket, if set, wraps the TCP connection, below any TLS or tunnel.
	Socket func(net.Conn) net.Conn
}

// Late is the error of a connection that was not ready in time.
func (r Route) Late() error { return connectTimeoutError(r.Timeout) }

func (r Route) wrap(tcp net.Conn, err error) (net.Conn, error) {
	if err != nil || r.Socket == nil {
		return tcp, err
	}
	return r.Socket(tcp), nil
}

// connectTimeoutError is a connection failure, not a timeout: nothing was sent.
type connectTimeoutError time.Duration

func (e connectTimeoutError) Error() string {
	return "no connection within " + policy.Duration(e).String()
}

// Dialer is safe for concurrent use.
type Dialer struct {
	cfg destination.Config
	// sessions is nil if none are resumed.
	sessions tls.ClientSessionCache
}

// New returns a dialer with TLS sessions of its own.
func New(cfg destination.Config) *Dialer {
	cfg.TLS = renegotiating(cfg.TLS)
	return &Dialer{cfg: cfg, sessions: sessionCache(cfg.TLS)}
}

// Open connects under the connect timeout. The caller has called [Dialer.CheckHost].
func (d *Dialer) Open(ctx context.Context, way Route) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, way.By)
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
	case !dns && !time.Now().Before(way.By):
		return nil, way.Late()
	default:
		return nil, err
	}
}

func (d *Dialer) dial(ctx context.Context, way Route) (c net.Conn, err error) {
	if host, port, err := net.SplitHostPort(way.Address); err == nil {
		way.Address = net.JoinHostPort(asciiHost(host), port)
	}
	switch {
	case way.Forwarded:
		c, err = d.reachProxy(ctx, way)
	case d.cfg.Proxy != nil:
		c, err = d.tunnel(ctx, way)
	default:
		c, err = way.wrap(d.connect(ctx, way.Address))
	}
	if err != nil && d.cfg.Proxy != nil {
		err = proxyError{err}
	}
	if err == nil && way.TLS {
		c, err = d.Handshake(ctx, c, way.Address, way.Own)
	}
	return c, err
}

// AddressOf returns the host and port of an http or https URL.
func AddressOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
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
func (d *Dialer) connect(ctx context.Context, address string) (net.Conn, error) {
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
