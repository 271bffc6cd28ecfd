package dispatcher

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

func TestSharesAreEvenAndLeaveNoPartitionOver(t *testing.T) {
	var copies []string
	for n := range 2 * workqueue.Partitions {
		copies = append(copies, strconv.Itoa(n))
		shares, total := []int{}, 0
		for _, id := range copies {
			shares, total = append(shares, share(copies, id)), total+share(copies, id)
		}
		require.Equal(t, workqueue.Partitions, total, shares)
		require.LessOrEqual(t, slices.Max(shares)-slices.Min(shares), 1, shares)
	}
}

func TestARequestIsPassedOverByItsWebhookWhateverItsPayloadSays(t *testing.T) {
	for range 100 {
		request := events.Request{Webhook: events.WebhookRef{ID: events.NewID()}, Payload: `{"webhook":{"id":"` + events.NewID().String() + `"}}`}
		fact := events.NewLog("acme", request)
		for _, fact := range []events.Fact{fact, events.New("acme", fact.Subject, &events.DeliveryRetryRequested{Request: request})} {
			msg, err := broker.FactMsg(fact)
			require.NoError(t, err)
			for number := range workqueue.Partitions {
				var owned [workqueue.Partitions]*partition
				owned[number] = &partition{}
				own := number == workqueue.PartitionOf(registry.WebhookKey{Scheme: "acme", ID: request.Webhook.ID})
				require.Equal(t, own, mayConcern(&owned, broker.Message{Subject: msg.Subject, Data: msg.Data}))
			}
		}
	}
}
