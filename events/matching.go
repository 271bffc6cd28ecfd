package events

import (
	"time"

	"github.com/google/uuid"
)

// Matching holds what decided, beside its type and payload, which webhooks got an event.
type Matching struct {
	// Channels are the event's.
	Channels []string `json:"channels,omitempty"`
	// NotMatched is on one fact of an event alone: its first request, or else event.unmatched.
	NotMatched []NotMatched `json:"notMatched,omitempty"`
}

// NewMatching returns nil for one that would be empty.
func NewMatching(channels []string, notMatched []NotMatched) *Matching {
	if len(channels) == 0 && len(notMatched) == 0 {
		return nil
	}
	return &Matching{channels, notMatched}
}

// MaxNotMatched bounds [Matching.NotMatched]. Filters that could not be evaluated come first.
const MaxNotMatched = 100

// NotMatched names a webhook that wanted an event's type and channels, and whose filter did not pass it.
type NotMatched struct {
	WebhookID uuid.UUID `json:"webhookId"`
	Reason    string    `json:"reason"`
}

// Replay says which earlier event a request sends.
type Replay struct {
	// EventDate is when the event was accepted.
	EventDate time.Time `json:"eventDate"`
	// EventSequence is the position of its first fact, which orders the events of one microsecond. It is 0 if that is not known.
	EventSequence uint64 `json:"eventSequence"`
}

// IsTest reports whether f is the request of a test, whose event nobody published.
func (f Fact) IsTest() bool {
	request, ok := f.Data.(*DeliveryRequested)
	return ok && f.Actor != "" && request.Replay == nil
}
