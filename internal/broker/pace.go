package broker

import (
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
)

// PaceSubject carries [Pace] reports.
const PaceSubject = "hookline.pace"

// LoadPrefix begins the subjects of the reports by which schemes are held to their limits.
const LoadPrefix = "hookline.load."

// PollPrefix begins the subjects on which the API asks the dispatchers for polled messages, and hears of new ones.
const PollPrefix = "hookline.poll."

// Pace tells ingest how fast a dispatcher takes requests. It is not stored: a lost one costs speed, never a delivery.
type Pace struct {
	// From tells one dispatcher's reports from another's.
	From string `json:"from,omitempty"`
	// Read is the dispatcher's position in the record.
	Read uint64 `json:"read"`
	// Full names the schemes that have enough requests waiting in its memory.
	Full []string `json:"full,omitempty"`
	// Crowded means that all schemes together have.
	Crowded bool `json:"crowded,omitempty"`
}

// SendPace does not wait, and does not say if it failed.
func (b *Broker) SendPace(p Pace) {
	if data, err := json.Marshal(p); err == nil {
		_ = b.Conn.Publish(PaceSubject, data)
	}
}

// OnPace calls receive with each report, in order, until stop is called.
func (b *Broker) OnPace(receive func(Pace)) (stop func(), err error) {
	subscription, err := b.Conn.Subscribe(PaceSubject, func(m *nats.Msg) {
		var p Pace
		if json.Unmarshal(m.Data, &p) == nil {
			receive(p)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", PaceSubject, err)
	}
	return func() { _ = subscription.Unsubscribe() }, nil
}
