package query

import (
	"context"
	"io"
	"time"
)

// watchDelay spares a quick answer the watch, and with it a client that pipelines or closes its side early.
const watchDelay = 250 * time.Millisecond

var errClientLeft = badRequest("the client closed its side of the connection before the answer was ready")

// watchClient ends the call's context, with errClientLeft, once its client has
// gone. fasthttp does not tell of that, so it takes a read. The body is thrown away.
func (c *call) watchClient() {
	if c.stopWatch != nil || c.nested {
		return
	}
	request := c.http.Context()
	discardBody(request)
	ctx, cancel := context.WithCancelCause(c.lifetime)
	c.lifetime, c.ctx = ctx, ctx

	conn, taken := request.Conn(), make(chan int64, 1)
	_ = conn.SetReadDeadline(time.Time{})
	watch := time.AfterFunc(watchDelay, func() {
		n, _ := io.Copy(io.Discard, conn)
		cancel(errClientLeft)
		taken <- n
	})
	c.stopWatch = func() {
		cancel(nil)
		if watch.Stop() {
			return
		}
		_ = conn.SetReadDeadline(time.Now())
		if <-taken > 0 {
			request.SetConnectionClose() // That was of a pipelined request, which the client then sends again.
		}
	}
}
