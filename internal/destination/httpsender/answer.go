package httpsender

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

var errLongHead = fmt.Errorf("the answer's headers exceeded %d bytes", maxHeader)

var answers = sync.Pool{New: func() any { return &answer{buffer: bufio.NewReader(nil)} }}

// answer reads one response from a connection.
type answer struct {
	from   io.Reader
	buffer *bufio.Reader
	// head is what arrived until the headers were parsed, and err what ended the reading.
	head []byte
	err  error
	// response is nil until then, and stays so if it is untidy.
	response *http.Response
	body     body
}

// body notes whether it was read to its end.
type body struct {
	io.Reader
	ended bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close leaves the rest unread, where net/http would wait for it.
func (*body) Close() error { return nil }

func newAnswer(from io.Reader) *answer {
	a := answers.Get().(*answer)
	a.from = from
	a.buffer.Reset(a)
	return a
}

// free ends the use of the answer and of its response's body.
func (a *answer) free() {
	*a = answer{buffer: a.buffer, head: a.head[:0]}
	answers.Put(a)
}

// Read fills the buffer.
func (a *answer) Read(p []byte) (n int, _ error) {
	switch room := maxHeader - len(a.head); {
	case a.err != nil:
	case a.response != nil:
		n, a.err = a.from.Read(p)
	case room == 0:
		a.err = errLongHead
	default:
		n, a.err = a.from.Read(p[:min(len(p), room)])
		a.head = append(a.head, p[:n]...)
	}
	return n, a.err
}

// readHead passes over interim responses, and fails only if no other status line has arrived.
func (a *answer) readHead() (*http.Response, error) {
	for {
		response, err := http.ReadResponse(a.buffer, nil)
		if err != nil {
			if untidy := readUntidy(string(a.head)); untidy != nil {
				return untidy, nil
			}
			if errors.Is(a.err, errLongHead) {
				err = a.err // The parser would blame the line that was cut.
			}
			return nil, err
		}
		if response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols {
			a.response, a.body = response, body{Reader: response.Body, ended: response.Body == http.NoBody}
			response.Body = &a.body
			return response, nil
		}
	}
}

// closedInSilence reports whether the other side closed, without a reset, before it sent anything.
func (a *answer) closedInSilence() bool {
	return len(a.head) == 0 && errors.Is(a.err, io.EOF)
}

// complete reports whether exactly one response was read, and the receiver is ready for another request.
func (a *answer) complete() bool {
	return a.body.ended && a.err == nil && a.buffer.Buffered() == 0 && !a.response.Close && a.response.StatusCode >= http.StatusOK
}
