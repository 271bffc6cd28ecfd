package query

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"
)

const (
	// chunked is fasthttp's content length for a body that does not state one.
	chunked = -1
	// prefetched is how much of a body fasthttp reads before any handler runs.
	prefetched = 8 << 10
	// defaultMaxBody is the limit of every route that takes no events.
	defaultMaxBody = 1 << 20
	// A refused body is read and thrown away within these bounds, which delay its refusal.
	maxDiscard     = 64 << 20
	discardTimeout = 2 * time.Second
)

// body reads the request's body into memory of its own, without a byte-order mark.
func (c *call) body() ([]byte, error) {
	request := c.http.Request()
	stream, length := request.BodyStream(), request.Header.ContentLength()
	if stream == nil {
		return nil, nil
	}
	if c.compressed() {
		return nil, refuse(http.StatusUnsupportedMediaType, "Content-Encoding is not supported; send the body uncompressed")
	}
	if length > c.maxBody {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has %d bytes; the limit is %d", length, c.maxBody)
	}

	body, err := c.read(stream, length)
	if errors.Is(err, errNoBodyRoom) {
		return nil, err
	}
	if len(body) > c.maxBody {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes, which is the limit", c.maxBody)
	}
	// A chunked stream that is read past its end would take from the next request.
	_ = request.CloseBodyStream()
	if err != nil {
		c.http.Context().SetConnectionClose()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, refuse(http.StatusRequestTimeout, "the body did not arrive within %s", transferTimeout)
		}
		return nil, badRequest("the body is cut short or wrongly chunked")
	}
	if c.stopClock != nil {
		c.startClock() // A slow client may have used it up.
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

func (c *call) compressed() bool {
	encoding := c.header(fiber.HeaderContentEncoding)
	return encoding != "" && !strings.EqualFold(encoding, "identity")
}

// read takes all the room that the body may need at once: bodies that took it bit by bit could each wait for the others'.
// It returns more than c.maxBody bytes only for a chunked body that is too large.
func (c *call) read(stream io.Reader, length int) ([]byte, error) {
	// The body of a nested call is made from a form, which has its room already.
	hasRoom := func(size int) bool {
		return size <= prefetched || c.nested || c.takeTurn(c.server.room.forBody(size), size)
	}
	if length != chunked {
		if !hasRoom(length) {
			return nil, errNoBodyRoom
		}
		body := make([]byte, length)
		_, err := io.ReadFull(stream, body)
		return body, err
	}
	stream = io.LimitReader(stream, int64(c.maxBody)+1)
	start, err := io.ReadAll(io.LimitReader(stream, prefetched+1))
	if err != nil || len(start) <= prefetched {
		return start, err
	}
	if !hasRoom(c.maxBody) {
		return nil, errNoBodyRoom
	}
	body, err := io.ReadAll(io.MultiReader(bytes.NewReader(start), stream))
	c.turn.keep(len(body))
	return body, err
}

// discardBody reads what a handler left. fasthttp would take it for the next
// request, and a client that is cut off while it writes never sees its answer.
func discardBody(request *fasthttp.RequestCtx) {
	stream := request.RequestBodyStream()
	if stream == nil {
		return
	}
	defer request.Request.ResetBody()
	if request.Request.Header.ContentLength() <= maxDiscard && request.Conn().SetReadDeadline(time.Now().Add(discardTimeout)) == nil {
		if _, err := io.CopyN(io.Discard, stream, maxDiscard+1); errors.Is(err, io.EOF) {
			return
		}
	}
	request.SetConnectionClose()
}
