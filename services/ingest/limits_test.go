package ingest_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

// oneAnHour lets no second event through while a test runs.
const oneAnHour = 1.0 / 3600

func (r *rig) limit(scheme string, limits events.SchemeLimits) {
	_, err := r.registry.UpdateScheme(r.Context(), "", scheme, func(d *registry.SchemeDraft) { d.Limits = limits })
	require.NoError(r, err)
}

func (r *rig) setStatus(status events.SchemeStatus) {
	_, err := r.registry.UpdateScheme(r.Context(), "", "default", func(d *registry.SchemeDraft) { d.Status = status })
	require.NoError(r, err)
}

// awaitHeld waits until a checkpoint shows so many events waiting, all of them for a limit. It calls meanwhile at each look.
func (r *rig) awaitHeld(count int, meanwhile func()) {
	r.Helper()
	require.Eventually(r, func() bool {
		meanwhile()
		note, err := broker.Load[broker.IngestBacklog](r.Context(), r.broker, broker.IngestCheckpoint)
		return err == nil && int(note.Value.Held) == count && note.Value.Waiting == note.Value.Held
	}, patience, 20*time.Millisecond)
}

func (r *rig) requireInOrder(count int) {
	requests := r.requests()
	require.Len(r, requests, count)
	for n, f := range requests {
		require.Equal(r, strconv.Itoa(n), strings.TrimSpace(request(f).Payload))
	}
}

func TestAnEventIsRejectedOnlyIfItWasPublishedDuringASuspension(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.publish("default.a", "0")
	r.setStatus(events.SchemeSuspended)
	rest := publish.Publisher{Broker: r.broker, Registry: r.registry, Payloads: payloadtest.New(t, r.broker, r.registry), MaxPayload: maxPayload}
	_, err := rest.Publish(t.Context(), "default", []publish.Event{{Type: "a", Payload: []byte("1")}}) // It was admitted a moment before.
	require.NoError(t, err)
	r.publish("default.a", `"refused"`)
	r.setStatus(events.SchemeActive)
	r.publish("default.a", "2")
	r.setStatus(events.SchemeSuspended)

	facts := r.drain()
	require.Contains(t, facts[2].Data.(*events.EventRejected).Reason, `"default" was suspended`)
	r.requireInOrder(3)
}

func TestEventsOverTheRateWaitThroughARestartAndHoldUpNobody(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.scheme("calm", "")
	r.limit("default", events.SchemeLimits{EventsPerSecond: new(oneAnHour)})
	count := r.flood(func(int) string { return "default.a" })
	gate, err := limit.NewGate(r.broker, r.registry)
	require.NoError(t, err)

	for run := range 2 {
		stop := brokertest.Run(t, r.ingest.Run)
		r.publish("calm.a", "1")
		r.awaitRequests("calm", run+1)
		r.awaitHeld(count-1, func() {})
		require.Eventually(t, func() bool {
			refused, _ := gate.Admit(t.Context(), "default", 1).(*limit.RefusedError) //nolint:errorlint // It is not wrapped.
			return refused != nil && refused.RetryAfter > 24*time.Hour
		}, patience, 20*time.Millisecond, "REST waits behind what came over NATS")
		stop()
		r.requireInOrder(1)
	}
	r.limit("default", events.SchemeLimits{})
	r.drain()
	r.requireInOrder(count)
}

func TestEventsGoNoFasterThanTheRate(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.limit("default", events.SchemeLimits{EventsPerSecond: new(20.0)})
	brokertest.Run(t, r.ingest.Run)
	began := time.Now()
	for n := range 40 {
		r.publish("default.a", strconv.Itoa(n))
	}
	r.awaitRequests("default", 40)
	require.GreaterOrEqual(t, time.Since(began), time.Second)
	r.requireInOrder(40)
}

func TestMoreHeldSchemesThanReadersLeaveOneForTheRest(t *testing.T) {
	r := newRig(t)
	r.webhook()
	const schemes = 6
	for n := range schemes {
		id := "held" + strconv.Itoa(n)
		r.scheme(id, "")
		r.limit(id, events.SchemeLimits{Backlog: new(1)})
		r.publish(id+".a", "1")
	}
	r.limit("default", events.SchemeLimits{Backlog: new(1)})
	r.publish("default.a", "0")
	stop := brokertest.Run(t, r.ingest.Run)
	r.awaitHeld(schemes+1, func() {}) // No dispatcher has said that there is room.
	stop()

	brokertest.Run(t, r.ingest.Run) // They all read from the stream now.
	r.limit("default", events.SchemeLimits{})
	r.awaitRequests("default", 1)
	r.awaitHeld(schemes, func() {})
}

func TestEventsWaitForRoomInTheBacklog(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.limit("default", events.SchemeLimits{Backlog: new(5)})
	for n := range 12 {
		r.publish("default.a", strconv.Itoa(n))
	}
	brokertest.Run(t, r.ingest.Run)
	dispatcher := func(waiting int) func() {
		record, err := r.broker.Log.State(t.Context())
		require.NoError(t, err)
		return func() {
			new(limit.Sender[limit.Backlogs]).Send(r.broker, limit.Backlogs{
				Partitions: 1<<workqueue.Partitions - 1, Read: record.LastSeq, Revision: r.registry.Revision(), Waiting: map[string]int{"default": waiting},
			})
		}
	}
	r.awaitHeld(7, dispatcher(0))
	r.requireInOrder(5)
	r.awaitHeld(5, dispatcher(3))
	r.requireInOrder(7)
	r.awaitHeld(0, dispatcher(0))
	r.requireInOrder(12)
}
