// Package destination is what the dispatcher knows of sending. Each protocol has a package below this one.
package destination

import (
	"context"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// Destination makes attempts. It is safe for concurrent use.
type Destination interface {
	// Deliver signs and sends a message once, within its policy's timeouts. Every failure is an outcome.
	Deliver(ctx context.Context, m Message) Outcome
}

// Message is one attempt at a delivery.
type Message struct {
	*delivery.Delivery
	// Attempt has its id, number and start.
	Attempt events.Attempt
	// Webhook is as it stands now, and Policy as it stood when the log began.
	Webhook *registry.Webhook
	Policy  *policy.Policy
}

// Outcome is what came of an attempt. Its texts are UTF-8, bounded, and free of the webhook's secrets.
type Outcome struct {
	policy.Outcome
	// ReasonPhrase is the receiver's own, or says what went wrong.
	ReasonPhrase string
	// Location is where a redirect pointed.
	Location string
	Response string
	// Unanswered is set when a deadline passed without an answer.
	Unanswered bool
}
