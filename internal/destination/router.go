package destination

import (
	"context"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// Router hands each message to the destination of its webhook's kind.
type Router map[events.WebhookKind]Destination

// Deliver implements [Destination].
func (r Router) Deliver(ctx context.Context, m Message) Outcome {
	if to := r[m.Webhook.Kind()]; to != nil {
		return to.Deliver(ctx, m)
	}
	return Failed(policy.FailureConnection, "this server does not send to that kind of URL")
}
