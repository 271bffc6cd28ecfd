package events

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"
)

// History is what is known of one log. Applying a fact twice, or facts in
// another order, gives the same History: a crash can repeat facts, and the
// retention job stores old ones again behind newer ones.
type History struct {
	ID     uuid.UUID
	Scheme string
	// Request is nil until the delivery.requested fact is applied. Until then
	// there is no log to show.
	Request *Request
	// Attempts are in the order in which they began.
	Attempts []Attempt
	// Due is the latest time that an attempt named for the next.
	Due time.Time
	// Ending is empty while the log is in progress.
	Ending      Status
	Discarded   bool
	CreatedDate time.Time
	UpdatedDate time.Time
}

// endings are in rising precedence. A log gets two through a manual retry, or
// through a repeat after a crash.
var endings = []Status{"", Cancelled, Skipped, Exhausted, Failed, Delivered}

// LogID returns the log that f belongs to, if it belongs to one.
func (f Fact) LogID() (uuid.UUID, bool) {
	switch f.Data.(type) {
	case *DeliveryRequested, *DeliveryAttempted, *DeliveryFinished, *DeliveryRetryRequested:
		id, err := uuid.Parse(f.Subject)
		return id, err == nil
	default:
		return uuid.Nil, false
	}
}

// Apply adds a fact of h's log. It ignores facts that belong to no log.
func (h *History) Apply(f Fact) {
	id, ok := f.LogID()
	if !ok {
		return
	}
	h.ID, h.Scheme = id, f.Scheme
	if f.Time.After(h.UpdatedDate) {
		h.UpdatedDate = f.Time
	}
	switch data := f.Data.(type) {
	case *DeliveryRequested:
		if h.Request == nil {
			if h.Request, h.CreatedDate = &data.Request, f.Time; data.Replay != nil {
				h.CreatedDate = data.Replay.EventDate
			}
		}
	case *DeliveryAttempted:
		h.addAttempt(data)
	case *DeliveryFinished:
		h.end(data.Status)
		h.Discarded = h.Discarded || data.Discarded
	}
}

func (h *History) addAttempt(data *DeliveryAttempted) {
	at, known := slices.BinarySearchFunc(h.Attempts, data.Attempt, func(a, b Attempt) int {
		return cmp.Or(a.CreatedDate.Compare(b.CreatedDate), bytes.Compare(a.ID[:], b.ID[:]))
	})
	if known {
		return
	}
	h.Attempts = slices.Insert(h.Attempts, at, data.Attempt)
	// Numbers follow position, so they rise even where a crash made the dispatcher reuse one.
	for i := at; i < len(h.Attempts); i++ {
		h.Attempts[i].Number = i + 1
	}
	if data.NextAttemptDate.After(h.Due) {
		h.Due = data.NextAttemptDate
	}
	if data.Attempt.IsSuccessful {
		h.end(Delivered)
	}
}

func (h *History) end(status Status) {
	if slices.Index(endings, status) > slices.Index(endings, h.Ending) {
		h.Ending = status
	}
}

// Status returns where the log stands.
func (h *History) Status() Status {
	switch {
	case h.Ending != "":
		return h.Ending
	case h.Due.IsZero():
		return Pending
	default:
		return Retrying
	}
}

// Log returns the log, or false if its delivery.requested fact is missing.
func (h *History) Log() (Log, bool) {
	if h.Request == nil {
		return Log{}, false
	}
	status := h.Status()
	log := Log{
		ID: h.ID, SchemeID: h.Scheme,
		EventID: h.Request.EventID, EventType: h.Request.EventType, Data: h.Request.Payload,
		WebhookID: h.Request.Webhook.ID, Webhook: h.Request.Webhook, PolicyRevision: h.Request.PolicyRevision,
		IsLastAttemptSuccessful: len(h.Attempts) > 0 && h.Attempts[len(h.Attempts)-1].IsSuccessful,
		InProgress:              status.InProgress(), Status: status, Discarded: h.Discarded,
		WebhookAttempts: append([]Attempt{}, h.Attempts...),
		CreatedDate:     h.CreatedDate, UpdatedDate: h.UpdatedDate,
		ErasedDate: h.Request.ErasedDate, SubjectHash: h.Request.SubjectHash, Sealed: h.Request.Sealed,
		Transformed: h.Request.Transformed, TransformError: h.Request.TransformError,
	}
	if status == Retrying {
		log.NextAttemptDate = new(h.Due)
	}
	return log, true
}

// Fold returns the log that one log's facts describe, or false if its
// delivery.requested fact is not among them.
func Fold(facts []Fact) (Log, bool) {
	var h History
	for _, f := range facts {
		h.Apply(f)
	}
	return h.Log()
}
