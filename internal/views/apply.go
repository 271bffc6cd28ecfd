package views

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookline/hookline/events"
)

// Entry is a fact and its position in the record. One without data only moves the position.
type Entry struct {
	Sequence uint64
	Fact     events.Fact
	// Carried is set for a copy that the retention job made.
	Carried bool
}

// key is the key of any row that e is the first to need.
func (e *Entry) key() int64 { return int64(e.Sequence) } //nolint:gosec // No record reaches 2^63 facts.

// Apply folds entries, which are in rising order, into the views, and moves
// the position in the same transaction. It skips those at or below the
// position, so copies may overlap.
func (s *Store) Apply(ctx context.Context, entries []Entry) error {
	return s.ApplyAfter(ctx, 0, entries)
}

// ApplyAfter is Apply for a follower that has passed on everything through the
// sequence after. It returns [ErrMoved] rather than leave a gap.
func (s *Store) ApplyAfter(ctx context.Context, after uint64, entries []Entry) error {
	for i := 1; i < len(entries); i++ {
		if entries[i].Sequence <= entries[i-1].Sequence {
			return fmt.Errorf("apply facts: sequence %d follows %d", entries[i].Sequence, entries[i-1].Sequence)
		}
	}
	err := s.write(ctx, func(tx *transaction) error {
		var position, restored uint64
		var instance int64
		err := tx.row("SELECT sequence, instance, restored FROM progress, usage_progress", nil, &position, &instance, &restored)
		if err != nil {
			return err
		}
		if position < after {
			return ErrMoved
		}
		first := slices.IndexFunc(entries, func(e Entry) bool { return e.Sequence > position })
		if first < 0 {
			return nil
		}
		if s.memory == nil || s.memory.sequence != position || s.memory.instance != instance {
			if s.memory, err = loadMemory(tx, position, instance); err != nil {
				return err
			}
		}
		return (&batch{tx: tx, memory: s.memory, meter: newMeter(restored)}).apply(entries[first:])
	})
	if err != nil {
		return fmt.Errorf("apply facts: %w", err)
	}
	return nil
}

// batch gathers what entries change, so that each row is written once.
type batch struct {
	tx     *transaction
	memory *memory
	meter  *meter
	// deliveries, undelivered, replayed and shreds wait for flush.
	deliveries                    []delivery
	undelivered, replayed, shreds [][]any
}

func (b *batch) apply(entries []Entry) error {
	b.deliveries = make([]delivery, 0, len(entries))
	for i := range entries {
		if err := b.add(&entries[i]); err != nil {
			return err
		}
	}
	if err := b.flush(); err != nil {
		return err
	}
	last := entries[len(entries)-1]
	if err := b.meter.write(b.tx, last.key()); err != nil {
		return err
	}
	b.memory.sequence = last.Sequence
	return b.tx.exec("UPDATE progress SET sequence = ?, fact_id = ?", last.key(), last.Fact.ID[:])
}

func (b *batch) add(e *Entry) error {
	switch data := e.Fact.Data.(type) {
	case *events.WebhookCreated:
		return b.setWebhook(e, &data.Webhook)
	case *events.WebhookUpdated:
		if err := b.setWebhook(e, &data.Webhook); err != nil || data.Webhook.Status != events.Disabled {
			return err
		}
		return b.closeWebhook(e, data.Webhook.ID)
	case *events.WebhookDisabled:
		return b.closeWebhook(e, data.Webhook.ID)
	case *events.WebhookDeleted:
		return b.closeWebhook(e, data.Webhook.ID)
	case *events.EventRejected:
		return b.addEvent(e, true, data.EventType, data.Reason, data.Excerpt, nil, data.Privacy)
	case *events.EventUnmatched:
		b.meter.noteUnmatched(e)
		return b.addEvent(e, false, data.EventType, data.Reason, data.Payload, data.Matching, data.Privacy)
	case *events.PayloadErased:
		return b.erase(e.Fact.Scheme, data)
	case *events.SchemeDeleted:
		return b.deleteScheme(data.Scheme.ID)
	default:
		return b.addDelivery(e)
	}
}

func (b *batch) flush() error {
	if err := b.flushDeliveries(); err != nil {
		return err
	}
	if err := b.meter.countUnmatched(b.tx); err != nil {
		return err
	}
	if err := b.flushEvents(); err != nil {
		return err
	}
	return b.flushShreds()
}
