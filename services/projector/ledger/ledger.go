// Package ledger keeps a copy of the views' usage in NATS, from which views that are
// rebuilt, restored or lost get it back after its facts have been purged.
//
// The ledger is a chain of saves in the state bucket. A save holds the rows that changed
// between two positions of the record, with their totals at the second, so applying one
// twice does no harm. It counts only once the head names it.
//
// Two rules keep every fact counted once:
//   - Retention purges no fact past the head.
//   - Views that are behind the head take their counts from the ledger, and count only the facts past it.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// headKey holds the position at which the newest save ends.
const headKey = "usage.head"

// ErrDiverged is returned by [Ledger.Save] for views that hold facts which the record has lost.
var ErrDiverged = errors.New("the views are not those of the record as it is now")

// Ledger is safe for concurrent use, also by several copies.
type Ledger struct{ Broker *broker.Broker }

// save describes what one call of [Ledger.Save] stored.
type save struct {
	// After is where the save before it ends, or zero.
	After   uint64      `json:"after"`
	Through broker.Mark `json:"through"`
	Parts   int         `json:"parts"`
}

func saveKey(through uint64) string { return "usage." + strconv.FormatUint(through, 10) }

// partKey names both ends, so that two copies which overlap write the same rows to it, or to different keys.
func (s save) partKey(part int) string {
	return fmt.Sprintf("usage.%d-%d.%d", s.After, s.Through.Position, part)
}

// Head says how far the ledger reaches.
type Head struct {
	// Through is the last position of the record that is counted, or zero.
	Through uint64
	Saved   time.Time

	revision uint64
}

// Head leaves out the saves of facts that a power cut has taken. Their positions are used again.
func (l Ledger) Head(ctx context.Context) (Head, error) {
	note, err := broker.Load[uint64](ctx, l.Broker, headKey)
	head := Head{Through: note.Value, Saved: note.Saved, revision: note.Revision}
	for err == nil && head.Through > 0 {
		var s save
		if s, err = l.load(ctx, head.Through); err != nil {
			break
		}
		var lost bool
		if lost, err = l.Broker.Lost(ctx, s.Through); err != nil || !lost {
			break
		}
		// For good, since the save could not be told from a sound one after the next purge.
		head.Through = s.After
		head.revision, err = l.Broker.State.Update(ctx, headKey, strconv.AppendUint(nil, s.After, 10), head.revision)
	}
	if err != nil {
		return Head{}, fmt.Errorf("read the usage ledger: %w", err)
	}
	return head, nil
}

func (l Ledger) load(ctx context.Context, through uint64) (save, error) {
	note, err := broker.Load[save](ctx, l.Broker, saveKey(through))
	if err == nil && note.Revision == 0 {
		err = fmt.Errorf("%s is missing from %s", saveKey(through), broker.StateBucket)
	}
	return note.Value, err
}

// Save adds what store has counted past the head, and returns the position that the ledger then reaches.
func (l Ledger) Save(ctx context.Context, store *views.Store) (through uint64, err error) {
	head, err := l.Head(ctx)
	if err != nil {
		return 0, err
	}
	var parts packer
	at, err := store.ChangedUsage(ctx, head.Through, parts.add)
	if err == nil {
		err = parts.close()
	}
	if err != nil || at.Sequence <= head.Through {
		return head.Through, err
	}
	s := save{After: head.Through, Parts: len(parts.done)}
	if s.Through, err = l.markOf(ctx, at); err == nil {
		err = l.append(ctx, head, s, parts.done)
	}
	if err != nil {
		return head.Through, fmt.Errorf("save the usage: %w", err)
	}
	return at.Sequence, nil
}

func (l Ledger) markOf(ctx context.Context, at views.Checkpoint) (broker.Mark, error) {
	m, err := l.Broker.Log.GetMsg(ctx, at.Sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		purged := broker.Mark{Position: at.Sequence}
		lost, err := l.Broker.Lost(ctx, purged)
		if lost {
			err = ErrDiverged
		}
		return purged, err
	}
	if err != nil {
		return broker.Mark{}, err
	}
	if fact, _ := events.Decode(m.Data); fact.ID != at.FactID { // What is no fact has the zero id, in the views too.
		return broker.Mark{}, ErrDiverged
	}
	return broker.MarkOf(m.Sequence, m.Data), nil
}

// append moves the head last, so a crash leaves at worst some keys that nothing names.
func (l Ledger) append(ctx context.Context, head Head, s save, parts [][]byte) error {
	bucket := l.Broker.State
	for i, part := range parts {
		if _, err := bucket.Put(ctx, s.partKey(i), part); err != nil {
			return err
		}
	}
	description, err := json.Marshal(s)
	if err == nil {
		_, err = bucket.Put(ctx, saveKey(s.Through.Position), description)
	}
	if err == nil {
		_, err = bucket.Update(ctx, headKey, strconv.AppendUint(nil, s.Through.Position, 10), head.revision)
	}
	return err
}

// Restore gives store the counts that the ledger has and it lacks. It must precede the facts
// that are applied to store. After a crash the next call does it all again.
func (l Ledger) Restore(ctx context.Context, store *views.Store) error {
	head, err := l.Head(ctx)
	if err != nil {
		return err
	}
	counted, err := store.UsageThrough(ctx)
	if err != nil || counted >= head.Through {
		return err
	}
	for through := head.Through; through > counted; {
		s, err := l.load(ctx, through)
		for part := 0; err == nil && part < s.Parts; part++ {
			err = l.restorePart(ctx, store, s, part)
		}
		if err != nil {
			return fmt.Errorf("restore the usage: %w", err)
		}
		through = s.After
	}
	return store.FinishUsageRestore(ctx, head.Through)
}

func (l Ledger) restorePart(ctx context.Context, store *views.Store, s save, part int) error {
	entry, err := l.Broker.State.Get(ctx, s.partKey(part))
	if err != nil {
		return fmt.Errorf("read %s: %w", s.partKey(part), err)
	}
	rows, err := unpack(entry.Value())
	if err != nil {
		return fmt.Errorf("read %s: %w", s.partKey(part), err)
	}
	return store.RestoreUsage(ctx, s.Through.Position, rows)
}
