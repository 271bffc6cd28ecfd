package ingest

import (
	"context"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
)

// sealedFactBytes is about what a fact takes without its payload.
const sealedFactBytes = 1 << 10

// sealing is what a turn must store before its facts.
type sealing struct {
	drafts []*payload.Draft
	// unencoded holds, by their index in the turn, the facts that wait for a payload's position.
	unencoded map[int]events.Fact
}

// protect blanks a fact whose event is erased, and seals one whose event is to be. It reports whether the fact refers to a payload.
func (f *fanOut) protect(t *turn, fact events.Fact) bool {
	store := f.cfg.Payloads
	if store.Mark(fact) {
		payload.BlankFact(fact)
		return false
	}
	if !f.sealed {
		return false
	}
	if f.draft == nil { // Only now, or an event whose facts an earlier run has recorded would be stored again.
		text := f.payload
		if rejected, ok := fact.Data.(*events.EventRejected); ok {
			text = rejected.Excerpt
		}
		event := payload.Event{Scheme: fact.Scheme, ID: f.own.Subject, SubjectHash: f.subjectHash, Accepted: f.own.Time}
		f.draft = store.Seal(payload.Label{Event: event, Published: f.message.Sequence}, text)
		t.drafts, t.bytes = append(t.drafts, f.draft), t.bytes+len(text)
	}
	f.draft.SealFact(fact, f.draft.Sealed)
	return true
}

// privacy is that of the event's facts before [fanOut.protect].
func (f *fanOut) privacy() events.Privacy {
	privacy := events.Privacy{SubjectHash: f.subjectHash}
	if f.sealed {
		privacy.Sealed = &events.Sealed{}
	}
	return privacy
}

func (t *turn) addSealed(fact events.Fact) {
	if t.unencoded == nil {
		t.unencoded = map[int]events.Fact{}
	}
	t.unencoded[len(t.msgs)] = fact
	t.msgs, t.bytes = append(t.msgs, nil), t.bytes+sealedFactBytes
	if request, ok := fact.Data.(*events.DeliveryRequested); ok {
		t.bytes += len(request.Payload) // A transformation's result.
	}
}

// storePayloads writes a turn's payloads, and then encodes the facts that refer to them.
func (r *run) storePayloads(ctx context.Context, t *turn) (err error) {
	if n := len(t.drafts); n > 0 {
		if err := r.Payloads.Write(ctx, t.drafts...); err != nil {
			return err
		}
		r.mu.Lock()
		r.payloadsEnd = max(r.payloadsEnd, t.drafts[n-1].Sealed.Position)
		r.mu.Unlock()
	}
	for i, fact := range t.unencoded {
		if t.msgs[i], err = broker.FactMsg(fact); err != nil {
			return err
		}
	}
	return nil
}
