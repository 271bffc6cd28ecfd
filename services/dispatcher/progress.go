package dispatcher

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// progressHeader carries a log's progress into a lane. A backlog of a million
// then costs no entries in HOOKLINE_PROGRESS until its retries are made.
const progressHeader = "Hookline-Progress"

// progress is what the dispatcher must know of a log between attempts. The
// consumer's delivery count cannot tell it: crashes skip and rewind that count,
// and manual retries go round it.
type progress struct {
	// Attempts counts all attempts, and Automatic those that the policy limits.
	Attempts  int       `json:"attempts"`
	Automatic int       `json:"automatic"`
	First     time.Time `json:"first,omitzero"`
	Due       time.Time `json:"due,omitzero"`
	Clamped   bool      `json:"clamped,omitzero"`
	// Ended means that no automatic attempt may follow.
	Ended bool `json:"ended,omitzero"`
}

// merge joins two accounts of one log. Progress only grows, so their order does not matter.
func (p progress) merge(other progress) progress {
	if other.Automatic > p.Automatic || (other.Automatic == p.Automatic && other.Due.After(p.Due)) {
		p, other = other, p
	}
	p.Attempts, p.Ended = max(p.Attempts, other.Attempts), p.Ended || other.Ended
	if p.First.IsZero() {
		p.First = other.First
	}
	return p
}

// progressAfter returns what an attempt says of its log.
func progressAfter(a *events.DeliveryAttempted) progress {
	p := progress{Attempts: a.Attempt.Number}
	if a.Attempt.Trigger == events.Manual {
		p.Ended = a.Attempt.IsSuccessful
		return p
	}
	p.Automatic, p.Due, p.Clamped = a.AutomaticAttempts, a.NextAttemptDate, a.Clamped
	if p.Automatic == 1 {
		p.First = a.Attempt.CreatedDate
	}
	return p
}

func (p progress) history() policy.History {
	return policy.History{Attempts: p.Automatic, FirstAttempt: p.First, Last: p.Clamped}
}

func (p progress) encode() []byte {
	encoded, _ := json.Marshal(p) // Only a year past 9999 could fail, and policies are bounded.
	return encoded
}

func decodeProgress(encoded []byte) (p progress, err error) {
	if err := json.Unmarshal(encoded, &p); err != nil {
		return p, fmt.Errorf("read progress: %w", err)
	}
	return p, nil
}
