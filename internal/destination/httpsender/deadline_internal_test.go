package httpsender

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/dial"
)

func TestAnAnswerThatDoesNotEndTakesExactlyTheTimeout(t *testing.T) {
	const timeout = 15 * time.Second
	for name, c := range map[string]struct {
		start, drip string
		status      int
	}{
		"silence":         {"", "", 0},
		"a status line":   {"HTTP/1.1 ", " ", 0},
		"endless headers": {"HTTP/1.1 200 OK\r\n", "A: b\r\n", 200},
		"an endless body": {"HTTP/1.1 200 OK\r\n\r\n", "a", 200},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := net.Pipe()
				go func() { _, _ = io.Copy(io.Discard, theirs) }()
				go func() {
					time.Sleep(time.Second)
					for _, err := io.WriteString(theirs, c.start); err == nil; _, err = io.WriteString(theirs, c.drip) {
						time.Sleep(700 * time.Millisecond)
					}
				}()
				s := New(Config{})
				s.open = func(context.Context, dial.Route) (*conn, error) {
					c := &conn{socket: socket{Conn: ours}}
					c.Conn = &c.socket
					return c, nil
				}

				began := time.Now()
				outcome := s.Send(t.Context(), Request{URL: &url.URL{Scheme: "http", Host: "receiver.example"}, Header: http.Header{}, Body: "1", Timeout: timeout, ConnectTimeout: time.Second})
				require.Equal(t, timeout, time.Since(began))
				require.Equal(t, c.status, outcome.StatusCode)
				time.Sleep(time.Second) // For the receiver to find the connection closed.
			})
		})
	}
}
