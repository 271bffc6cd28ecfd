package payload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// Shred overwrites a payload in its stream's file, if it is still there.
func (s *Store) Shred(ctx context.Context, ref Ref) error {
	s.cache.forget(ref)
	m, err := s.broker.Payloads.GetWritten(ctx, ref.Position)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", events.PayloadStream, err)
	}
	if label := LabelOf(broker.MessageOf(m)); label.Scheme != ref.Scheme || label.digest != ref.Digest {
		return nil // A power cut has had its position used again.
	}
	return s.shred(ctx, ref.Position)
}

// shred has NATS write the whole block anew, under the stream's lock. It then rests as long, which leaves live writes half the time.
func (s *Store) shred(ctx context.Context, position uint64) error {
	began := time.Now()
	if err := s.broker.Payloads.SecureDeleteMsg(ctx, position); err != nil {
		return fmt.Errorf("overwrite position %d of %s: %w", position, events.PayloadStream, err)
	}
	return broker.Sleep(ctx, min(time.Since(began), time.Second))
}

// orphansKey holds, in the state bucket, the stretches of the stream in which a payload may have no fact.
// Ingest stores a payload before its facts, so a crash between the two leaves one that the views never learn of.
const orphansKey = "payload-orphans"

type stretch struct {
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
}

// NoteOrphans is called as ingest starts, with a position through which each payload has its facts. It returns the stream's end.
func (s *Store) NoteOrphans(ctx context.Context, after uint64) (end uint64, err error) {
	state, err := s.broker.Payloads.State(ctx)
	if err != nil || state.LastSeq <= after {
		return state.LastSeq, err
	}
	note, err := broker.Load[[]stretch](ctx, s.broker, orphansKey)
	if err != nil {
		return 0, err
	}
	all := slices.DeleteFunc(note.Value, func(old stretch) bool {
		return old.Through < state.FirstSeq || (old.After >= after && old.Through <= state.LastSeq)
	})
	encoded, _ := json.Marshal(append(all, stretch{after, state.LastSeq})) // Numbers.
	if _, err := s.broker.State.Put(ctx, orphansKey, encoded); err != nil {
		return 0, fmt.Errorf("save %s: %w", orphansKey, err)
	}
	return state.LastSeq, nil
}

// ShredOrphans overwrites the payloads of erased events in the stretches that [Store.NoteOrphans] has noted.
func (s *Store) ShredOrphans(ctx context.Context) error {
	if !s.registry.HasErasures() {
		return nil
	}
	note, err := broker.Load[[]stretch](ctx, s.broker, orphansKey)
	if err != nil {
		return err
	}
	state, err := s.broker.Payloads.State(ctx)
	if err != nil || state.Msgs == 0 {
		return err
	}
	for _, r := range note.Value {
		err := s.broker.Payloads.Follow(ctx, broker.Range{After: r.After, Through: min(r.Through, state.LastSeq)}, broker.Each(func(m broker.Message) error {
			if s.ErasedDate(LabelOf(m).Event) == nil {
				return nil
			}
			return s.shred(ctx, m.Sequence)
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
