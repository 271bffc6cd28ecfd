package httpsender

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/registry"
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
	if outcome.Location != "" {
		outcome.Location = scrubLocation(m.Webhook, outcome.Location)
	}
	return outcome
}

var (
	urlPassword = regexp.MustCompile(`^([^/?#]*//[^/?#:]*:)[^/?#]*@`)
	urlEscape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// scrubLocation masks a password, and the webhook's secrets even where they are percent-encoded.
func scrubLocation(hook *registry.Webhook, location string) string {
	location = hook.Scrub(urlPassword.ReplaceAllString(location, "${1}"+events.Masked+"@"))
	// One by one, since a receiver's URL may also hold a % that is no escape.
	decoded := urlEscape.ReplaceAllStringFunc(location, func(escape string) string {
		char, _ := url.PathUnescape(escape)
		return char
	})
	if scrubbed := hook.Scrub(decoded); scrubbed != decoded {
		location = scrubbed
	}
	return text(location, maxLocation)
}
