package httpsender_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

// echoing answers each request with the bytes of its payload, and hangs up.
func echoing(t *testing.T, start func(http.Handler) *httptest.Server) (address string, trusting *tls.Config, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answer, _ := io.ReadAll(r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			say(conn, string(answer))
			_ = conn.Close()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, server.Client().Transport.(*http.Transport).TLSClientConfig, requests
}

func TestAStatusLineThatHasArrivedDecides(t *testing.T) {
	const twice = "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n"
	ok, later := answered(200, "OK", ""), answered(429, "Slow", "")
	later.RetryAfter = "3"
	cases := map[string]destination.Outcome{
		"HTTP/1.1 200 OK\r\n" + twice + "\r\n2\r\nok\r\n0\r\n\r\n":                  answered(200, "OK", "ok"),
		"HTTP/1.1 500 Oops\r\nContent-Length: 4\r\nContent-Length: 5\r\n\r\nfull":   answered(500, "Oops", "full"),
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\n\r\nok":                  answered(200, "OK", "ok"),
		"HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n":                             ok,
		"HTTP/1.1 200 OK\r\nno colon\r\n\r\n":                                       ok,
		"HTTP/1.1 200 OK\r\n indented: first\r\n\r\n":                               ok,
		"HTTP/1.1 200 OK\nX: \x00\n\n":                                              ok,
		"HTTP/1.1 200 OK\r\n":                                                       ok,
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("a", 100<<10) + "\r\n\r\n":        ok,
		"\r\nHTTP/1.1 200 OK\r\n\r\n":                                               ok,
		"HTTP/2 200\tOK\r\n\r\n":                                                    ok,
		"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\nbad\r\n\r\n":    ok,
		"HTTP/1.1 429 Slow\r\nbad\r\nretry-after: 3\r\n\r\n":                        later,
		"HTTP/1.1 429 Slow\r\nRetry-After: 3":                                       answered(429, "Slow", ""),
		"HTTP/1.1 308 Moved\r\n" + twice + "Location: /new\r\n\r\n":                 moved(308, "Moved", "/new"),
		"HTTP/1.1 400 No\r\nbad\r\nContent-Type: a/b; charset=latin1\r\n\r\nCl\xe9": answered(400, "No", "Clé"),
	}
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		address, trusting, requests := echoing(t, start)
		send := func(answer string) destination.Outcome {
			request := post(t, address)
			request.Body = answer
			outcome := newSender(t, httpsender.Config{TLS: trusting}).Send(t.Context(), request)
			require.EqualValues(t, 1, requests.Swap(0))
			return outcome
		}
		for answer, want := range cases {
			require.Equal(t, want, send(answer), "%s: %.80q", address, answer)
		}
		for _, answer := range []string{
			"HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 102 Busy\r\nbad\r\n\r\n", "HTTP/1.1 100 Continue\r\nHTTP/1.1 200 OK\r\n\r\n",
			"HTTP/1.1 101 Switching\r\nbad\r\n\r\nHTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 200", "HTTP/1.1 2000 OK\r\n\r\n", "220 ready\r\nHTTP/1.1 200 OK\r\n\r\n",
		} {
			require.Equal(t, policy.Outcome{Failure: policy.FailureConnection}, send(answer).Outcome, "%s: %q", address, answer)
		}
	}
}

func TestHeadersThatStallLeaveTheStatusToDecide(t *testing.T) {
	request := post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool { return say(conn, "HTTP/1.1 202 Taken\r\nX: ") }))
	request.Timeout = 4 * brief
	require.Equal(t, answered(202, "Taken", ""), newSender(t, httpsender.Config{}).Send(t.Context(), request))
}

func TestAnEarlierStatusOnTheConnectionDecidesNothing(t *testing.T) {
	for second, want := range map[string]int{"": 0, "HTTP/1.1 503 Busy\r\nbad\r\n\r\n": 503} {
		var requests atomic.Int32
		s, request := newSender(t, httpsender.Config{}), post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
			if requests.Add(1) == 1 {
				return say(conn, empty200)
			}
			say(conn, second)
			return false
		}))
		require.Equal(t, 200, s.Send(t.Context(), request).StatusCode)
		require.Equal(t, want, s.Send(t.Context(), request).StatusCode)
	}
}
