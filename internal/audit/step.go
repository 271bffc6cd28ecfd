package audit

import (
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

type stepKind uint8

const (
	requested stepKind = iota
	retryRequested
	automatic
	manual
	finished
)

// step is what the rules need of a log's fact. Its fields are exported for gob.
type step struct {
	Kind       stepKind
	Log, ID    uuid.UUID
	File, Line int
	// Began is an attempt's start, and otherwise the same as At, the fact's time.
	Began, At time.Time

	// Revision is a request's, and so is TransformFailed.
	Revision        string
	TransformFailed bool

	// Count is an attempt's count of automatic attempts, or an ending's of all.
	Count      int
	Run        string
	Outcome    policy.Outcome
	Action     policy.Action
	Successful bool
	Due        time.Time
	Clamped    bool
	Answers    uuid.UUID
	// Polled is set for an attempt that its receiver timed, by fetching the message.
	Polled bool

	Status    events.Status
	Discarded bool
}

// stepOf returns false for a fact that belongs to no log.
func stepOf(f events.Fact) (step, bool) {
	logID, ok := f.LogID()
	s := step{Log: logID, ID: f.ID, Began: f.Time, At: f.Time}
	switch data := f.Data.(type) {
	case *events.DeliveryRequested:
		s.Kind, s.Revision, s.TransformFailed = requested, data.PolicyRevision, data.TransformError != ""
	case *events.DeliveryRetryRequested:
		s.Kind = retryRequested
	case *events.DeliveryFinished:
		s.Kind, s.Count, s.Status, s.Discarded = finished, data.Attempts, data.Status, data.Discarded
	case *events.DeliveryAttempted:
		attempt := data.Attempt
		if s.Kind = automatic; attempt.Trigger == events.Manual {
			s.Kind = manual
		}
		s.Began, s.Successful, s.Outcome.RetryAfter = attempt.CreatedDate, attempt.IsSuccessful, data.RetryAfter
		s.Count, s.Run, s.Action, s.Answers = data.AutomaticAttempts, data.Run, data.Action, data.RequestID
		s.Due, s.Clamped, s.Polled = data.NextAttemptDate, data.Clamped, attempt.URL == events.PollURL
		switch {
		case attempt.StatusCode != nil:
			s.Outcome.StatusCode = *attempt.StatusCode
		case attempt.FailureReason != nil:
			s.Outcome.Failure = *attempt.FailureReason
		default:
			s.Outcome.Acknowledged = contract.DestinationOf(attempt.URL) != contract.HTTP
		}
	}
	return s, ok
}
