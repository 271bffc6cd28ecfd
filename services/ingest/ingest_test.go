package ingest_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/services/ingest"
)

const (
	patience   = time.Minute
	maxPayload = 256 << 10
)

type rig struct {
	*testing.T
	broker   *broker.Broker
	registry *registry.Registry
	ingest   *ingest.Ingest
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, broker: brokertest.New(t)}
	r.registry = registrytest.New(t, r.broker)
	var err error
	r.ingest, err = ingest.New(ingest.Config{Broker: r.broker, Registry: r.registry, Payloads: payloadtest.New(t, r.broker, r.registry), MaxPayload: maxPayload, Metrics: metrics.New()})
	require.NoError(t, err)
	return r
}

func (r *rig) webhook(eventTypes ...string) *registry.Webhook {
	return registrytest.Webhook(r, r.registry, registry.Draft{URL: "https://shop.example", EventTypes: eventTypes})
}

// publish takes a subject without its prefix, and headers as names and values in turn.
func (r *rig) publish(subject, payload string, header ...string) {
	m := nats.NewMsg(events.PublishPrefix + subject)
	m.Data = []byte(payload)
	for i := 0; i < len(header); i += 2 {
		m.Header.Set(header[i], header[i+1])
	}
	_, err := r.broker.JS.PublishMsg(r.Context(), m)
	require.NoError(r, err)
}

// drain runs ingest until it has dealt with every event, and returns all the facts that any run wrote.
func (r *rig) drain() (facts []events.Fact) {
	stop := brokertest.Run(r, r.ingest.Run)
	state, err := r.broker.Events.State(r.Context())
	require.NoError(r, err)
	require.Eventually(r, func() bool {
		position, _, err := r.broker.Position(r.Context(), broker.IngestPosition)
		return err == nil && position == state.LastSeq
	}, patience, 10*time.Millisecond)
	stop()
	for _, f := range brokertest.Facts(r, r.broker) {
		switch f.Data.(type) {
		case *events.DeliveryRequested, *events.EventRejected, *events.EventUnmatched:
			facts = append(facts, f)
		}
	}
	return facts
}

func request(f events.Fact) events.Request { return f.Data.(*events.DeliveryRequested).Request }

func TestEventsKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	r.webhook()
	msgs := make([]*nats.Msg, 2500)
	for i := range msgs {
		msgs[i] = &nats.Msg{Subject: events.PublishSubject("default", "a"), Data: []byte(strconv.Itoa(i))}
	}
	_, err := r.broker.Events.Write(t.Context(), msgs...)
	require.NoError(t, err)

	facts := r.drain()
	require.Len(t, facts, len(msgs))
	for i, f := range facts {
		require.Equal(t, strconv.Itoa(i), request(f).Payload)
	}
}

func TestAnIncompleteConfigIsRefused(t *testing.T) {
	_, err := ingest.New(ingest.Config{})
	require.ErrorContains(t, err, "ingest needs")
}
