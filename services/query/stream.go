package query

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/app"
)

const (
	jsonLines = "application/x-ndjson"
	// flushDelay lets lines share a packet.
	flushDelay = 20 * time.Millisecond

	brokenOff = " A failure in mid-answer adds a problem as the last line, and breaks the connection off."
)

var errStopping = refuse(http.StatusServiceUnavailable, "the server is stopping")

// stream answers with what produce writes, for as long as that takes. Its
// context ends when the client leaves or the server stops. An error that comes
// before the answer has begun is an ordinary refusal.
//
// It writes to the connection itself. fasthttp's own streams have one deadline
// for the whole answer, miss a client that leaves an idle one, and end cleanly whatever happened.
func (s *Service) stream(c *call, produce func(context.Context, *lineStream) error) error {
	request := c.http.Context()
	request.SetContentType(jsonLines)
	if request.IsHead() {
		return nil
	}
	if !c.takeTurn(s.server.room.streams, 1) {
		return errNoStreamRoom
	}
	c.watchClient()
	request.SetConnectionClose()
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)

	conn, stopping := request.Conn(), request.Done()
	out := &lineStream{conn: conn, header: &request.Response.Header, chunked: request.Request.Header.IsHTTP11()}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-stopping:
			cancel(errStopping)
			// A write may be waiting for a client that has stopped reading.
			time.AfterFunc(time.Second, func() { _ = conn.Close() })
		case <-ctx.Done():
		}
	})
	err := produce(ctx, out)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	watcher.Wait()

	unheard := errors.Is(err, errClientLeft) || out.broken()
	if err != nil && !unheard {
		if out.body == nil {
			return err
		}
		p := *explain(err)
		if !is[*problem](err) && !is[*app.Error](err) {
			p.Detail = "the answer failed midway; the server's log says why"
		}
		if p.cause != nil {
			s.server.log.Error().Err(p.cause).Str("route", c.http.Route().Path).Msg("an answer failed midway")
		}
		p.Type, p.Title = "about:blank", http.StatusText(p.Status)
		_ = out.writeJSON(&p)
	}
	out.end(err == nil)
	request.HijackSetNoResponse(true)
	request.Hijack(func(net.Conn) {})
	return nil
}

// lineStream is the body of a streamed answer. What is written goes out within flushDelay.
type lineStream struct {
	conn   net.Conn
	header *fasthttp.ResponseHeader
	// chunked is false for HTTP/1.0, where only the last line can tell a failure from the end.
	chunked bool

	mu sync.Mutex
	// wire is the connection, and body what frames the lines. Both are nil until the answer has begun.
	wire, body *bufio.Writer
	flushing   bool
	err        error
}

// begin sends the status and the headers, which a first write also does.
func (l *lineStream) begin() { _, _ = l.Write(nil) }

func (l *lineStream) Write(p []byte) (n int, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.body == nil {
		l.wire = bufio.NewWriter(patientConn{l.conn})
		var framed io.Writer = l.wire
		l.header.Set("X-Accel-Buffering", "no") // Or nginx holds lines back.
		l.header.SetContentLength(chunked)
		if l.chunked {
			framed = httputil.NewChunkedWriter(l.wire)
		} else {
			l.header.Del(fiber.HeaderTransferEncoding)
		}
		l.body, l.err = bufio.NewWriterSize(framed, 64<<10), l.header.Write(l.wire)
	}
	if l.err == nil {
		n, l.err = l.body.Write(p)
	}
	if !l.flushing {
		l.flushing = true
		time.AfterFunc(flushDelay, l.flush)
	}
	return n, l.err
}

func (l *lineStream) writeLine(line []byte) error {
	_, _ = l.Write(line) // The error stays for the next write.
	_, err := l.Write([]byte{'\n'})
	return err
}

func (l *lineStream) writeJSON(value any) error {
	line, err := json.Marshal(value, answerOptions)
	if err != nil {
		return err
	}
	return l.writeLine(line)
}

func (l *lineStream) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flushing = false; l.err == nil {
		l.err = errors.Join(l.body.Flush(), l.wire.Flush())
	}
}

func (l *lineStream) broken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err != nil
}

// end closes the connection. Without the last chunk, HTTP clients report the answer as cut short.
func (l *lineStream) end(whole bool) {
	l.begin()
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	if whole && l.chunked && l.err == nil {
		_, _ = io.WriteString(patientConn{l.conn}, "0\r\n\r\n")
	}
	l.err = net.ErrClosed
	_ = l.conn.Close()
}

// patientConn gives each write the time that a whole answer otherwise has.
type patientConn struct{ conn net.Conn }

func (c patientConn) Write(p []byte) (int, error) {
	if err := c.conn.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return 0, err
	}
	return c.conn.Write(p)
}
