package httpsender

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	// smallBody fits a new socket's buffer, so it has left before anything can be answered.
	smallBody = 8 << 10
	// stallTime without progress means that a receiver which has answered will not read the rest.
	stallTime = time.Second
)

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// message is a request as it goes on the wire.
type message struct {
	Request
	// forwarded addresses it to a proxy, and last asks for the connection to be closed after it.
	forwarded, last bool
}

func (m message) writeTo(to io.Writer) error {
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(to)
	defer w.Reset(nil)
	request := http.Request{
		Method: http.MethodPost, URL: m.URL, Header: m.Header, Close: m.last,
		Body: io.NopCloser(strings.NewReader(m.Body)), ContentLength: int64(len(m.Body)),
	}
	write := (*http.Request).Write
	if m.forwarded {
		write = (*http.Request).WriteProxy
	}
	if err := write(&request, w); err != nil {
		return err
	}
	return w.Flush()
}

// upload writes a large request while its answer is read. A receiver may
// acknowledge first and read afterwards, or refuse and never read.
type upload struct {
	conn  *conn
	moved chan struct{}
	done  chan error
	// err is the connection's own, which net/http would hide in another.
	err error
}

func startUpload(c *conn, m message) *upload {
	u := &upload{conn: c, moved: make(chan struct{}, 1), done: make(chan error, 1)}
	go func() {
		err := m.writeTo(u)
		if err != nil && c.socket.written.Load() == 0 {
			c.interrupt() // No answer can come.
		}
		u.done <- cmp.Or(u.err, err)
	}()
	return u
}

func (u *upload) Write(p []byte) (n int, _ error) {
	n, u.err = u.conn.Write(p)
	select {
	case u.moved <- struct{}{}:
	default:
	}
	return n, u.err
}

// finish returns once the writing has ended, and cuts it off after patience without progress.
// An error means that the connection is of no more use.
func (u *upload) finish(patience time.Duration) error {
	for {
		select {
		case err := <-u.done:
			return err
		case <-u.moved:
		case <-time.After(patience):
			u.conn.interrupt()
			return cmp.Or(<-u.done, os.ErrDeadlineExceeded)
		}
	}
}
