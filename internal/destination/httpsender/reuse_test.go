package httpsender_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

const empty200 = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

func TestAReceiverThatClosesUnannouncedCostsOneAttemptAConnection(t *testing.T) {
	for name, linger := range map[string]func(*bufio.Reader){
		"at once":                   func(*bufio.Reader) {},
		"as the next request comes": func(r *bufio.Reader) { _, _ = r.Peek(1) },
	} {
		const senders, each = 4, 50
		var read, failed atomic.Int32
		address := "http://" + listen(t, func(conn net.Conn) {
			reader := bufio.NewReader(conn)
			if r, err := http.ReadRequest(reader); err == nil {
				_, _ = io.Copy(io.Discard, r.Body)
				read.Add(1)
				say(conn, empty200)
				linger(reader)
			}
		})
		s, request := newSender(t, httpsender.Config{}), post(t, address)
		var running sync.WaitGroup
		for range senders {
			running.Go(func() {
				for range each {
					if s.Send(t.Context(), request).StatusCode != http.StatusOK {
						failed.Add(1)
					}
				}
			})
		}
		running.Wait()
		require.LessOrEqual(t, int(failed.Load()), senders, name)
		require.EqualValues(t, senders*each, read.Load()+failed.Load(), name)
	}
}

func TestOtherReceiversKeepTheirConnections(t *testing.T) {
	s := newSender(t, httpsender.Config{})
	var requests atomic.Int32
	closing := post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
		return requests.Add(1) == 1 && say(conn, empty200)
	}))
	// To fail on a new connection says nothing about used ones.
	var calls atomic.Int32
	asksToClose := make(chan bool, 3)
	other := post(t, receiver(t, func(conn net.Conn, r *http.Request, _ string) bool {
		asksToClose <- r.Close
		return calls.Add(1) > 1 && say(conn, empty200)
	}))
	for _, c := range []struct {
		request httpsender.Request
		want    int
	}{{closing, 200}, {closing, 0}, {other, 0}, {other, 200}, {other, 200}} {
		require.Equal(t, c.want, s.Send(t.Context(), c.request).StatusCode)
	}
	require.Equal(t, []bool{false, false, false}, []bool{<-asksToClose, <-asksToClose, <-asksToClose})
}

func TestOnlyAWholeAnswerLeavesItsConnectionToTheNextRequest(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n"
	sized := func(n int) string {
		return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", ok, n, strings.Repeat("a", n))
	}
	for answer, kept := range map[string]bool{
		empty200: true,
		"HTTP/1.1 100 Continue\r\n\r\n" + empty200: true,
		sized(httpsender.MaxResponse + 1):          true,
		sized(64 << 10):                            true,
		ok + chunked + "\r\n":                      true,
		ok + chunked + "Trailing: 1\r\n\r\n":       true,

		sized(1 << 20):      false,
		empty200 + empty200: false,
		ok + "Connection: close\r\nContent-Length: 0\r\n\r\n":     false,
		ok + "Keep-Alive: timeout=0\r\nContent-Length: 0\r\n\r\n": false,
		ok + "untidy\r\nContent-Length: 0\r\n\r\n":                false,
		"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n":            false,
		"HTTP/1.1 101 Switching\r\n\r\n":                          false,
	} {
		peers := make(chan net.Conn, 2)
		s, request := newSender(t, httpsender.Config{}), post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
			peers <- conn
			return say(conn, answer)
		}))
		for range 2 {
			require.Empty(t, s.Send(t.Context(), request).Failure, "%.80q", answer)
		}
		first, second := <-peers, <-peers
		require.Equal(t, kept, first == second, "%.80q", answer)
	}
}

func TestCancellingEndsARequestAtAnyStage(t *testing.T) {
	for _, c := range []struct{ scheme, body string }{{"https", "1"}, {"http", "1"}, {"http", strings.Repeat("1", 16<<20)}} {
		ctx, cancel := context.WithCancel(t.Context())
		request := post(t, c.scheme+"://"+listen(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			<-t.Context().Done()
		}))
		request.Body, request.Timeout, request.ConnectTimeout = c.body, time.Hour, time.Hour
		require.Equal(t, policy.FailureTimeout, newSender(t, httpsender.Config{}).Send(ctx, request).Failure)
	}
}
