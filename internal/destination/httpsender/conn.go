package httpsender

import (
	"errors"
	"net"
	"os"
	"time"
)

// conn is a connection that is ready for requests. It has no goroutine and no buffer, and one user at a time.
type conn struct {
	// Conn is the top layer, which carries HTTP.
	net.Conn
	socket socket
	// No request begins on it after expires.
	opened, idleSince, expires time.Time
}

// usable reports whether an idle connection is in time and still open, with nothing to read.
// It reads through TLS, which may hold bytes already, or have messages of its own to take.
func (c *conn) usable(now time.Time) bool {
	if !now.Before(c.expires) {
		return false
	}
	c.socket.polling = true
	n, err := c.Read(make([]byte, 1))
	c.socket.polling = false
	return n == 0 && errors.Is(err, os.ErrDeadlineExceeded)
}

// interrupt ends every read and write, for good. Any goroutine may call it.
func (c *conn) interrupt() { _ = c.socket.SetDeadline(time.Unix(1, 0)) }

// close does not wait for room to send the last message of TLS.
func (c *conn) close() {
	c.socket.polling = true
	_ = c.Close()
}
