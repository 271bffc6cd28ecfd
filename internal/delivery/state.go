package delivery

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// maxAnswered is more than one log has manual attempts between two checkpoints, short of abuse.
const maxAnswered = 32

// State is all that must be known of a log to go on with it. The zero State is that of a new log.
type State struct {
	// Attempts counts all attempts, and Automatic those that the policy limits.
	Attempts  int `json:"attempts,omitzero"`
	Automatic int `json:"automatic,omitzero"`
	// First is when the first automatic attempt began, and Due when the next may.
	First time.Time `json:"first,omitzero"`
	Due   time.Time `json:"due,omitzero"`
	// Clamped means that the next attempt is the last, whatever the schedule has left.
	Clamped bool `json:"clamped,omitzero"`
	// Last is set between an attempt that none follows and the log's end.
	Last Last `json:"last,omitzero"`
	// Ended means that no automatic attempt may follow, and that the record says so.
	Ended bool `json:"ended,omitzero"`
	// Answered holds the latest manual retries that have been made.
	Answered []uuid.UUID `json:"answered,omitempty"`
}

// Last is the outcome of a log's last automatic attempt.
type Last struct {
	Action       policy.Action `json:"action"`
	StatusCode   int           `json:"statusCode,omitzero"`
	ReasonPhrase string        `json:"reasonPhrase,omitzero"`
}

// Apply returns the state after a fact of the log. Facts may come twice, and in any order.
func (s State) Apply(fact events.Fact) State {
	switch data := fact.Data.(type) {
	case *events.DeliveryAttempted:
		return s.Merge(after(data))
	case *events.DeliveryFinished:
		return s.Merge(State{Ended: true})
	}
	return s
}

func after(data *events.DeliveryAttempted) State {
	attempt := data.Attempt
	s := State{Attempts: attempt.Number}
	if attempt.Trigger == events.Manual {
		s.Ended, s.Answered = attempt.IsSuccessful, []uuid.UUID{data.RequestID}
		return s
	}
	s.Automatic, s.Due, s.Clamped = data.AutomaticAttempts, data.NextAttemptDate, data.Clamped
	if s.Automatic == 1 {
		s.First = attempt.CreatedDate
	}
	if s.Due.IsZero() {
		s.Last = Last{Action: data.Action, StatusCode: StatusCode(attempt), ReasonPhrase: Phrase(data)}
	}
	return s
}

// Merge joins two snapshots of one log's state. A state only grows, so it does not matter which is older.
func (s State) Merge(other State) State {
	answered := s.Answered
	for _, id := range other.Answered {
		if !slices.Contains(answered, id) {
			answered = append(slices.Clip(answered[max(0, len(answered)+1-maxAnswered):]), id)
		}
	}
	if other.isAhead(s) {
		s, other = other, s
	}
	s.Attempts, s.Ended, s.Answered = max(s.Attempts, other.Attempts), s.Ended || other.Ended, answered
	if s.First.IsZero() {
		s.First = other.First
	}
	if s.Ended {
		s.Last = Last{}
	}
	return s
}

// isAhead also decides between two attempts of one count, which two owners that overlap can make.
func (s State) isAhead(other State) bool {
	switch {
	case s.Automatic != other.Automatic:
		return s.Automatic > other.Automatic
	case s.Due.IsZero() != other.Due.IsZero():
		return s.Due.IsZero()
	}
	return s.Due.After(other.Due)
}

func (s State) history() policy.History {
	return policy.History{Attempts: s.Automatic, FirstAttempt: s.First, Last: s.Clamped}
}

// StatusCode is 0 where no response came.
func StatusCode(a events.Attempt) int {
	if a.StatusCode == nil {
		return 0
	}
	return *a.StatusCode
}
