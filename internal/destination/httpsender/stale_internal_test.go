package httpsender

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/destination/dial"
	"github.com/hookline/hookline/internal/guard"
)

// crossed lets something happen just before its next write, when the pool has found it open.
type crossed struct {
	net.Conn
	before func()
}

func (c *crossed) Write(p []byte) (int, error) {
	if before := c.before; before != nil {
		c.before = nil
		before()
	}
	return c.Conn.Write(p)
}

// keeping is a sender with one kept connection to a receiver.
type keeping struct {
	sender  *Sender
	request Request
	ours    *crossed
	theirs  net.Conn
	// read counts requests, and lasts those that asked to close. The receiver hangs up on one if drop is set.
	read, lasts atomic.Int32
	drop        atomic.Pointer[func()]
}

func startKeeping(t *testing.T, scheme, body string) *keeping {
	id := certstest.New(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if scheme == "https" {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{id.Pair}})
	}
	loopback, err := guard.New([]string{"127.0.0.1"})
	require.NoError(t, err)
	k := &keeping{
		sender:  New(Config{Guard: loopback, TLS: &tls.Config{RootCAs: id.Pool}}),
		request: Request{URL: &url.URL{Scheme: scheme, Host: listener.Addr().String()}, Header: http.Header{}, Body: body, Timeout: time.Minute, ConnectTimeout: time.Minute},
	}
	t.Cleanup(k.sender.Close)
	accepted := make(chan net.Conn, 8)
	go func() {
		for link, err := listener.Accept(); err == nil; link, err = listener.Accept() {
			accepted <- link
			go k.serve(link)
		}
	}()
	k.sender.open = func(ctx context.Context, way dial.Route) (*conn, error) {
		c, err := k.sender.connect(ctx, way)
		if err == nil && k.ours == nil {
			k.ours = &crossed{Conn: c.Conn}
			c.Conn = k.ours
		}
		return c, err
	}
	require.Equal(t, 204, k.send(t))
	k.theirs = <-accepted
	return k
}

func (k *keeping) serve(link net.Conn) {
	defer link.Close()
	for reader := bufio.NewReader(link); ; {
		r, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		if k.read.Add(1); r.Close {
			k.lasts.Add(1)
		}
		if drop := k.drop.Swap(nil); drop != nil {
			(*drop)()
			return
		}
		_, _ = io.WriteString(link, "HTTP/1.1 204 No Content\r\n\r\n")
	}
}

func (k *keeping) send(t *testing.T) int { return k.sender.Send(t.Context(), k.request).StatusCode }

// reset closes the receiver's side with a RST.
func (k *keeping) reset() {
	link := k.theirs
	if secure, ok := link.(*tls.Conn); ok {
		link = secure.NetConn()
	}
	_ = link.(*net.TCPConn).SetLinger(0)
	_ = link.Close()
}

// hasHeard reports whether the receiver's last act has reached the kept connection, and leaves it unread.
func (k *keeping) hasHeard() (heard bool) {
	k.sender.pool.mu.Lock()
	defer k.sender.pool.mu.Unlock()
	heard = true
	for _, h := range k.sender.pool.hosts {
		_ = h.idle[0].socket.control(func(fd int) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			heard = ready > 0
		})
	}
	return heard
}

func TestACancelledRequestLeavesAKeptConnectionAlone(t *testing.T) {
	k := startKeeping(t, "http", "1")
	k.ours.before = func() { t.Error("it was written") }
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NotEmpty(t, k.sender.Send(ctx, k.request).Failure)
}

func eachKeeping(t *testing.T, name string, test func(*testing.T, *keeping)) {
	for _, scheme := range []string{"http", "https"} {
		for size, body := range map[string]string{"small": "1", "large": strings.Repeat("1", 1<<20)} {
			t.Run(name+"/"+scheme+"/"+size, func(t *testing.T) { test(t, startKeeping(t, scheme, body)) })
		}
	}
}

func TestAConnectionThatEndedWhileIdleCostsNoAttempt(t *testing.T) {
	for name, end := range map[string]func(*keeping){
		"closed":      func(k *keeping) { _ = k.theirs.Close() },
		"reset":       (*keeping).reset,
		"stray bytes": func(k *keeping) { _, _ = io.WriteString(k.theirs, "HTTP/1.1 500 Stray\r\n\r\n") },
	} {
		eachKeeping(t, name, func(t *testing.T, k *keeping) {
			end(k)
			require.Eventually(t, k.hasHeard, time.Minute, time.Millisecond)
			require.Equal(t, 204, k.send(t))
			require.EqualValues(t, 2, k.read.Load())
		})
	}
}

func TestACloseThatCrossesARequestCostsNoAttempt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what was acknowledged")
	}
	for name, words := range map[string]string{"in silence": "", "with a 408": "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"} {
		eachKeeping(t, name, func(t *testing.T, k *keeping) {
			k.ours.before = func() {
				_, _ = io.WriteString(k.theirs, words)
				_ = k.theirs.Close()
			}
			require.Equal(t, []int{204, 204}, []int{k.send(t), k.send(t)})
			require.Nil(t, k.ours.before)
			require.EqualValues(t, 3, k.read.Load())
			require.Zero(t, k.lasts.Load())
		})
	}
}

func TestARequestThatWasReadIsAnAttemptHoweverTheConnectionEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*keeping)
		status int
	}{
		"closed":     {func(*keeping) {}, 0},
		"reset":      {(*keeping).reset, 0},
		"with a 408": {func(k *keeping) { _, _ = io.WriteString(k.theirs, "HTTP/1.1 408 Request Timeout\r\n\r\n") }, 408},
	} {
		eachKeeping(t, name, func(t *testing.T, k *keeping) {
			k.drop.Store(new(func() { c.end(k) }))
			require.Equal(t, c.status, k.send(t))
			require.EqualValues(t, 2, k.read.Load())
		})
	}
}
