package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxBatchBytes is the largest body that POST /api/Event/Batch takes.
const maxBatchBytes = 16 << 20

// Publish returns once the event is durable. It tries again after a lost
// connection, a 408, 429 or 5xx, and never sooner than Retry-After asks.
func (c *Client) Publish(ctx context.Context, event Event) (receipt Receipt, err error) {
	ready, err := prepare([]Event{event})
	if err != nil {
		return receipt, err
	}
	err = c.post(ctx, "/api/Event", ready[0].appendJSON(nil), &receipt)
	return receipt, err
}

// PublishBatch publishes any number of events in order, in requests of up to
// 1,000 events and 16 MiB, each retried as [Client.Publish] does. An event that
// fails [Event.Validate] refuses them all. After any other error, the receipts
// are those of the leading events that are known to be durable.
func (c *Client) PublishBatch(ctx context.Context, batch []Event) ([]Receipt, error) {
	rest, err := prepare(batch)
	if err != nil {
		return nil, err
	}
	receipts := make([]Receipt, 0, len(rest))
	for len(rest) > 0 {
		body, n := encodeBatch(rest)
		var some []Receipt
		if err = c.post(ctx, "/api/Event/Batch", body, &some); err == nil && len(some) != n {
			err = fmt.Errorf("the answer has %d receipts for %d events", len(some), n)
		}
		if err != nil && len(receipts) > 0 {
			err = fmt.Errorf("in the request that begins with event %d: %w", len(receipts), err)
		}
		if err != nil {
			return receipts, err
		}
		receipts, rest = append(receipts, some...), rest[n:]
	}
	return receipts, nil
}

// encodeBatch writes the first n events, as many as fit one request and at least one.
func encodeBatch[E interface{ appendJSON(out []byte) []byte }](batch []E) (body []byte, n int) {
	body = []byte{'['}
	for ; n < min(len(batch), MaxBatch); n++ {
		longer := append(batch[n].appendJSON(body), ',')
		if n > 0 && len(longer) > maxBatchBytes {
			break
		}
		body = longer
	}
	body[len(body)-1] = ']'
	return body, n
}

// appendJSON splices a valid event's payload in, since an encoder would compact it.
func (e Event) appendJSON(out []byte) []byte {
	out, _ = jsontext.AppendQuote(append(out, `{"id":`...), e.ID)
	out, _ = jsontext.AppendQuote(append(out, `,"type":`...), e.Type)
	if e.SubjectID != "" {
		out, _ = jsontext.AppendQuote(append(out, `,"subjectId":`...), e.SubjectID)
	}
	if len(e.Channels) > 0 {
		channels, _ := json.Marshal(e.Channels) // They are UTF-8.
		out = append(append(out, `,"channels":`...), channels...)
	}
	return append(append(append(out, `,"data":`...), e.Data...), '}')
}

func (c *Client) post(ctx context.Context, path string, body []byte, out any) error {
	return insist(ctx, c.cfg.PublishAttempts, func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return c.Do(ctx, Request{Method: http.MethodPost, Path: path, Body: body}, out)
	}, temporaryOverHTTP)
}

func temporaryOverHTTP(err error) (time.Duration, bool) {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.RetryAfter, p.Status >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests}, p.Status)
	}
	return 0, !errors.As(err, new(*tls.CertificateVerificationError)) && !errors.Is(err, http.ErrSchemeMismatch)
}
