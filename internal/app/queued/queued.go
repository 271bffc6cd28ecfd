// Package queued finds an event that is accepted, and that the views do not hold yet.
// It is then in HOOKLINE_EVENTS past ingest's cursor, or in the record past the views' position.
package queued

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
)

// Event is a queued event.
type Event struct {
	Scheme, ID, Type, Payload string
	Channels                  []string
	Accepted                  time.Time
	SubjectHash               string
	// ErasedDate is set only by [Finder.Find] and [Finder.Published], which alone open a sealed payload.
	ErasedDate *time.Time
}

// Finder is safe for concurrent use.
type Finder struct {
	published, recorded source
	broker              *broker.Broker
	payloads            *payload.Store
	// readers holds a token for each consumer that is filling an index.
	readers chan struct{}

	mu      sync.Mutex
	indexes map[string]*index
}

// source is a stream, and how to read the event in one of its messages. A message without one gives the zero Event.
type source struct {
	*broker.Stream
	read func(*broker.Message) Event
	// content returns that event's payload.
	content func(context.Context, *broker.Message) (string, error)
}

// NewFinder does nothing until it is asked.
func NewFinder(b *broker.Broker, payloads *payload.Store) *Finder {
	f := &Finder{broker: b, payloads: payloads, readers: make(chan struct{}, maxReaders), indexes: map[string]*index{}}
	f.published, f.recorded = source{b.Events, f.readPublished, f.publishedContent}, source{b.Log, readRecorded, f.recordedContent}
	return f
}

// Find looks for an event that was accepted before the call. projected is a position
// that the views had reached when they were found to lack it. An event only moves from
// the first stream to the second, so reading them in that order cannot miss it.
func (f *Finder) Find(ctx context.Context, scheme events.Scheme, id string, projected uint64) (event Event, found bool, err error) {
	cursor, err := f.broker.IngestCursor(ctx, scheme.ID)
	if err != nil {
		return event, false, err
	}
	if event, found, err = f.find(ctx, f.published, waiting(scheme.ID, cursor), scheme, id); found || err != nil {
		return event, found, err
	}
	facts := []string{events.LogSubject(scheme.ID, events.TypeDeliveryRequested), events.LogSubject(scheme.ID, "event.*"), events.LogSubject(scheme.ID, "carried.*")}
	return f.find(ctx, f.recorded, broker.Range{Subjects: facts, After: projected}, scheme, id)
}

// EachWaiting visits a scheme's events that are not fanned out yet, and perhaps some that just have been.
func (f *Finder) EachWaiting(ctx context.Context, scheme string, visit func(Event)) error {
	cursor, err := f.broker.IngestCursor(ctx, scheme)
	if err != nil {
		return err
	}
	return f.scan(ctx, f.published, waiting(scheme, cursor), func(m broker.Message) {
		if event := f.readPublished(&m); event.Scheme == scheme {
			visit(event)
		}
	})
}

// waiting is the range of HOOKLINE_EVENTS that holds a scheme's events past its cursor.
func waiting(scheme string, cursor broker.IngestCursor) broker.Range {
	if cursor.Respelt {
		return broker.Range{Subjects: []string{events.PublishPrefix + ">"}, After: cursor.After}
	}
	return broker.Range{Subjects: []string{events.PublishSubject(scheme, ">")}, After: cursor.After}
}

// AwaitFanOut gives ingest some time to finish a scheme's events through an instant. It returns
// that instant, or else an earlier one through which the record has all their facts.
func (f *Finder) AwaitFanOut(ctx context.Context, scheme string, through time.Time, patience time.Duration) (time.Time, error) {
	for deadline := time.Now().Add(patience); ; {
		cursor, err := f.broker.IngestCursor(ctx, scheme)
		if err != nil {
			return through, err
		}
		first, err := f.broker.Events.First(ctx, waiting(scheme, cursor))
		if err != nil || first == nil || events.Instant(first.Time).After(through) {
			return through, err
		}
		if time.Now().After(deadline) {
			return events.Instant(first.Time).Add(-time.Microsecond), nil
		}
		if err := broker.Sleep(ctx, 50*time.Millisecond); err != nil {
			return through, err
		}
	}
}

// Published returns the event in a message of HOOKLINE_EVENTS, with its payload unless that is erased.
func (f *Finder) Published(m *broker.Message) Event {
	event := f.readPublished(m)
	data, _ := f.payloads.OpenPublished(m)
	event.Payload = string(data)
	f.applyErasures(&event)
	return event
}

func (f *Finder) applyErasures(e *Event) {
	if e.ErasedDate = f.payloads.ErasedDate(payload.Event{Scheme: e.Scheme, ID: e.ID, SubjectHash: e.SubjectHash, Accepted: e.Accepted}); e.ErasedDate != nil {
		e.Payload = ""
	}
}

func (f *Finder) readPublished(m *broker.Message) Event {
	event := Event{Accepted: events.Instant(m.Stored)}
	// Ingest will reject it for any of these errors.
	event.ID, _ = m.EventID()
	event.Scheme, event.Type, _ = events.ParsePublishSubject(m.Subject)
	event.Channels, _ = events.ParseChannels(events.ChannelsHeader(m.Header))
	event.SubjectHash, _ = f.payloads.SubjectOf(event.Scheme, m)
	return event
}

func (f *Finder) publishedContent(_ context.Context, m *broker.Message) (string, error) {
	data, _ := f.payloads.OpenPublished(m)
	return string(data), nil
}

func readRecorded(m *broker.Message) Event {
	fact, _ := events.Decode(m.Data) // What cannot be read has no data.
	return eventOf(fact)
}

func (f *Finder) recordedContent(ctx context.Context, m *broker.Message) (string, error) {
	fact, _ := events.Decode(m.Data)
	_, err := f.payloads.Reveal(ctx, fact)
	return eventOf(fact).Payload, err
}

func eventOf(fact events.Fact) Event {
	event := Event{Scheme: fact.Scheme, ID: fact.Subject, Accepted: fact.Time}
	var matching *events.Matching
	switch data := fact.Data.(type) {
	case *events.DeliveryRequested:
		event.ID, event.Type, event.Payload, event.SubjectHash, matching = data.EventID, data.EventType, data.Published(), data.SubjectHash, data.Matching
		if data.Replay != nil {
			event.Accepted = data.Replay.EventDate
		}
	case *events.EventUnmatched:
		event.Type, event.Payload, event.SubjectHash, matching = data.EventType, data.Payload, data.SubjectHash, data.Matching
	case *events.EventRejected:
		event.Type, event.Payload, event.SubjectHash = data.EventType, data.Excerpt, data.SubjectHash
	default:
		return Event{}
	}
	if matching != nil {
		event.Channels = matching.Channels
	}
	return event
}
