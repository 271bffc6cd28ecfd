package httpsender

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

// proxyError is a failure of the proxy, or of the way to it. The receiver got nothing.
type proxyError struct{ cause error }

func (e proxyError) Unwrap() error { return e.cause }

func (e proxyError) Error() string {
	if errors.Is(e.cause, io.EOF) || errors.Is(e.cause, io.ErrUnexpectedEOF) {
		return "the delivery proxy failed: it closed the connection"
	}
	return "the delivery proxy failed: " + explain(e.cause)
}

// refusal leaves out the proxy's own words, which are the operator's business and not a tenant's.
func refusal(code int) error {
	return fmt.Errorf("it answered %s", strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code))))
}

func isSOCKS(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "socks5") }

// forwards reports whether a request is handed to the proxy whole. Any other goes through a tunnel.
func (d *dialer) forwards(target *url.URL) bool {
	return d.cfg.Proxy != nil && target.Scheme == "http" && !isSOCKS(d.cfg.Proxy)
}

// withCredentials returns the header of a request to an HTTP proxy, and leaves the given one as it is.
func (d *dialer) withCredentials(header http.Header) http.Header {
	if user := d.cfg.Proxy.User; user != nil {
		password, _ := user.Password()
		header = header.Clone()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	return header
}

// checkHost applies the guard as far as it can be: the proxy resolves the name
// again, and alone where this machine cannot do so within patience.
func (d *dialer) checkHost(ctx context.Context, host string, patience time.Duration) error {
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

// toProxy connects a socket to the proxy. The operator chose it, so the guard has no say.
type toProxy struct{ socket *socket }

func (p toProxy) DialContext(ctx context.Context, network, address string) (_ net.Conn, err error) {
	p.socket.Conn, err = (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext(ctx, network, address)
	return p.socket, err
}

func (p toProxy) Dial(network, address string) (net.Conn, error) {
	return p.DialContext(context.Background(), network, address)
}

// reachProxy connects s to an HTTP proxy.
func (d *dialer) reachProxy(ctx context.Context, s *socket) (net.Conn, error) {
	address := addressOf(d.cfg.Proxy)
	plain, err := toProxy{s}.DialContext(ctx, "tcp", address)
	if err != nil || d.cfg.Proxy.Scheme != "https" {
		return plain, err
	}
	return d.handshake(ctx, plain, address)
}

// tunnel connects s to address through the proxy.
func (d *dialer) tunnel(ctx context.Context, s *socket, address string) (net.Conn, error) {
	if isSOCKS(d.cfg.Proxy) {
		socks, err := proxy.FromURL(d.cfg.Proxy, toProxy{s})
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	link, err := d.reachProxy(ctx, s)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = link.Close() })
	if err = d.askForTunnel(link, address); !stop() {
		return nil, ctx.Err()
	} else if err != nil {
		_ = link.Close()
		return nil, err
	}
	return link, nil
}

func (d *dialer) askForTunnel(link net.Conn, address string) error {
	header := d.withCredentials(http.Header{"User-Agent": {d.cfg.UserAgent}})
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: header}
	if err := request.Write(link); err != nil {
		return err
	}
	// The buffer takes nothing of the receiver's, since in TLS the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(link, maxHeader)), request) //nolint:bodyclose // Its body is the tunnel.
	if err == nil && response.StatusCode/100 != 2 {
		return refusal(response.StatusCode)
	}
	return err
}
