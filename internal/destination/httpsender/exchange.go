package httpsender

import (
	"net"
	"net/http/httptrace"
	"sync"
)

// exchange is one request's use of a connection. When net/http fails it tells neither
// whether the request left nor what came back, and the outcome depends on both.
type exchange struct {
	route
	trace httptrace.ClientTrace
	// conn is nil until the request has a connection.
	conn *conn
	// reused means that the connection was open before the request.
	reused bool
}

// begin is the trace's GotConn, which the transport calls in the request's own goroutine.
func (x *exchange) begin(got httptrace.GotConnInfo) {
	c := got.Conn.(*conn)
	x.conn, x.reused = c, got.Reused
	c.mu.Lock()
	defer c.mu.Unlock()
	c.user, c.sent, c.received = x, false, c.received[:0]
}

// end stops the recording once net/http has read the headers.
func (x *exchange) end() {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	if x.conn.user == x { // After an answer without a body, the next request may have it already.
		x.conn.user = nil
	}
}

// recorded reports whether any of the request may have left, and what came back.
func (x *exchange) recorded() (sent bool, received string) {
	c := x.conn
	if c == nil {
		return false, ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.user != x {
		return true, ""
	}
	return c.sent, string(c.received)
}

// conn records for an exchange, above TLS. The transport's limit on headers bounds what it holds.
type conn struct {
	net.Conn
	mu       sync.Mutex
	user     *exchange
	sent     bool
	received []byte
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = c.sent || n > 0
	return n, err
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.user != nil {
		c.received = append(c.received, p[:n]...)
	}
	return n, err
}
