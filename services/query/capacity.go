package query

import (
	"bytes"
	"cmp"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/quota"
)

// What all clients together may make one process hold, and one scheme of that. docs/limits.md lists them.
const (
	// maxConnections each have a buffer of maxHeaderBytes, and up to prefetched bytes of a body.
	maxConnections = 10_000
	// maxStreams each have a consumer in NATS, and a few batches of facts. A scheme gets half.
	maxStreams = 512
	// maxPolls may each wait for minutes, and so must leave connections for all other requests. A scheme gets half.
	maxPolls = maxConnections / 2

	// bodyRoom is for bodies over smallBody, from before they are read until they are
	// answered. A share is half of what is free, which is at most two of the largest batches.
	bodyRoom = 80 << 20
	// Bodies up to smallBody have a room of their own, so that ordinary events and batches never wait for each other.
	smallBody     = 64 << 10
	smallBodyRoom = 16 << 20
	// Pages of logs over smallPage take turns, since each needs several times its size. A scheme gets one.
	smallPage  = 8 << 20
	largePages = 2
	// turnTimeout bounds the wait for a body's room or a page's.
	turnTimeout = 10 * time.Second
)

var (
	errNoBodyRoom = refuse(http.StatusTooManyRequests,
		"other requests take up this scheme's share of the bodies that are held at once; nothing was stored, so send the request again shortly")
	errNoPageRoom = refuse(http.StatusServiceUnavailable,
		"other clients are reading pages of over %d MiB; try again shortly, or ask for a smaller pageSize", smallPage>>20)
	errNoStreamRoom = refuse(http.StatusServiceUnavailable,
		"this scheme has its share of streamed answers open, which is %d at most; try again once one has ended", maxStreams/2)
	errNoPollRoom = refuse(http.StatusTooManyRequests,
		"this scheme has its share of polls open, which is %d at most; nothing was acknowledged, so poll again shortly", maxPolls/2)
)

// holder is who has a share.
type holder struct {
	// scheme is * for work in all schemes or in none, and empty for all who have shown no token.
	scheme string
}

type capacity struct{ bodies, smallBodies, pages, streams, polls *quota.Pool[holder] }

func newCapacity() *capacity {
	return &capacity{
		bodies:      quota.New[holder](bodyRoom, 2, turnTimeout),
		smallBodies: quota.New[holder](smallBodyRoom, 2, turnTimeout),
		pages:       quota.New[holder](largePages, 2, turnTimeout),
		streams:     quota.New[holder](maxStreams, 1, 0),
		polls:       quota.New[holder](maxPolls, 1, 0),
	}
}

// forBody returns the pool for a body of size.
func (c *capacity) forBody(size int) *quota.Pool[holder] {
	if size <= smallBody {
		return c.smallBodies
	}
	return c.bodies
}

// turn is what a call has taken of a pool. The zero value is nothing.
type turn struct {
	pool   *quota.Pool[holder]
	holder holder
	amount int
}

// keep gives back what the turn has over amount.
func (t *turn) keep(amount int) {
	if t.amount > amount {
		t.pool.Release(t.holder, t.amount-amount)
		t.amount = amount
	}
}

// takeTurn reports whether the call got amount of pool in time. It keeps that until it is answered, and may take one turn.
func (c *call) takeTurn(pool *quota.Pool[holder], amount int) bool {
	who := holder{scheme: cmp.Or(c.scheme, c.caller.SchemeID)}
	if pool.Take(c.ctx, who, amount) != nil {
		return false
	}
	c.turn = turn{pool, who, amount}
	return true
}

// send answers with body. A large one keeps the call's turn until the client has taken it.
func (c *call) send(body []byte) error {
	if c.turn.amount == 0 || len(body) < smallPage {
		return c.http.Send(body)
	}
	c.http.Response().SetBodyStream(&heldAnswer{bytes.NewReader(body), c.turn}, len(body))
	c.turn = turn{}
	return nil
}

// heldAnswer is closed by fasthttp once, whether or not it could be written.
type heldAnswer struct {
	*bytes.Reader
	turn turn
}

func (a *heldAnswer) Close() error {
	a.turn.keep(0)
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
