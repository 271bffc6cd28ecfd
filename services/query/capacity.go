package query

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"
)

// What all clients together may make one process hold. docs/limits.md lists them.
const (
	// maxConnections each have a buffer of maxHeaderBytes.
	maxConnections = 10_000
	// maxStreams each have a consumer in NATS, and a few batches of facts.
	maxStreams = 256

	// Bodies over smallBody share bodyRoom. An ordinary event never waits behind batches.
	smallBody = 64 << 10
	bodyRoom  = 64 << 20
	// Pages of logs over smallPage take turns, since each needs several times its size.
	smallPage  = 8 << 20
	largePages = 1
	// turnTimeout bounds the wait for either.
	turnTimeout = 10 * time.Second
)

var (
	errNoBodyRoom = refuse(http.StatusTooManyRequests,
		"other large requests take up all %d MiB that are read at once; nothing was stored, so send the request again shortly", bodyRoom>>20)
	errNoPageRoom = refuse(http.StatusServiceUnavailable,
		"other clients are reading pages of over %d MiB; try again shortly, or ask for a smaller pageSize", smallPage>>20)
	errNoStreamRoom = refuse(http.StatusServiceUnavailable, "%d streamed answers are open, which is the limit; try again once one has ended", maxStreams)
)

type capacity struct{ bodies, pages, streams *semaphore.Weighted }

func newCapacity() *capacity {
	return &capacity{semaphore.NewWeighted(bodyRoom), semaphore.NewWeighted(largePages), semaphore.NewWeighted(maxStreams)}
}

// takeTurn reports whether the call got its share of room in time. It keeps that until it is answered.
func (c *call) takeTurn(room *semaphore.Weighted, share int) bool {
	ctx, cancel := context.WithTimeout(c.ctx, turnTimeout)
	defer cancel()
	if room.Acquire(ctx, int64(share)) != nil {
		return false
	}
	c.held = func() { room.Release(int64(share)) }
	return true
}

// send answers with body. A large one keeps the call's turn until the client has taken it.
func (c *call) send(body []byte) error {
	if c.held == nil || len(body) < smallPage {
		return c.http.Send(body)
	}
	c.http.Response().SetBodyStream(heldAnswer{bytes.NewReader(body), c.held}, len(body))
	c.held = nil
	return nil
}

// heldAnswer is closed by fasthttp once, whether or not it could be written.
type heldAnswer struct {
	*bytes.Reader
	release func()
}

func (a heldAnswer) Close() error {
	a.release()
	return nil
}

// hurryRefusal bounds the 503 for one connection too many. fasthttp writes it in its accept
// loop without a deadline, which under TLS waits for the handshake of a client that may be silent.
func hurryRefusal(core *fasthttp.Server) func(net.Conn, fasthttp.ConnState) {
	return func(conn net.Conn, state fasthttp.ConnState) {
		if state == fasthttp.StateNew && core.GetOpenConnectionsCount() >= maxConnections {
			_ = conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
		}
	}
}
