package broker

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
)

const hintSubject = "hookline.hint"

// Hint tells the dispatcher whom a stretch of new requests is for, before it
// has read that far. It is not stored: a lost one costs speed, never a delivery.
type Hint struct {
	// First is the stretch's first position in the record.
	First uint64 `json:"first"`
	// Last is its last.
	Last uint64 `json:"last"`
	// Scheme is empty if the requests are for several.
	Scheme string `json:"scheme"`
	// Webhook is uuid.Nil if they are for several.
	Webhook uuid.UUID `json:"webhook"`
}

// SendHint does not wait, and does not say if it failed.
func (b *Broker) SendHint(h Hint) {
	if data, err := json.Marshal(h); err == nil {
		_ = b.Conn.Publish(hintSubject, data)
	}
}

// OnHint calls receive with each hint, in order, until stop is called.
func (b *Broker) OnHint(receive func(Hint)) (stop func(), err error) {
	subscription, err := b.Conn.Subscribe(hintSubject, func(m *nats.Msg) {
		var h Hint
		if json.Unmarshal(m.Data, &h) == nil {
			receive(h)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to hints: %w", err)
	}
	return func() { _ = subscription.Unsubscribe() }, nil
}
