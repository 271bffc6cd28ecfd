package httpsender

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/policy"
)

// The transport detaches a dial from its request's deadline, but keeps the context's values.
type connectTimeoutKey struct{}

func withConnectTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, connectTimeoutKey{}, timeout)
}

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

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return within(ctx, func(ctx context.Context) (net.Conn, error) { return d.connect(ctx, network, address) })
}

func (d *dialer) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	return within(ctx, func(ctx context.Context) (net.Conn, error) {
		plain, err := d.connect(ctx, network, address)
		if err != nil {
			return nil, err
		}
		config := d.cfg.TLS.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
		secure := tls.Client(plain, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, handshakeError{err}
		}
		return secure, nil
	})
}

// within runs connect under the request's connect timeout.
func within(ctx context.Context, connect func(context.Context) (net.Conn, error)) (net.Conn, error) {
	timeout, _ := ctx.Value(connectTimeoutKey{}).(time.Duration)
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := connect(ctx)
	if _, dns := errors.AsType[*net.DNSError](err); err != nil && !dns && !time.Now().Before(deadline) {
		return nil, connectTimeoutError(timeout)
	}
	return conn, err
}

// connect checks each address after resolution, just before it is dialled, so
// a name cannot resolve to one address for the check and another for the request.
func (d *dialer) connect(ctx context.Context, network, address string) (net.Conn, error) {
	if d.cfg.Proxy != nil {
		return (&net.Dialer{}).DialContext(ctx, network, address) // The operator chose it.
	}
	var tried atomic.Bool
	conn, err := (&net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err == nil {
			err = d.cfg.Guard.Check(target.Addr())
		}
		if err == nil {
			tried.Store(true)
		}
		return err
	}}).DialContext(ctx, network, address)
	// The dialer reports its first error, which would blame the guard for a receiver that is down.
	if _, blocked := errors.AsType[*guard.BlockedError](err); blocked && tried.Load() {
		return nil, fmt.Errorf("could not connect to any allowed address of %s", address)
	}
	return conn, err
}

// proxyFor applies the guard as far as it can be: the proxy resolves the name
// again, and alone where this machine cannot.
func (d *dialer) proxyFor(r *http.Request) (*url.URL, error) {
	addrs, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip", r.URL.Hostname())
	for _, addr := range addrs {
		if err := d.cfg.Guard.Check(addr); err != nil {
			return nil, err
		}
	}
	return d.cfg.Proxy, nil
}
