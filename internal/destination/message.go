package destination

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/tracing"
)

// Sign adds what every destination sends: the ids, the webhook's own headers and the signatures.
func (m Message) Sign(header http.Header) {
	header["Hookline-Event-Id"] = []string{m.Request.EventID}
	header["Hookline-Event-Type"] = []string{m.Request.EventType}
	header["Hookline-Attempt-Id"] = []string{m.Attempt.ID.String()}
	header["Hookline-Attempt"] = []string{strconv.Itoa(m.Attempt.Number)}
	_, own := m.Webhook.Target()
	for name, values := range own {
		setAsTyped(header, name, values)
	}
	began := m.Attempt.CreatedDate
	m.Webhook.Signer(began).Sign(header, m.LogID.String(), began, []byte(m.Request.Payload))
	for _, name := range m.Webhook.Signature.Headers() {
		setAsTyped(header, name, header.Values(name))
	}
}

// Scrub masks the webhook's secrets and the access token.
func (m Message) Scrub(text string) string { return m.Webhook.Scrub(text, m.AccessToken) }

// Trace ends the attempt's span.
func (m Message) Trace(span tracing.Span, o Outcome) {
	if span == (tracing.Span{}) {
		return
	}
	target, _ := m.Webhook.Target()
	traced := tracing.Outcome{
		Scheme: m.Scheme, LogID: m.LogID.String(), Host: target.Hostname(),
		Number: m.Attempt.Number, StatusCode: o.StatusCode, Failure: string(o.Failure),
	}
	if kind := m.Webhook.Kind(); kind != events.KindHTTP {
		traced.Broker = string(kind)
	}
	span.End(traced)
}

// setAsTyped sets a header under exactly this name, in place of one that differs in letter case alone.
func setAsTyped(header http.Header, name string, values []string) {
	for other := range header {
		if strings.EqualFold(other, name) {
			delete(header, other)
		}
	}
	if strings.EqualFold(name, "User-Agent") {
		header["User-Agent"] = nil // Without this key, net/http adds its own.
	}
	header[name] = values
}
