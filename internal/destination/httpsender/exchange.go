package httpsender

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hookline/hookline/internal/destination"
)

// result is what came of a request on one connection.
type result struct {
	outcome destination.Outcome
	// err is set if no status arrived.
	err error
	// missed means that the connection had ended before the request could reach the receiver.
	missed bool
	// kept is the connection, if another request can use it.
	kept *conn
}

// exchange sends a request and reads its answer, until ctx ends. It closes c unless the result keeps it.
func exchange(ctx context.Context, c *conn, m message) (r result) {
	stop := context.AfterFunc(ctx, c.interrupt)
	defer func() {
		if !stop() || m.last {
			r.kept = nil
		}
		if r.kept == nil {
			c.close()
		}
	}()
	c.socket.written.Store(0)
	var large *upload
	var writeErr error
	if len(m.Body) > smallBody {
		large = startUpload(c, m)
	} else if writeErr = m.writeTo(c); writeErr != nil && c.socket.written.Load() == 0 {
		return result{err: writeErr, missed: ctx.Err() == nil}
	}

	// Even after a write has failed: the receiver may have answered and hung up.
	in := newAnswer(c)
	defer in.free()
	response, err := in.readHead() //nolint:bodyclose // Keeping or closing the connection does that.
	patience := time.Duration(0)
	if r.err = err; err == nil {
		r.outcome, patience = outcomeOf(response, m.Keep), stallTime
	}
	if large != nil {
		writeErr = large.finish(patience)
	}

	// A receiver ends an idle connection in silence, or with a 408. A reset is no such
	// goodbye, though it looks like one to a read if a write has been told of it first.
	goodbye := (in.closedInSilence() && !errors.Is(writeErr, syscall.ECONNRESET)) || r.outcome.StatusCode == http.StatusRequestTimeout
	switch {
	case c.socket.written.Load() == 0:
		if r.missed = ctx.Err() == nil; errors.Is(err, os.ErrDeadlineExceeded) { // The failed write has ended the read.
			r.err = writeErr
		}
	// Each TCP segment confirms all that its sender has got, so one that confirms nothing left before the request arrived.
	case goodbye && c.socket.unacknowledged() >= c.socket.written.Load():
		r.missed = true
	case err == nil && writeErr == nil && in.complete():
		r.kept, c.expires = c, expiry(c.opened, time.Now(), response.Header.Get("Keep-Alive"))
	}
	return r
}

// expiry ends a connection's use a little before the receiver has said that it will close it.
func expiry(opened, now time.Time, keepAlive string) time.Time {
	left := opened.Add(maxAge).Sub(now)
	for parameter := range strings.SplitSeq(keepAlive, ",") {
		if name, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(name), "timeout") {
			if seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 16); err == nil {
				allowed := time.Duration(seconds) * time.Second
				left = min(left, max(allowed-time.Second, allowed/2))
			}
		}
	}
	return now.Add(left)
}
