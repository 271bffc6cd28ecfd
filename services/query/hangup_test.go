package query

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/app"

	"github.com/hookline/hookline/internal/certs/certstest"
)

// slowRoute is GET /slow, which sends its context to the test, and answers when that ends or the test says so.
type slowRoute struct {
	begun  chan context.Context
	finish chan struct{}
}

func mountSlowRoute(s *server) slowRoute {
	slow := slowRoute{make(chan context.Context), make(chan struct{})}
	s.mount([]route{{method: http.MethodGet, path: "/slow", access: public, handler: writes(func(c *call) error {
		slow.begun <- c.ctx
		select {
		case <-slow.finish:
		case <-c.ctx.Done():
		}
		return c.ctx.Err()
	})}}, nil)
	return slow
}

func TestAReadStopsWhenItsClientHasGone(t *testing.T) {
	identity := certstest.New(t)
	for _, path := range []string{"/slow", "/console/page"} {
		for _, secure := range []bool{false, true} {
			cfg := testConfig(t)
			cfg.Console = func(api http.RoundTripper, _ app.Links) http.Handler {
				return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					request, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://api/slow", nil)
					if response, err := api.RoundTrip(request); err == nil {
						_ = response.Body.Close()
					}
				})
			}
			service, err := New(cfg)
			require.NoError(t, err)
			slow, dial := mountSlowRoute(service.server), new(net.Dialer).DialContext
			if secure {
				dial = (&tls.Dialer{Config: &tls.Config{RootCAs: identity.Pool}}).DialContext
			}
			c := listen(t, func(ctx context.Context, ln net.Listener) error {
				if secure {
					ln = tls.NewListener(ln, &tls.Config{Certificates: []tls.Certificate{identity.Pair}})
				}
				return service.Serve(ctx, ln)
			})
			conn, err := dial(t.Context(), "tcp", c.address)
			require.NoError(t, err)
			reader := bufio.NewReader(conn)

			// A watch that saw nothing leaves the connection fit for the next request.
			say(t, conn, path)
			<-slow.begun
			time.AfterFunc(2*watchDelay, func() { slow.finish <- struct{}{} })
			require.False(t, hear(t, reader))

			say(t, conn, path)
			ctx := <-slow.begun
			require.NoError(t, conn.Close())
			<-ctx.Done()
			require.ErrorIs(t, context.Cause(ctx), errClientLeft, "%s, TLS %t", path, secure)
		}
	}
}

func TestARequestPipelinedBehindASlowOneIsNeverLeftWaiting(t *testing.T) {
	s := newServer(zerolog.Nop())
	s.mount(probeRoutes(nil, nil), nil)
	slow := mountSlowRoute(s)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listen(t, s.serve).address)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	say(t, conn, "/slow")
	<-slow.begun
	say(t, conn, "/healthz")
	time.AfterFunc(2*watchDelay, func() { close(slow.finish) })
	if reader := bufio.NewReader(conn); !hear(t, reader) {
		hear(t, reader)
	}
}

func say(t *testing.T, conn net.Conn, path string) {
	_, err := io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: h\r\n\r\n")
	require.NoError(t, err)
}

// hear requires a 200, and reports whether it is the connection's last answer.
func hear(t *testing.T, reader *bufio.Reader) (last bool) {
	response, err := http.ReadResponse(reader, nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	return response.Close
}
