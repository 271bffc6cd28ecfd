package dispatcher

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

func TestAManualSuccessIsRememberedForAsLongAsTheRetrySleeps(t *testing.T) {
	r := newRig(t, time.Hour)
	log := r.newLog()
	r.record(log, r.attempted(log, 1, 500, events.Now().Add(time.Hour)))
	r.start()
	r.awaitAsleep()

	for i, status := range []events.Status{events.Retrying, events.Delivered} {
		r.record(r.retryOf(log, 1+i, status))
		r.awaitQueued(1)
		require.EqualValues(t, 1+i, r.requests.Load())
		entry, err := r.Broker.Progress.GetLastMsgForSubject(t.Context(), broker.ProgressPrefix+log.Subject)
		require.NoError(t, err)
		require.Equal(t, "9600h", entry.Header.Get("Nats-TTL"), "after a retry of a log that was %s", status)
	}
}

func TestADeletedSchemesDeliveriesLeaveNothingToALaterOneWithItsID(t *testing.T) {
	r := newRig(t, time.Hour)
	create := func() {
		_, err := r.Registry.CreateScheme(t.Context(), registry.AdminActor, "acme", "")
		require.NoError(t, err)
	}
	create()
	var err error
	r.hook, err = r.Registry.CreateWebhook(t.Context(), registry.AdminActor, "acme", events.NewID(), r.hook.Draft())
	require.NoError(t, err)
	log := r.newLog()
	r.record(log)
	require.NoError(t, r.Registry.DeleteScheme(t.Context(), registry.AdminActor, "acme"))
	create()

	r.start()
	r.awaitIdle()
	require.Empty(t, r.story(log))
}

func TestABacklogHoldsFewLargePayloadsInMemoryAndStillSendsThemAll(t *testing.T) {
	r := newRig(t)
	const count, size = registry.DefaultMaxConcurrency, 320 << 10 // Only their bytes can hold some back.
	for range count {
		r.record(logOf(r.hook, strings.Repeat("1", size)))
	}
	r.gate.Lock()
	open := sync.OnceFunc(r.gate.Unlock)
	defer open()
	r.start()
	require.Eventually(t, func() bool { return r.arrived.Load() >= webhookBytes/size/2 }, patient, often)
	require.Never(t, func() bool { return r.arrived.Load() > webhookBytes/size+1 }, time.Second, often)
	open()
	r.awaitIdle()
	require.EqualValues(t, count, r.requests.Load())
}

func TestBacklogsHaveNoConsumers(t *testing.T) {
	r := newRig(t)
	r.start()
	r.awaitIdle()
	var hooks []*registry.Webhook
	var logs []events.Fact
	for range 100 {
		hooks = append(hooks, r.another(func(d *registry.Draft) { d.Status, d.Ordered = events.Paused, true }))
		logs = append(logs, logOf(hooks[len(hooks)-1], "1"), logOf(hooks[len(hooks)-1], "2"))
	}
	r.record(logs...)
	r.awaitQueued(len(logs))
	require.Empty(t, r.timers())
	for _, r.hook = range hooks {
		r.setStatus(events.Active)
	}
	r.awaitIdle()
	require.EqualValues(t, len(logs), r.requests.Load())
}

func TestAHealthyOrderedWebhookNeedsNoWorkQueue(t *testing.T) {
	r := newRig(t)
	r.change(func(d *registry.Draft) { d.Ordered = true })
	r.start()
	r.awaitIdle()
	r.record(r.newLog())
	r.awaitIdle()
	state, err := r.Broker.Retry.State(t.Context())
	require.NoError(t, err)
	require.Equal(t, []uint64{1, 0}, []uint64{uint64(r.requests.Load()), state.LastSeq})
}
