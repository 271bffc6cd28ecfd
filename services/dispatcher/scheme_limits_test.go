package dispatcher

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/workqueue"
)

func (r *rig) changeScheme(status events.SchemeStatus, limits events.SchemeLimits) {
	_, err := r.Registry.UpdateScheme(r.t.Context(), "", events.DefaultScheme, func(d *registry.SchemeDraft) { d.Status, d.Limits = status, limits })
	require.NoError(r.t, err)
}

// fanOut records so many logs for each of so many new webhooks.
func (r *rig) fanOut(webhooks, each int) (logs []events.Fact) {
	for range webhooks {
		hook := r.another(func(*registry.Draft) {})
		for range each {
			logs = append(logs, logOf(hook, "1"))
		}
	}
	r.record(logs...)
	return logs
}

func (r *rig) requireDeliveredAtOnce(logs []events.Fact) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return int(r.requests.Load()) >= len(logs) }, patient, often)
	r.awaitIdle()
	stories := r.stories()
	for _, log := range logs {
		require.Equal(r.t, []string{"1", "delivered"}, stories[log.Subject])
	}
}

func TestASuspendedSchemesDeliveriesWaitAndAreReported(t *testing.T) {
	r := newRig(t)
	limits := events.SchemeLimits{Backlog: new(100)}
	r.changeScheme(events.SchemeSuspended, limits)
	var tally limit.Tally
	_, err := limit.Listen(r.Broker, tally.Note)
	require.NoError(t, err)
	awaitBacklog := func(want int) {
		require.Eventually(t, func() bool {
			backlog := tally.Of(events.DefaultScheme, 0)
			return backlog.Complete && backlog.Waiting == want
		}, patient, often)
	}
	r.start()
	logs := r.fanOut(3, 2)
	r.awaitQueued(len(logs))
	awaitBacklog(len(logs))
	require.Zero(t, r.arrived.Load())

	r.changeScheme(events.SchemeActive, limits)
	r.requireDeliveredAtOnce(logs)
	awaitBacklog(0)
}

func TestASchemesConcurrencyHoldsOverItsWebhooksAndNotItsNeighbour(t *testing.T) {
	r := newRig(t)
	r.changeScheme("", events.SchemeLimits{MaxConcurrency: new(3)})
	_, err := r.Registry.CreateScheme(t.Context(), "", "other", "")
	require.NoError(t, err)
	neighbour, err := r.Registry.CreateWebhook(t.Context(), "", "other", uuid.Nil, r.hook.Draft())
	require.NoError(t, err)
	awaitArrived := func(want int32) {
		t.Helper()
		require.Eventually(t, func() bool { return r.arrived.Load() >= want }, patient, often)
		require.Equal(t, want, r.arrived.Load())
	}
	r.gate.Lock()
	answer := sync.OnceFunc(r.gate.Unlock)
	defer answer()
	r.start()
	logs := r.fanOut(5, 4)
	require.Eventually(t, func() bool {
		queue, err := r.Broker.Retry.State(t.Context())
		return err == nil && int(queue.Msgs) >= len(logs)-3
	}, patient, often, "the rest do not stay in memory")
	awaitArrived(3)

	logs = append(logs, logOf(neighbour, "1"))
	r.record(logs[len(logs)-1])
	awaitArrived(4)
	r.changeScheme("", events.SchemeLimits{MaxConcurrency: new(5)})
	awaitArrived(6)
	answer()
	r.requireDeliveredAtOnce(logs)
}

func TestASchemesRateHoldsUpNoEndingAndYieldsToAChange(t *testing.T) {
	r := newRig(t)
	r.changeScheme("", events.SchemeLimits{DeliveriesPerSecond: new(1.0 / 3600)})
	r.start()
	logs := r.fanOut(2, 2)
	r.awaitQueued(len(logs) - 1)
	ended := r.newLog()
	r.record(ended)
	r.awaitQueued(len(logs))
	r.setStatus(events.Disabled)
	r.awaitQueued(len(logs) - 1)
	require.Equal(t, []string{"skipped"}, r.story(ended))
	require.EqualValues(t, 1, r.arrived.Load())

	r.changeScheme("", events.SchemeLimits{})
	r.requireDeliveredAtOnce(logs)
}

