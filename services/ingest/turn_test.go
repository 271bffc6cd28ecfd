package ingest_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

func (r *rig) scheme(id, filter string) {
	_, err := r.registry.CreateScheme(r.Context(), "", id, "")
	require.NoError(r, err)
	_, err = r.registry.CreateWebhook(r.Context(), "", id, uuid.Nil, registry.Draft{URL: "https://shop.example", Policy: policy.Default(), Filter: filter})
	require.NoError(r, err)
}

// requests returns the default scheme's, in the record's order.
func (r *rig) requests() []events.Fact {
	return slices.DeleteFunc(brokertest.Facts(r, r.broker), func(f events.Fact) bool {
		return f.Scheme != events.DefaultScheme || f.Data.FactType() != events.TypeDeliveryRequested
	})
}

func (r *rig) awaitRequests(scheme string, count int) {
	require.Eventually(r, func() bool {
		subject := events.LogSubject(scheme, events.TypeDeliveryRequested)
		counts, err := r.broker.Log.Subjects(r.Context(), subject)
		return err == nil && int(counts[subject]) >= count
	}, patience, 10*time.Millisecond)
}

// holdAfterOneTurn runs ingest beside a dispatcher that reads nothing, until the default scheme has had a turn.
func (r *rig) holdAfterOneTurn() (stop func()) {
	release, stopIngest := r.ingest.Hold(broker.Pace{}), brokertest.Run(r, r.ingest.Run)
	r.awaitRequests("default", 1)
	return func() {
		stopIngest()
		release()
	}
}

// flood publishes numbered events of 2 KiB, more than an inbox buffers.
func (r *rig) flood(subject func(n int) string) (count int) {
	msgs := make([]*nats.Msg, 5000)
	for n := range msgs {
		msgs[n] = &nats.Msg{Subject: events.PublishPrefix + subject(n), Data: []byte(strconv.Itoa(n) + strings.Repeat(" ", 2048))}
	}
	_, err := r.broker.Events.Write(r.Context(), msgs...)
	require.NoError(r, err)
	return len(msgs)
}

func TestASchemeThatIsHeldBackHoldsUpNoOtherAndKeepsItsOrder(t *testing.T) {
	for name, subject := range map[string]func(int) string{
		"one spelling": func(int) string { return "default.a" },
		"several":      func(n int) string { return []string{"default.a", "Default.a", "DEFAULT.b.c"}[n%3] },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.webhook()
			r.scheme("calm", "")
			count := r.flood(subject)
			r.publish("calm.a", "1")
			stop := r.holdAfterOneTurn()
			r.awaitRequests("calm", 1)
			stop()
			done := len(r.requests())
			require.Less(t, done, count)
			waiting, err := broker.Load[broker.IngestBacklog](t.Context(), r.broker, broker.IngestCheckpoint)
			require.NoError(t, err)
			require.EqualValues(t, count-done, waiting.Value.Waiting)
			floor, _, err := r.broker.Position(t.Context(), broker.IngestPosition)
			require.NoError(t, err)
			require.EqualValues(t, done, floor, "retention may trim only what is fanned out")

			r.requireDistinct(r.drain(), count+1)
			for n, f := range r.requests() {
				require.Equal(t, strconv.Itoa(n), strings.TrimSpace(request(f).Payload))
			}
		})
	}
}

func TestADispatcherThatFallsSilentSetsNoPace(t *testing.T) {
	r := newRig(t)
	r.webhook()
	count := r.flood(func(int) string { return "default.a" })
	full := broker.Pace{Read: 1 << 60, Full: []string{"default"}}
	r.ingest.Hold(full)
	brokertest.Run(t, r.ingest.Run)
	require.Never(t, func() bool { return len(r.requests()) > 0 }, time.Second, 100*time.Millisecond)
	require.Eventually(t, func() bool {
		moved := len(r.requests()) > 0
		r.broker.SendPace(full) // Too seldom to count all the time.
		return moved
	}, patience, 1500*time.Millisecond)
	r.awaitRequests("default", count)
}

func TestOneDispatchersReportDoesNotReplaceAnothers(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.publish("default.a", "1")
	release := r.ingest.Hold(broker.Pace{From: "a", Full: []string{"default"}})
	r.ingest.Hold(broker.Pace{From: "b", Read: 1 << 60})
	brokertest.Run(t, r.ingest.Run)
	require.Never(t, func() bool { return len(r.requests()) > 0 }, time.Second, 100*time.Millisecond)
	release()
	r.awaitRequests("default", 1)
}

const slowExpression = "data.all(a, data.all(b, a + b >= 0)) || true"

func TestSlowFiltersHoldUpOnlyTheirScheme(t *testing.T) {
	r := newRig(t)
	r.scheme("slow", slowExpression)
	requireOnlySlowIsHeldUp(t, r)
}

func TestSlowTransformationsHoldUpOnlyTheirScheme(t *testing.T) {
	r := newRig(t)
	_, err := r.registry.CreateScheme(t.Context(), "", "slow", "")
	require.NoError(t, err)
	_, err = r.registry.CreateWebhook(t.Context(), "", "slow", uuid.Nil, registry.Draft{URL: "https://shop.example", Policy: policy.Default(), Transform: slowExpression})
	require.NoError(t, err)
	requireOnlySlowIsHeldUp(t, r)
}

func requireOnlySlowIsHeldUp(t *testing.T, r *rig) {
	r.scheme("calm", "")
	const count = 2000 // Some minutes of filtering.
	msgs := slices.Repeat([]*nats.Msg{{Subject: events.PublishSubject("slow", "a"), Data: []byte("[" + strings.Repeat("1,", 500) + "1]")}}, count)
	_, err := r.broker.Events.Write(t.Context(), msgs...)
	require.NoError(t, err)
	r.publish("calm.a", "1")
	brokertest.Run(t, r.ingest.Run)
	r.awaitRequests("calm", 1)
	require.Less(t, len(brokertest.Facts(t, r.broker)), count/2)
}
