package audit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// LogAsOf returns a log as it stood at an instant, or false if it had not begun or is not in the record.
func (r Record) LogAsOf(ctx context.Context, scheme string, id uuid.UUID, at time.Time) (events.Log, bool, error) {
	if id == uuid.Nil || at.IsZero() { // Either would select everything.
		return events.Log{}, false, nil
	}
	var history events.History
	err := r.Replay(ctx, Selection{Scheme: scheme, LogID: id, Until: at}, false, func(e Entry) error {
		history.Apply(e.Fact)
		return nil
	})
	log, found := history.Log()
	if log.InProgress && log.ErasedDate != nil && !log.ErasedDate.After(at) {
		history.Ending = events.Cancelled // The dispatcher records that only when it meets the log.
		log, _ = history.Log()
	}
	return log, found, err
}

// index is where the views say that a selection's facts are, up to their position.
type index struct {
	position  uint64
	logs      []uuid.UUID
	sequences []uint64
}

// lookUp emits what the views can find of one log or event, and returns the
// position from which the stream must still be scanned.
func (p *replay) lookUp(ctx context.Context) (covered uint64, err error) {
	found, ok := p.index(ctx)
	if !ok {
		return 0, nil
	}
	for _, id := range found.logs {
		if err := p.fetchCopies(ctx, id); err != nil {
			return 0, err
		}
	}
	fetchBefore := func(end uint64) error {
		for ; len(found.sequences) > 0 && found.sequences[0] < end; found.sequences = found.sequences[1:] {
			m, held, err := message(p.Broker.Log.GetMsg(ctx, found.sequences[0]))
			if held {
				err = p.offer(m)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if p.selection.LogID == uuid.Nil {
		// The views keep no positions of rejected and unmatched events.
		err = p.Broker.Log.Follow(ctx, broker.Range{Subjects: p.subjects("event.*"), Through: found.position}, func(batch []broker.Message) error {
			for _, m := range batch {
				if err := errors.Join(fetchBefore(m.Sequence), p.offer(m)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err == nil {
		err = fetchBefore(found.position + 1)
	}
	return found.position, err
}

// index returns false where the views cannot help.
func (p *replay) index(ctx context.Context) (found index, ok bool) {
	s := p.selection
	if s.Scheme == events.AllSchemes || (s.LogID == uuid.Nil && s.EventID == "") {
		return found, false
	}
	// The position comes first, so the answers that follow cover at least that much.
	at, err := p.Views.Checkpoint(ctx)
	if err != nil || at.Sequence == 0 || !p.stillHolds(ctx, at) {
		return found, false
	}
	found = index{position: min(at.Sequence, p.through), logs: []uuid.UUID{s.LogID}}
	if s.LogID == uuid.Nil {
		event, err := p.Views.Event(ctx, s.Scheme, s.EventID)
		if err != nil && !errors.Is(err, views.ErrNotFound) {
			return found, false
		}
		found.logs = event.LogIDs
	}
	for _, id := range found.logs {
		sequences, err := p.Views.Sequences(ctx, s.Scheme, id)
		if err != nil {
			return found, false
		}
		found.sequences = append(found.sequences, sequences...)
	}
	slices.Sort(found.sequences)
	return found, true
}

// stillHolds is false for views of a record that has since lost its end, to a power cut or a restore.
func (p *replay) stillHolds(ctx context.Context, at views.Checkpoint) bool {
	m, held, _ := message(p.Broker.Log.GetMsg(ctx, at.Sequence))
	fact, _ := events.Decode(m.Data)
	return held && fact.ID == at.FactID
}

func (p *replay) fetchCopies(ctx context.Context, logID uuid.UUID) error {
	subject := jetstream.WithGetMsgSubject(events.CarriedSubject(p.selection.Scheme, logID))
	for after := uint64(0); ; {
		m, held, err := message(p.Broker.Log.GetMsg(ctx, after+1, subject))
		if !held {
			return err
		}
		if err := p.offer(m); err != nil {
			return err
		}
		after = m.Sequence
	}
}
