package dial

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/proxy"

	"github.com/hookline/hookline/internal/guard"
)

const maxProxyHead = 64 << 10

// proxyError is a failure of the proxy, or of the way to it. The receiver got nothing.
type proxyError struct{ cause error }

func (e proxyError) Unwrap() error { return e.cause }

func (e proxyError) Error() string {
	if errors.Is(e.cause, io.EOF) || errors.Is(e.cause, io.ErrUnexpectedEOF) {
		return "the delivery proxy failed: it closed the connection"
	}
	return "the delivery proxy failed: " + explain(e.cause)
}

// ProxyRefusal is the error of a forwarded request that the proxy itself answered.
func ProxyRefusal(code int) error { return proxyError{refusal(code)} }

// refusal leaves out the proxy's own words, which are the operator's business and not a tenant's.
func refusal(code int) error {
	return fmt.Errorf("it answered %s", strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code))))
}

func isSOCKS(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "socks5") }

// Forwards reports whether a request is handed to the proxy whole. Any other goes through a tunnel.
func (d *Dialer) Forwards(target *url.URL) bool {
	return d.cfg.Proxy != nil && target.Scheme == "http" && !isSOCKS(d.cfg.Proxy)
}

// WithCredentials returns the header of a request to an HTTP proxy, and leaves the given one as it is.
func (d *Dialer) WithCredentials(header http.Header) http.Header {
	if user := d.cfg.Proxy.User; user != nil {
		password, _ := user.Password()
		header = header.Clone()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	return header
}

// CheckHost applies the guard ahead of a proxy, as far as it can be: the proxy resolves the name again, and alone
// where this machine cannot do so within patience. Without a proxy it does nothing, since Open checks each address.
func (d *Dialer) CheckHost(ctx context.Context, host string, patience time.Duration) error {
	if d.cfg.Proxy == nil {
		return nil
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	addrs := guard.Literal(host)
	if addrs == nil {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		addrs, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	for _, addr := range addrs {
		if err := d.cfg.Guard.Check(addr); err != nil {
			return err
		}
	}
	return nil
}

// toProxy connects to the proxy. The operator chose it, so the guard has no say.
type toProxy struct{ way Route }

func (p toProxy) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return p.way.wrap((&net.Dialer{KeepAliveConfig: keepAlive}).DialContext(ctx, network, address))
}

func (p toProxy) Dial(network, address string) (net.Conn, error) {
	return p.DialContext(context.Background(), network, address)
}

// reachProxy connects to an HTTP proxy.
func (d *Dialer) reachProxy(ctx context.Context, way Route) (net.Conn, error) {
	address := AddressOf(d.cfg.Proxy)
	plain, err := toProxy{way}.DialContext(ctx, "tcp", address)
	if err != nil || d.cfg.Proxy.Scheme != "https" {
		return plain, err
	}
	return d.Handshake(ctx, plain, address, nil)
}

// tunnel connects to the route's address through the proxy.
func (d *Dialer) tunnel(ctx context.Context, way Route) (net.Conn, error) {
	if isSOCKS(d.cfg.Proxy) {
		socks, err := proxy.FromURL(d.cfg.Proxy, toProxy{way})
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", way.Address)
	}
	link, err := d.reachProxy(ctx, way)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = link.Close() })
	if err = d.askForTunnel(link, way.Address); !stop() {
		return nil, ctx.Err()
	} else if err != nil {
		_ = link.Close()
		return nil, err
	}
	return link, nil
}

func (d *Dialer) askForTunnel(link net.Conn, address string) error {
	header := d.WithCredentials(http.Header{"User-Agent": {d.cfg.UserAgent}})
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: header}
	if err := request.Write(link); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(byteByByte{link}, maxProxyHead)), request) //nolint:bodyclose // Its body is the tunnel.
	if err == nil && response.StatusCode/100 != 2 {
		return refusal(response.StatusCode)
	}
	return err
}

// byteByByte keeps a buffer from taking what follows the proxy's answer. A NATS server speaks first.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
