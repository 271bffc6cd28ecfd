package client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
)

// SchemeEvent is an event in a batch across schemes.
type SchemeEvent struct {
	// Scheme is an id, or uid: and a uid.
	Scheme string
	Event
}

// Result is what became of one [SchemeEvent].
type Result struct {
	Receipt
	// Refusal is nil if the event is durable. Otherwise it is what publishing that event alone would have returned.
	Refusal *Problem
}

// PublishAcross publishes any number of events, each in its own scheme, with a token for all
// schemes. It returns a result for each, so one's refusal holds back no other scheme. After
// a 403, 404 or 429 the later events of that scheme get the same, so sending them again keeps their order.
//
// Whole requests are retried as [Client.Publish] does, and refused events are not.
// After an error, the results are those of the leading events.
func (c *Client) PublishAcross(ctx context.Context, batch []SchemeEvent) ([]Result, error) {
	results := make([]Result, len(batch))
	var rest []indexedEvent
	for i, e := range batch {
		ready, err := prepare([]Event{e.Event})
		switch results[i].ID = e.ID; {
		case err != nil:
			results[i].Refusal = newProblem(http.StatusBadRequest, err.Error())
		case len(e.Data) > MaxPayload: // It could refuse its whole request.
			results[i].Refusal = newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("data: the payload has %d bytes, more than any server takes", len(e.Data)))
		case events.CheckPayload(slices.Concat([]byte("[["), ready[0].Data, []byte("]]")), math.MaxInt) != nil: // So could this, two levels down.
			results[i].Refusal = newProblem(http.StatusBadRequest, "data: the payload is nested too deeply for a batch")
		default:
			results[i].ID, rest = ready[0].ID, append(rest, indexedEvent{SchemeEvent{strings.TrimSpace(e.Scheme), ready[0]}, i})
		}
	}
	for len(rest) > 0 {
		body, n := encodeBatch(rest)
		stopped, err := c.postAcross(ctx, body, rest[:n], results)
		if err != nil {
			return results[:rest[0].index], err
		}
		later := rest[n:]
		rest = rest[:0]
		for _, e := range later {
			if results[e.index].Refusal = stopped[e.Scheme]; stopped[e.Scheme] == nil {
				rest = append(rest, e)
			}
		}
	}
	return results, nil
}

type indexedEvent struct {
	SchemeEvent
	index int
}

// postAcross fills in the results of one request, and returns the refusals that concern a whole scheme.
func (c *Client) postAcross(ctx context.Context, body []byte, sent []indexedEvent, results []Result) (stopped map[string]*Problem, err error) {
	var answers []struct {
		Duplicate  bool   `json:"duplicate"`
		Status     int    `json:"status"`
		Error      string `json:"error"`
		RetryAfter int    `json:"retryAfter"`
	}
	if err := c.WithScheme(events.AllSchemes).post(ctx, "/api/Event/Batch", body, &answers); err != nil {
		return nil, err
	}
	if len(answers) != len(sent) {
		return nil, fmt.Errorf("the answer has %d results for %d events", len(answers), len(sent))
	}
	stopped = map[string]*Problem{}
	for i, answer := range answers {
		result := &results[sent[i].index]
		if result.Duplicate = answer.Duplicate; answer.Status == http.StatusAccepted {
			continue
		}
		result.Refusal = newProblem(answer.Status, answer.Error)
		result.Refusal.RetryAfter = time.Duration(answer.RetryAfter) * time.Second
		if answer.Status != http.StatusBadRequest && answer.Status != http.StatusRequestEntityTooLarge {
			stopped[sent[i].Scheme] = cmp.Or(stopped[sent[i].Scheme], result.Refusal)
		}
	}
	return stopped, nil
}

func newProblem(status int, detail string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: detail}
}

func (e SchemeEvent) appendJSON(out []byte) []byte {
	out = e.Event.appendJSON(out)
	out, _ = jsontext.AppendQuote(append(out[:len(out)-1], `,"schemeId":`...), e.Scheme) // What is not UTF-8 becomes U+FFFD, and names no scheme.
	return append(out, '}')
}
