package httpsender

import (
	"context"
	"net/http"
	"strconv"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/tracing"
)

// All requests share these values, and none changes them.
var acceptAny, typeJSON = []string{"*/*"}, []string{"application/json"}

// Deliver implements [destination.Destination].
func (s *Sender) Deliver(ctx context.Context, m destination.Message) destination.Outcome {
	logID, began := m.LogID.String(), m.Attempt.CreatedDate
	target, own := m.Webhook.Target()
	header := http.Header{
		"Accept":              acceptAny,
		"Content-Type":        typeJSON,
		"User-Agent":          {s.userAgent},
		"Hookline-Event-Id":   {m.Request.EventID},
		"Hookline-Event-Type": {m.Request.EventType},
		"Hookline-Attempt-Id": {m.Attempt.ID.String()},
		"Hookline-Attempt":    {strconv.Itoa(m.Attempt.Number)},
	}
	span := s.tracer.Start(m.Request, header)
	for name, values := range own {
		setAsTyped(header, name, values)
	}
	m.Webhook.Signer(began).Sign(header, logID, began, []byte(m.Request.Payload))
	if name := m.Webhook.Signature.Header(); name != "" {
		setAsTyped(header, name, header.Values(name))
	}
	outcome := s.Send(ctx, Request{
		URL: target, Header: header, Body: m.Request.Payload,
		Timeout: m.Policy.Timeout.Std(), ConnectTimeout: m.Policy.ConnectTimeout.Std(),
	})
	span.End(tracing.Outcome{
		Scheme: m.Scheme, LogID: logID, Host: target.Hostname(),
		Number: m.Attempt.Number, StatusCode: outcome.StatusCode, Failure: string(outcome.Failure),
	})
	outcome.ReasonPhrase, outcome.Response = m.Webhook.Scrub(outcome.ReasonPhrase), m.Webhook.Scrub(outcome.Response)
	return outcome
}
