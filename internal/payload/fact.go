package payload

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
)

// parts points at the content of one fact. Those that it does not have are nil.
type parts struct {
	*events.Privacy
	eventID         string
	payload, reason *string
	// body is a transformation's result. Like reason, it stays in the fact when that is sealed.
	body     *string
	matching *events.Matching
	answer   *events.Attempt
}

// partsOf returns false for a fact without content.
func partsOf(f events.Fact) (_ parts, ok bool) {
	switch data := f.Data.(type) {
	case *events.DeliveryRequested:
		p := partsOfRequest(&data.Request)
		if p.matching = data.Matching; data.Transformed {
			p.payload = &data.EventPayload
		}
		return p, true
	case *events.DeliveryRetryRequested:
		return partsOfRequest(&data.Request), true
	case *events.DeliveryAttempted:
		return parts{Privacy: &data.Privacy, eventID: data.EventID, answer: &data.Attempt}, true
	case *events.EventUnmatched:
		return parts{Privacy: &data.Privacy, eventID: f.Subject, payload: &data.Payload, reason: &data.Reason, matching: data.Matching}, true
	case *events.EventRejected:
		return parts{Privacy: &data.Privacy, eventID: f.Subject, payload: &data.Excerpt, reason: &data.Reason}, true
	}
	return parts{}, false
}

func partsOfRequest(r *events.Request) parts {
	if r.Transformed {
		return parts{Privacy: &r.Privacy, eventID: r.EventID, body: &r.Payload}
	}
	return parts{Privacy: &r.Privacy, eventID: r.EventID, payload: &r.Payload}
}

func (p parts) rewrite(payload string, text func(string) string, answer func(*events.Attempt)) {
	if p.payload != nil {
		*p.payload = payload
	}
	if p.body != nil {
		*p.body = text(*p.body)
	}
	if p.reason != nil {
		*p.reason = text(*p.reason)
	}
	if p.matching != nil {
		p.matching.NotMatched = MapReasons(p.matching.NotMatched, text)
	}
	if p.answer != nil {
		answer(p.answer)
	}
}

// SealFact puts a reference in place of a new fact's payload, and encrypts its other content.
func (c *Content) SealFact(f events.Fact, sealed *events.Sealed) {
	if p, ok := partsOf(f); ok {
		p.Sealed = sealed
		p.rewrite("", c.SealText, c.SealAnswer)
	}
}

// BlankFact removes a fact's content.
func BlankFact(f events.Fact) {
	if p, ok := partsOf(f); ok {
		p.rewrite("", Blank, BlankAnswer)
	}
}

// ErasedDate returns nil for an event that this process does not know to be erased.
func (s *Store) ErasedDate(e Event) *time.Time {
	return s.registry.ErasedDate(e.Scheme, e.ID, e.SubjectHash, e.Accepted)
}

// Accepted returns when a log's event was, which [events.DeriveID] has put in its id.
func Accepted(log uuid.UUID) time.Time {
	stamp := int64(binary.BigEndian.Uint64(log[:])) //nolint:gosec // The top bit is set in the year 6429.
	return time.UnixMicro(stamp>>16*1000 + (stamp&0xfff*1000+4095)/4096).UTC()
}

// Mark sets the ErasedDate of a fact whose event is erased, and reports whether it is. It leaves the content.
func (s *Store) Mark(f events.Fact) bool {
	p, ok := partsOf(f)
	if ok && p.ErasedDate == nil && s.registry.HasErasures() {
		event := Event{Scheme: f.Scheme, ID: p.eventID, SubjectHash: p.SubjectHash, Accepted: f.Time}
		if log, ofLog := f.LogID(); ofLog {
			event.Accepted = Accepted(log)
		}
		p.ErasedDate = s.ErasedDate(event)
	}
	return ok && p.ErasedDate != nil
}

// Reveal makes a stored fact what the API shows: blank if it is erased, and filled in if it is sealed. It reports whether it is either.
func (s *Store) Reveal(ctx context.Context, f events.Fact) (changed bool, err error) {
	if finished, ok := f.Data.(*events.DeliveryFinished); ok {
		return s.revealEnd(ctx, f, finished)
	}
	p, ok := partsOf(f)
	if !ok {
		return false, nil
	}
	if err := s.registry.SyncErasures(ctx); err != nil {
		return false, err
	}
	if s.Mark(f) {
		BlankFact(f)
		return true, nil
	}
	if p.Sealed == nil {
		return false, nil
	}
	content, err := s.Read(ctx, Ref{f.Scheme, *p.Sealed})
	p.rewrite(content.Text(), content.OpenText, content.OpenAnswer)
	return true, err
}

// revealEnd takes a receiver's own reason phrase out of an erased log's end. Only that of an inline event without a subject has one.
func (s *Store) revealEnd(ctx context.Context, f events.Fact, end *events.DeliveryFinished) (changed bool, err error) {
	standard := delivery.StandardPhrase(end.LastStatusCode, end.LastReasonPhrase)
	if end.LastReasonPhrase == standard {
		return false, nil
	}
	if err := s.registry.SyncErasures(ctx); err != nil {
		return false, err
	}
	log, _ := f.LogID()
	if changed = s.ErasedDate(Event{Scheme: f.Scheme, ID: end.EventID, Accepted: Accepted(log)}) != nil; changed {
		end.LastReasonPhrase = standard
	}
	return changed, nil
}
