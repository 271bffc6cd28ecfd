// Package queued finds an event that is accepted, and that the views do not hold yet.
// It is then in HOOKLINE_EVENTS past ingest's cursor, or in the record past the views' position.
package queued

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// Event is a queued event.
type Event struct {
	Scheme, ID, Type, Payload string
	Channels                  []string
	Accepted                  time.Time
}

// Finder is safe for concurrent use.
type Finder struct {
	published, recorded source
	broker              *broker.Broker
	// readers holds a token for each consumer that is filling an index.
	readers chan struct{}

	mu      sync.Mutex
	indexes map[string]*index
}

// source is a stream, and how to read the event in one of its messages. A message without one gives the zero Event.
type source struct {
	*broker.Stream
	read func(*broker.Message) Event
}

// NewFinder does nothing until it is asked.
func NewFinder(b *broker.Broker) *Finder {
	return &Finder{
		published: source{b.Events, readPublished}, recorded: source{b.Log, readRecorded},
		broker: b, readers: make(chan struct{}, maxReaders), indexes: map[string]*index{},
	}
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

func readPublished(m *broker.Message) Event {
	event := Event{Payload: string(m.Data), Accepted: events.Instant(m.Stored)}
	// Ingest will reject it for any of these errors.
	event.ID, _ = m.EventID()
	event.Scheme, event.Type, _ = events.ParsePublishSubject(m.Subject)
	event.Channels, _ = events.ParseChannels(events.ChannelsHeader(m.Header))
	return event
}

func readRecorded(m *broker.Message) Event {
	fact, _ := events.Decode(m.Data) // What cannot be read has no data.
	event := Event{Scheme: fact.Scheme, ID: fact.Subject, Accepted: fact.Time}
	var matching *events.Matching
	switch data := fact.Data.(type) {
	case *events.DeliveryRequested:
		if event.ID, event.Type, event.Payload, matching = data.EventID, data.EventType, data.Payload, data.Matching; data.Replay != nil {
			event.Accepted = data.Replay.EventDate
		}
	case *events.EventUnmatched:
		event.Type, event.Payload, matching = data.EventType, data.Payload, data.Matching
	case *events.EventRejected:
		event.Type, event.Payload = data.EventType, data.Excerpt
	default:
		return Event{}
	}
	if matching != nil {
		event.Channels = matching.Channels
	}
	return event
}
