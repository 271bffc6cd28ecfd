package ingest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/registry"
)

// excerptBytes bounds each piece of a rejected message that its fact keeps.
const excerptBytes = 1024

// fanOut returns the facts that follow from one message. Their ids and times
// come from its place in the stream, so they are the same whenever it is read.
func (in *Ingest) fanOut(m broker.Message) []events.Fact {
	fact := events.Fact{ID: events.DeriveID(m.Stored, m.Sequence, uuid.Nil), Time: events.Instant(m.Stored)}
	eventID := cmp.Or(header(m.Header, events.HeaderEventID), header(m.Header, jetstream.MsgIDHeader))
	idErr := events.CheckEventID(eventID)
	if eventID == "" || idErr != nil {
		eventID = fact.ID.String()
	}
	scheme, eventType, err := events.ParsePublishSubject(m.Subject)
	fact.Scheme, fact.Subject = scheme, eventID
	var hooks []*registry.Webhook
	var whyNone string
	invalid := cmp.Or(in.check(eventType, m.Data), idErr)
	if err == nil && invalid == nil {
		hooks, whyNone = in.cfg.Registry.Match(scheme, registry.Place{Position: m.Sequence, Stored: m.Stored}, &filter.Event{Type: eventType, Payload: m.Data})
	}
	// An event that a webhook gets is newer than its scheme, whatever the clocks say.
	if owner, exists := in.cfg.Registry.Scheme(scheme); !exists || (len(hooks) == 0 && m.Stored.Before(owner.CreatedDate)) {
		fact.Scheme = events.ServerScope // Or a later tenant of that id would read it.
		err = cmp.Or(err, fmt.Errorf("the subject names no scheme that exists: %q; publish to %s<scheme>.<event type>", scheme, events.PublishPrefix))
	}

	if err = cmp.Or(err, invalid); err != nil {
		in.cfg.Metrics.Undeliverable.WithLabelValues("rejected").Inc()
		fact.Data = &events.EventRejected{
			EventType: excerpt(eventType), NATSSubject: excerpt(m.Subject), Reason: err.Error(),
			Excerpt: excerpt(string(m.Data[:min(len(m.Data), excerptBytes)])),
		}
		return []events.Fact{fact}
	}

	payload := string(m.Data)
	if len(hooks) == 0 {
		in.cfg.Metrics.Undeliverable.WithLabelValues("unmatched").Inc()
		fact.Data = &events.EventUnmatched{EventType: eventType, Reason: whyNone, Payload: payload}
		return []events.Fact{fact}
	}
	facts := make([]events.Fact, len(hooks))
	for i, hook := range hooks {
		request := hook.Request(eventID, eventType, payload)
		if parent := header(m.Header, events.HeaderTraceParent); events.IsTraceParent(parent) {
			request.TraceParent = parent
		}
		id := events.DeriveID(m.Stored, m.Sequence, hook.ID)
		facts[i] = events.Fact{ID: id, Time: fact.Time, Scheme: scheme, Subject: id.String(), Data: &events.DeliveryRequested{Request: request}}
	}
	return facts
}

func (in *Ingest) check(eventType string, payload []byte) error {
	if eventType == "" {
		return fmt.Errorf("the subject names no event type; publish to %s<scheme>.<event type>", events.PublishPrefix)
	}
	return cmp.Or(events.CheckEventType(eventType), events.CheckPayload(payload, in.cfg.MaxPayload))
}

// header reads a name in any letter case, as people expect from HTTP. NATS itself does not.
func header(h nats.Header, name string) string {
	if value := h.Get(name); value != "" {
		return strings.TrimSpace(value)
	}
	for given := range h {
		if strings.EqualFold(given, name) {
			return strings.TrimSpace(h.Get(given))
		}
	}
	return ""
}

func excerpt(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), excerptBytes)], "\uFFFD")
}
