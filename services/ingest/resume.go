package ingest

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// clockSkew is more than the clocks of two streams' leaders differ by.
const clockSkew = 5 * time.Second

// resume sets the run up where the last one left off.
func (r *run) resume(ctx context.Context) (checkpoint, error) {
	at, exact, err := r.loadCheckpoint(ctx)
	if err != nil {
		return at, err
	}
	own := at.Fallbacks[len(at.Fallbacks)-1]
	r.read, r.newest = at.Read, own.Record
	if r.payloadsEnd, err = r.Payloads.NoteOrphans(ctx, own.Payloads); err != nil {
		return at, err
	}
	for scheme, c := range at.Cursors {
		if c.Begun > at.Read { // A power cut has taken that event.
			c.Begun, c.Requested = 0, uuid.Nil
		}
		c.After = min(c.After, at.Read)
		r.inboxes[scheme] = &inbox{scheme: scheme, cursor: c, unbuffered: at.Read, working: true}
	}
	r.written = map[uuid.UUID]bool{}
	for _, id := range at.Written {
		r.written[id] = true
	}
	facts := broker.Range{After: at.Replay}
	if !exact {
		next, err := r.Broker.Events.First(ctx, broker.Range{After: at.Read})
		if facts.Since = time.Now(); err != nil {
			return at, err
		} else if next != nil {
			facts.Since = next.Time.Add(-clockSkew)
		}
	}
	return at, r.findWritten(ctx, facts)
}

// loadCheckpoint returns one that both streams bear out. Unless it is exact it is only a fallback, which has no Replay.
func (r *run) loadCheckpoint(ctx context.Context) (at checkpoint, exact bool, err error) {
	b := r.Broker
	note, err := broker.Load[checkpoint](ctx, b, broker.IngestCheckpoint)
	if err != nil {
		return at, false, err
	}
	if len(note.Value.Fallbacks) == 0 { // The streams are new, or of format 1.
		at.Read, _, err = b.Events.Resume(ctx, broker.IngestPosition)
		at.Fallbacks = []fallback{{Floor: at.Read}}
		return at, false, err
	}
	// The first fallback depends on no fact.
	for at, exact = note.Value, true; len(at.Fallbacks) > 1; exact = false {
		n := len(at.Fallbacks)
		if lost, err := b.Lost(ctx, at.Fallbacks[n-1].Record); err != nil {
			return at, false, err
		} else if !lost {
			break
		}
		at = checkpoint{IngestBacklog: broker.IngestBacklog{Read: at.Fallbacks[n-2].Floor}, Fallbacks: at.Fallbacks[:n-1]}
	}
	if !exact {
		r.Log.Warn().Uint64("after", at.Read).Msg("the record has lost its tail, as after a power cut; fanning out its events again")
	}
	at.Read, err = b.Events.Rewind(ctx, at.Read, note.Saved)
	for i := range at.Fallbacks {
		at.Fallbacks[i].Floor = min(at.Fallbacks[i].Floor, at.Read)
	}
	return at, exact, err
}

// findWritten notes ingest's own facts in a range of the record.
func (r *run) findWritten(ctx context.Context, facts broker.Range) error {
	published, err := r.Broker.Events.State(ctx)
	if err != nil {
		return err
	}
	record, err := r.Broker.Log.State(ctx)
	if r.writtenThrough, r.recordEnd = published.LastSeq, record.LastSeq; err != nil || record.Msgs == 0 {
		return err
	}
	facts.Through, facts.Subjects = record.LastSeq, []string{events.LogSubject("*", events.TypeDeliveryRequested), events.LogPrefix + "*.event.*"}
	return r.Broker.Log.Follow(ctx, facts, broker.Each(func(m broker.Message) error {
		if fact, err := events.Decode(m.Data); err == nil {
			r.written[fact.ID], r.newest = true, r.newest.Later(broker.MarkOf(m.Sequence, m.Data))
		}
		return nil
	}))
}
