package httpsender

import (
	"context"
	"io"
	"net/http/httptrace"
	"strings"
	"time"
)

const (
	// smallBody fits a new socket's buffer, so it has left before anything can be answered.
	smallBody = 8 << 10
	// stallTime without progress means that a receiver which has answered will not read the rest.
	stallTime = time.Second
	// answerTime is how long a failed write waits for an answer that came just before it.
	answerTime = 250 * time.Millisecond
)

// upload is a body that may still be leaving when the answer comes. Left alone,
// net/http then hangs up on a receiver that acknowledges first and reads afterwards,
// and reports a broken connection for one that refuses and hangs up itself.
type upload struct {
	text  *strings.Reader
	moved chan struct{}
}

// watchUpload returns a request's body, and adds to its trace. The context must have a deadline, and end with the request.
func watchUpload(ctx context.Context, trace *httptrace.ClientTrace, body string) io.ReadCloser {
	if len(body) <= smallBody {
		return io.NopCloser(strings.NewReader(body))
	}
	moved, written := make(chan struct{}, 1), make(chan struct{})
	// The transport's writer and its reader each wait for their hook to return.
	trace.WroteRequest = func(info httptrace.WroteRequestInfo) {
		if close(written); info.Err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(answerTime):
			}
		}
	}
	trace.GotFirstResponseByte = func() {
		for deadline, _ := ctx.Deadline(); ; {
			select {
			case <-moved:
			case <-written:
				return
			// Never up to the deadline, which would lose the status.
			case <-time.After(min(stallTime, time.Until(deadline)-answerTime)):
				return
			}
		}
	}
	return &upload{strings.NewReader(body), moved}
}

func (u *upload) Read(p []byte) (int, error) {
	select {
	case u.moved <- struct{}{}:
	default:
	}
	return u.text.Read(p)
}

func (*upload) Close() error { return nil }
