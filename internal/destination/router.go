package destination

import (
	"context"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

// Router hands each message to the destination of its webhook's kind.
type Router map[contract.Destination]Destination

// Deliver implements [Destination].
func (r Router) Deliver(ctx context.Context, m Message) Outcome {
	if to := r[contract.DestinationOf(m.Webhook.URL)]; to != nil {
		return to.Deliver(ctx, m)
	}
	return Failed(policy.FailureConnection, "this server does not send to that kind of URL")
}
