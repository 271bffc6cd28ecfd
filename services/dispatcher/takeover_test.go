package dispatcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
)

func TestARequestThatTimesOutLateKeepsItsPlaceInTheOrder(t *testing.T) {
	r := newRig(t)
	_, err := r.Registry.UpdateWebhook(t.Context(), registry.AdminActor, r.hook.SchemeID, r.hook.ID, func(d *registry.Draft) error {
		d.Ordered = true
		return nil
	})
	require.NoError(t, err)
	first, second := r.newLog(), r.newLog()
	r.record(first, second)
	shared, err := r.Broker.Log.CreateOrUpdateConsumer(t.Context(), sharedConfig())
	require.NoError(t, err)
	taken, err := shared.Next()
	require.NoError(t, err)
	require.NoError(t, taken.NakWithDelay(sharedAckWait+2*time.Second))

	r.start()
	r.awaitIdle()
	require.Eventually(t, func() bool { return len(r.story(first))+len(r.story(second)) == 4 }, patient, often)
	var order []string
	for _, fact := range brokertest.Facts(t, r.Broker) {
		if _, ok := fact.Data.(*events.DeliveryAttempted); ok {
			order = append(order, fact.Subject)
		}
	}
	require.Equal(t, []string{first.Subject, second.Subject}, order)
}
