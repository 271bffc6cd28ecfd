package httpsender_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/httpsender"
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
