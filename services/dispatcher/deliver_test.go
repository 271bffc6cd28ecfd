package dispatcher

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

func TestAManualSuccessIsRememberedForAsLongAsTheRetrySleeps(t *testing.T) {
	r := newRig(t, time.Hour)
	log := r.newLog()
	r.putInLane(r.retryLane(), log, progress{Attempts: 1, Automatic: 1, Due: events.Now().Add(time.Hour)})
	r.start()
	r.awaitAsleep(r.retryLane())

	for i, status := range []events.Status{events.Retrying, events.Delivered} {
		r.record(events.New(log.Scheme, log.Subject, &events.DeliveryRetryRequested{Request: r.hook.Request("event", "a", "1"), Attempts: 1 + i, Status: status}))
		require.Eventually(t, func() bool { return int(r.requests.Load()) > i && r.sharedIsIdle() }, patient, often)
		entry, err := r.Broker.Progress.GetLastMsgForSubject(t.Context(), broker.ProgressPrefix+log.Subject)
		require.NoError(t, err)
		require.Equal(t, openTTL, entry.Header.Get(jetstream.MsgTTLHeader), "after a retry of a log that was %s", status)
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
	r.putInLane(queueLane, log, progress{})
	require.NoError(t, r.Registry.DeleteScheme(t.Context(), registry.AdminActor, "acme"))
	create()

	r.start()
	r.awaitIdle()
	require.Empty(t, r.story(log))
}
