package httpsender

import (
	"context"
	"net/http"
	"net/url"
	"regexp"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/destination"
)

// All requests share these values, and none changes them.
var acceptAny, typeJSON = []string{"*/*"}, []string{"application/json"}

// Deliver implements [destination.Destination].
func (s *Sender) Deliver(ctx context.Context, m destination.Message) destination.Outcome {
	target, _ := m.Webhook.Target()
	header := http.Header{"Accept": acceptAny, "Content-Type": typeJSON, "User-Agent": {s.userAgent}}
	if m.AccessToken != "" {
		header["Authorization"] = []string{"Bearer " + m.AccessToken}
	}
	span := s.tracer.Start(m.Request, header)
	m.Sign(header)
	outcome := s.Send(ctx, Request{
		URL: target, Header: header, Body: m.Request.Payload, Own: m.Webhook,
		Timeout: m.Policy.Timeout.Std(), ConnectTimeout: m.Policy.ConnectTimeout.Std(),
	})
	m.Trace(span, outcome)
	outcome.ReasonPhrase, outcome.Response = m.Scrub(outcome.ReasonPhrase), m.Scrub(outcome.Response)
	if outcome.Location != "" {
		outcome.Location = scrubLocation(m, outcome.Location)
	}
	return outcome
}

var (
	urlPassword = regexp.MustCompile(`^([^/?#]*//[^/?#:]*:)[^/?#]*@`)
	urlEscape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// scrubLocation masks a password, and the webhook's secrets even where they are percent-encoded.
func scrubLocation(m destination.Message, location string) string {
	location = m.Scrub(urlPassword.ReplaceAllString(location, "${1}"+events.Masked+"@"))
	// One by one, since a receiver's URL may also hold a % that is no escape.
	decoded := urlEscape.ReplaceAllStringFunc(location, func(escape string) string {
		char, _ := url.PathUnescape(escape)
		return char
	})
	if scrubbed := m.Scrub(decoded); scrubbed != decoded {
		location = scrubbed
	}
	return destination.Text(location, maxLocation)
}