func TestTwoCopiesShareASchemesLimits(t *testing.T) {
	r := newRig(t)
	nats, draft := brokertest.Server(t, server.Options{}), r.hook.Draft()
	var tally limit.Tally
	var shared atomic.Bool
	for i := range 2 {
		r.Broker, r.Metrics = brokertest.Connect(t, nats), metrics.New()
		if r.Registry = registrytest.New(t, r.Broker); i == 0 {
			r.changeScheme("", events.SchemeLimits{MaxConcurrency: new(1)})
		}
		r.start()
	}
	_, err := limit.Listen(r.Broker, func(report limit.Backlogs) {
		if tally.Note(report); report.Partitions != 1<<workqueue.Partitions-1 {
			shared.Store(true)
		}
	})
	require.NoError(t, err)
	require.Eventually(t, func() bool { return shared.Load() && tally.Of("", 0).Complete }, patient, often)

	var reported sync.Map
	_, err = limit.Listen(r.Broker, func(report limit.Sending) { reported.Store(report.From, report.InFlight[events.DefaultScheme]) })
	require.NoError(t, err)
	awaitInFlight := func(each int) {
		t.Helper()
		require.Eventually(t, func() bool {
			copies := 0
			for _, inFlight := range reported.Range {
				if inFlight == each {
					copies++
				}
			}
			return copies == 2 && int(r.arrived.Load()) == 2*each
		}, patient, often)
	}
	r.gate.Lock()
	answer := sync.OnceFunc(r.gate.Unlock)
	defer answer()
	r.hook = registrytest.Webhook(t, r.Registry, draft)
	logs := r.fanOut(24, 3)
	awaitInFlight(1) // Neither waits for the other's slot.
	r.changeScheme("", events.SchemeLimits{MaxConcurrency: new(6)})
	awaitInFlight(3)
	answer()
	r.requireDeliveredAtOnce(logs)

	r.changeScheme("", events.SchemeLimits{DeliveriesPerSecond: new(30.0)})
	began := time.Now()
	logs = append(logs, r.fanOut(20, 3)...)
	require.Eventually(t, func() bool { return int(r.requests.Load()) >= len(logs) }, patient, often)
	require.Greater(t, time.Since(began), 1500*time.Millisecond, "60 requests at 30 a second")
	r.requireDeliveredAtOnce(logs)
}

func TestAnOperatorsWebhookHearsOfASchemeAndEndsLikeAnyOther(t *testing.T) {
	r := newRig(t)
	r.status.Store(http.StatusInternalServerError)
	draft := r.hook.Draft()
	draft.EventTypes, draft.Status = []string{events.EventDeliveryExhausted}, events.Paused
	operator, err := r.Registry.CreateWebhook(t.Context(), "", events.ServerScope, r.hook.ID, draft)
	require.NoError(t, err)
	r.start()
	log := r.newLog()
	r.record(log)
	require.Eventually(t, func() bool { return slices.Contains(r.story(log), "exhausted") }, patient, often)
	r.awaitQueued(1)

	var told []events.Fact
	for _, fact := range brokertest.Facts(t, r.Broker) {
		if requested, ok := fact.Data.(*events.DeliveryRequested); ok && fact.Scheme == events.ServerScope {
			require.Contains(t, requested.Payload, `"schemeId":"default"`)
			told = append(told, fact)
		}
	}
	require.Len(t, told, 1)
	require.NoError(t, r.Registry.DeleteWebhook(t.Context(), "", events.ServerScope, operator.ID))
	r.awaitIdle()
	require.Equal(t, []string{"cancelled"}, r.story(told[0]))
}
