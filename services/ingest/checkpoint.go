package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/broker"
)

const (
	saveInterval = 250 * time.Millisecond
	// maxWritten bounds a checkpoint's size. With more, the last one stands until they have been met.
	maxWritten = 10_000
)

// checkpoint says that the events through Read are fanned out, but for those past the
// cursors. It is saved lazily; the next run reads what it missed from the record.
type checkpoint struct {
	broker.IngestBacklog
	Cursors map[string]cursor `json:"cursors,omitempty"`
	// The facts of later events lie past the record's position Replay, or are listed in Written.
	Replay  uint64      `json:"replay"`
	Written []uuid.UUID `json:"written,omitempty"`
	// Fallbacks are for when the record has lost its tail. The last is this checkpoint's own.
	Fallbacks []fallback `json:"fallbacks"`
}

// fallback says that all events through Floor are fanned out, as long as the record still has the fact Record.
type fallback struct {
	Floor  uint64      `json:"floor"`
	Record broker.Mark `json:"record"`
	// Payloads is a position through which each sealed payload then has its facts too.
	Payloads uint64 `json:"payloads,omitzero"`
}

// withFallback thins out the old ones, so that they stay few and going back to one costs about twice what was lost.
func withFallback(all []fallback, next fallback) []fallback {
	if n := len(all); n > 1 && all[n-1].Record == next.Record {
		all = all[:n-1]
	}
	all = append(slices.Clone(all), next)
	for i := len(all) - 2; i > 0; i-- {
		if newer := all[i+1].Record.Position; newer-all[i-1].Record.Position <= next.Record.Position-newer {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// saver stores the checkpoint beside the work, when it has changed.
type saver struct {
	run       *run
	fallbacks []fallback
	saved     []byte
}

func (s *saver) keepSaved(ctx context.Context) error {
	for broker.Sleep(ctx, saveInterval) == nil {
		s.save(ctx)
	}
	return ctx.Err()
}

func (s *saver) save(ctx context.Context) {
	at, own, ok := s.run.checkpoint()
	if !ok {
		return
	}
	s.fallbacks = withFallback(s.fallbacks, own)
	at.Fallbacks = s.fallbacks
	encoded, _ := json.Marshal(at) // Numbers and text.
	if bytes.Equal(encoded, s.saved) {
		return
	}
	b := s.run.Broker
	_, err := b.State.Put(ctx, broker.IngestCheckpoint, encoded)
	if err == nil {
		err = b.SavePosition(ctx, broker.IngestPosition, own.Floor)
	}
	if err == nil {
		s.saved = encoded
	} else if ctx.Err() == nil {
		broker.Complain(ctx, s.run.Log, "save the checkpoint", err)
	}
}

// checkpoint also forgets the inboxes that have been empty for a while.
func (r *run) checkpoint() (at checkpoint, own fallback, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at = checkpoint{IngestBacklog: broker.IngestBacklog{Read: r.read}, Cursors: map[string]cursor{}, Replay: r.recordEnd}
	own = fallback{Floor: r.read, Record: r.newest, Payloads: r.payloadsEnd}
	for scheme, in := range r.inboxes {
		if in.working {
			at.Cursors[scheme], at.Waiting, own.Floor = in.cursor, at.Waiting+in.Waiting, min(own.Floor, in.After)
			if in.held != notHeld {
				at.Held += in.Waiting
			}
		} else if time.Since(in.caughtUp) > steadyFor && !r.owesLimits(in) {
			delete(r.inboxes, scheme)
		}
		if in.writing {
			at.Replay, own.Payloads = min(at.Replay, in.writingFrom), min(own.Payloads, in.payloadsFrom)
		}
	}
	if own.Floor >= r.writtenThrough {
		r.written = nil
	}
	if len(r.written) > maxWritten {
		return at, own, false
	}
	at.Written = slices.SortedFunc(maps.Keys(r.written), func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	return at, own, true
}
