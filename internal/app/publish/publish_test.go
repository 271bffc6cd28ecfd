package publish_test

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry/registrytest"
)

func newPublisher(t *testing.T) *publish.Publisher {
	b := brokertest.New(t)
	r := registrytest.New(t, b)
	return &publish.Publisher{Broker: b, Registry: r, Payloads: payloadtest.New(t, b, r), MaxPayload: 100}
}

func stored(t *testing.T, p *publish.Publisher) int {
	t.Helper()
	state, err := p.Broker.Events.State(t.Context())
	require.NoError(t, err)
	return int(state.Msgs)
}

func event(id string) publish.Event {
	return publish.Event{ID: id, Type: "order.created", Payload: []byte(`{}`)}
}

func TestAnEventIsStoredAsANATSPublisherWouldSendIt(t *testing.T) {
	p := newPublisher(t)
	const payload, parent = `{ "z":1.10, "a":"<é>" }`, "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	receipts, err := p.Publish(t.Context(), "acme", []publish.Event{
		{ID: " 42 ", Type: " order.created\n", Payload: []byte(payload), TraceParent: parent},
		{Type: "order.paid", Payload: []byte(`1`), TraceParent: "junk"},
	})
	require.NoError(t, err)
	require.Equal(t, publish.Receipt{ID: "42"}, receipts[0])

	first, err := p.Broker.Events.GetMsg(t.Context(), 1)
	require.NoError(t, err)
	require.Equal(t, "hookline.publish.acme.order.created", first.Subject)
	require.Equal(t, payload, string(first.Data))
	require.Equal(t, "acme/42", first.Header.Get("Nats-Msg-Id"))
	require.Equal(t, "42", first.Header.Get(events.HeaderEventID))
	require.Equal(t, parent, first.Header.Get(events.HeaderTraceParent))

	second, err := p.Broker.Events.GetMsg(t.Context(), 2)
	require.NoError(t, err)
	require.Len(t, receipts[1].ID, 36)
	want := map[string][]string{events.HeaderEventID: {receipts[1].ID}}
	p.Registry.MarkAccepted(want)
	require.EqualValues(t, want, second.Header)
}

func TestParallelPublishesOfOneIDStoreOneEventAScheme(t *testing.T) {
	p := newPublisher(t)
	var fresh atomic.Int32
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			receipts, err := p.Publish(t.Context(), "scheme"+strconv.Itoa(i%2), []publish.Event{event("same")})
			if assert.NoError(t, err) && !receipts[0].Duplicate {
				fresh.Add(1)
			}
		})
	}
	all.Wait()
	require.EqualValues(t, 2, fresh.Load())
	require.Equal(t, 2, stored(t, p))
}

func TestOneInvalidEventRefusesThemAll(t *testing.T) {
	p := newPublisher(t)
	for want, bad := range map[string]publish.Event{
		`type: "a b" is not an event type`:                 {Type: "a b", Payload: []byte(`1`)},
		`type: the event type "hookline.test" is reserved`: {Type: events.EventTest, Payload: []byte(`1`)},
		`id: the event id "a\r\nb" holds a control`:        event("a\r\nb"),
		"data: the payload is not JSON":                    {Type: "a"},
		"data: the payload has 101 bytes":                  {Type: "a", Payload: []byte(strings.Repeat("1", 101))},
	} {
		_, err := p.Publish(t.Context(), "acme", []publish.Event{event(""), bad})
		var invalid *publish.InvalidError
		require.ErrorAs(t, err, &invalid)
		require.ErrorContains(t, err, want)
		require.Equal(t, 1, invalid.Index)
		require.Equal(t, len(bad.Payload) > 100, invalid.TooLarge)
	}
	require.Zero(t, stored(t, p))
}
