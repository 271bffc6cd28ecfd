package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/tracing"
)

// excerptBytes bounds each piece of a rejected message that its fact keeps.
const excerptBytes = 1024

// fanOut turns one message into facts, a webhook at a time. Their ids and times
// come from its place in the stream, so they are the same whenever it is read.
type fanOut struct {
	cfg     *Config
	message broker.Message
	// own is the event's own fact, which is recorded only if no webhook gets it. It has no data yet.
	own       events.Fact
	eventType string
	// unreadable and invalid are what is wrong with the subject's scheme, and with the rest.
	unreadable, invalid error

	// checking is how long its payload took to check against its schema.
	checking time.Duration

	matching *registry.Matching
	event    *filter.Event
	payload  string
	channels []string
	trace    tracing.Context
	// subjectHash is empty for an event that names nobody. draft is set once a sealed event has its first fact.
	subjectHash string
	sealed      bool
	draft       *payload.Draft
	// requested is the last webhook that got a request, or uuid.Nil. They go by id.
	requested uuid.UUID
}

// newFanOut goes on after the webhook requested, unless that is uuid.Nil.
func newFanOut(cfg *Config, m broker.Message, requested uuid.UUID) *fanOut {
	f := &fanOut{cfg: cfg, requested: requested, matching: &registry.Matching{}}
	m.Data, f.sealed = cfg.Payloads.OpenPublished(&m)
	f.message = m
	f.own = events.Fact{ID: events.DeriveID(m.Stored, m.Sequence, uuid.Nil), Time: events.Instant(m.Stored)}
	var idErr, subjectErr error
	f.own.Subject, idErr = m.EventID()
	f.own.Scheme, f.eventType, f.unreadable = events.ParsePublishSubject(m.Subject)
	f.sealed = f.sealed || cfg.Payloads.Seals(f.own.Scheme)
	f.subjectHash, subjectErr = cfg.Payloads.SubjectOf(f.own.Scheme, &m)
	channels, channelsErr := channelsOf(m.Header)
	if f.invalid = cmp.Or(check(f.eventType, m.Data, cfg.MaxPayload), idErr, channelsErr, subjectErr); f.unreadable != nil || f.invalid != nil {
		return f
	}
	if requested == uuid.Nil { // One that is partly fanned out has passed.
		if cfg.Registry.PublishedWhileSuspended(f.own.Scheme, &f.message) {
			f.invalid = fmt.Errorf("the scheme %q was suspended when the event was published", f.own.Scheme)
			return f
		}
		if f.checking, f.invalid = cfg.Registry.CheckStoredEvent(&f.message, f.eventType); f.invalid != nil {
			return f
		}
	}
	f.payload, f.channels, f.trace = string(m.Data), channels, tracing.Read(m.Header)
	f.event = &filter.Event{Type: f.eventType, Payload: m.Data, ID: f.own.Subject, Time: f.own.Time}
	f.matching = cfg.Registry.Matching(f.own.Scheme, registry.Place{Position: m.Sequence, Stored: m.Stored}, f.event, channels)
	if requested != uuid.Nil {
		f.matching.Candidates = slices.DeleteFunc(f.matching.Candidates, func(w *registry.Webhook) bool { return bytes.Compare(w.ID[:], requested[:]) <= 0 })
	}
	return f
}

func (f *fanOut) done() bool { return len(f.matching.Candidates)+len(f.matching.Passed) == 0 }

// next tries one more webhook, and returns how long its filter took. Once all are tried it returns
// a request for each that passed, so that the first can name those that did not, and how long its transformation took.
func (f *fanOut) next() (fact events.Fact, wanted bool, filtering time.Duration) {
	m := f.matching
	switch {
	case len(m.Candidates) == 0:
		hook := m.Passed[0]
		if m.Passed = m.Passed[1:]; hook.Transform == "" {
			return f.request(hook), true, 0
		}
		began := time.Now()
		fact = f.request(hook)
		return fact, true, time.Since(began)
	case m.Candidates[0].Filter == "":
		m.Next()
		return fact, false, 0
	}
	began := time.Now()
	m.Next()
	return fact, false, time.Since(began)
}

func (f *fanOut) request(hook *registry.Webhook) events.Fact {
	data := f.cfg.Registry.Request(hook, f.event, f.payload)
	data.Matching = f.details(data.Payload, data.EventPayload)
	data.TraceParent, data.TraceState, data.Privacy = f.trace.Parent, f.trace.State, f.privacy()
	id := events.DeriveID(f.message.Stored, f.message.Sequence, hook.ID)
	f.requested = hook.ID
	return events.Fact{ID: id, Time: f.own.Time, Scheme: f.own.Scheme, Subject: id.String(), Data: data}
}

// details are those of the event's next fact, which holds these payloads.
func (f *fanOut) details(payloads ...string) *events.Matching {
	var notMatched []events.NotMatched
	if f.requested == uuid.Nil {
		notMatched = f.matching.NotMatched()
	}
	return f.cfg.Broker.Fitting(events.NewMatching(f.channels, notMatched), payloads...)
}

// undeliverable returns the fact of an event that no webhook got.
func (f *fanOut) undeliverable() events.Fact {
	fact, m, err := f.own, f.message, f.unreadable
	if owner, exists := f.cfg.Registry.Scheme(fact.Scheme); !exists || m.Stored.Before(owner.CreatedDate) {
		err = cmp.Or(err, fmt.Errorf("the subject names no scheme that exists: %q; publish to %s<scheme>.<event type>", fact.Scheme, events.PublishPrefix))
		fact.Scheme = events.ServerScope // Or a later tenant of that id would read it.
	}
	if err = cmp.Or(err, f.invalid); err != nil {
		f.cfg.Metrics.Undeliverable.WithLabelValues("rejected").Inc()
		fact.Data = &events.EventRejected{
			EventType: excerpt(f.eventType), NATSSubject: excerpt(m.Subject), Reason: err.Error(),
			Excerpt: excerpt(string(m.Data[:min(len(m.Data), excerptBytes)])), Privacy: f.privacy(),
		}
		return fact
	}
	f.cfg.Metrics.Undeliverable.WithLabelValues("unmatched").Inc()
	fact.Data = &events.EventUnmatched{EventType: f.eventType, Reason: f.matching.WhyNone(), Payload: f.payload, Matching: f.details(f.payload), Privacy: f.privacy()}
	return fact
}

func check(eventType string, payload []byte, maxPayload int) error {
	if eventType == "" {
		return fmt.Errorf("the subject names no event type; publish to %s<scheme>.<event type>", events.PublishPrefix)
	}
	return cmp.Or(events.CheckEventType(eventType), events.CheckPayload(payload, maxPayload))
}

func channelsOf(h nats.Header) (channels []string, err error) {
	if text := events.ChannelsHeader(h); text != "" {
		if channels, err = events.ParseChannels(text); err != nil {
			return nil, fmt.Errorf("the header %s: %w", events.HeaderChannels, err)
		}
	}
	return channels, nil
}

func excerpt(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), excerptBytes)], "\uFFFD")
}
