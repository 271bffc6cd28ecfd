package projector_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/services/projector"
)

func newProjector(t *testing.T, b *broker.Broker, store *views.Store) *projector.Projector {
	payloads, r := payloadtest.Apart(t)
	p, err := projector.New(projector.Config{Broker: b, Registry: r, Payloads: payloads, Views: store, Log: zerolog.Nop()})
	require.NoError(t, err)
	return p
}

// awaitEnd waits until the last fact applied is the record's last.
func awaitEnd(t *testing.T, b *broker.Broker, store *views.Store) {
	t.Helper()
	last, err := b.Log.GetLastMsgForSubject(t.Context(), ">")
	require.NoError(t, err)
	fact, err := events.Decode(last.Data)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		at, err := store.Checkpoint(t.Context())
		require.NoError(c, err)
		require.Equal(c, views.Checkpoint{Sequence: last.Sequence, FactID: fact.ID}, at)
	}, time.Minute, 5*time.Millisecond)
}

func TestRunSkipsWhatItCannotUseAndStopsAtANewerFact(t *testing.T) {
	b, store := brokertest.New(t), viewstest.SQLite(t)
	facts := viewstest.Record(1, 5)
	unknown, err := broker.FactMsg(events.New("a", "x", &events.Unknown{Type: "hookline.later", JSON: []byte("{}")}))
	require.NoError(t, err)
	newer := &nats.Msg{Subject: unknown.Subject, Data: bytes.Replace(unknown.Data, []byte(`"dataversion":1`), []byte(`"dataversion":99`), 1)}
	_, err = b.Log.Write(t.Context(), unknown, &nats.Msg{Subject: unknown.Subject, Data: []byte("junk")})
	require.NoError(t, err)
	require.NoError(t, b.Record(t.Context(), facts...))
	acks, err := b.Log.Write(t.Context(), newer)
	require.NoError(t, err)
	require.NoError(t, b.Record(t.Context(), viewstest.Record(3, 5)...))

	p := newProjector(t, b, store)
	require.ErrorIs(t, p.Run(t.Context()), events.ErrNewerFact)
	require.ErrorIs(t, p.Run(t.Context()), events.ErrNewerFact)
	require.ErrorIs(t, p.Rebuild(t.Context(), nil), events.ErrNewerFact)
	position, err := store.Position(t.Context())
	require.NoError(t, err)
	require.Equal(t, acks[0].Sequence-1, position)
	require.Equal(t, viewstest.Fold(facts), viewstest.Logs(t, store))
}

func TestRunRebuildsViewsThatHoldFactsWhichTheRecordLost(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		for name, logs := range map[string]int{"the record is shorter": 5, "the record has grown past them": 60} {
			t.Run(name, func(t *testing.T) {
				b, store := brokertest.New(t), viewstest.Open(t, fresh(t))
				viewstest.Apply(t, store, viewstest.Record(1, 20)...)
				facts := viewstest.Record(3, logs)
				require.NoError(t, b.Record(t.Context(), facts...))

				brokertest.Run(t, newProjector(t, b, store).Run)
				awaitEnd(t, b, store)
				require.Equal(t, viewstest.Fold(facts), viewstest.Logs(t, store))
			})
		}
	})
}

func TestRunKeepsViewsWhoseLastFactWasPurged(t *testing.T) {
	b, store := brokertest.New(t), viewstest.SQLite(t)
	before, after := viewstest.Record(1, 5), viewstest.Record(3, 5)
	viewstest.Apply(t, store, before...)
	require.NoError(t, b.Record(t.Context(), before...))
	require.NoError(t, b.Log.Purge(t.Context()))
	require.NoError(t, b.Record(t.Context(), after...))

	p := newProjector(t, b, store)
	brokertest.Run(t, p.Run)
	awaitEnd(t, b, store)
	require.Equal(t, viewstest.Fold(append(before, after...)), viewstest.Logs(t, store))

	require.NoError(t, p.Rebuild(t.Context(), nil))
	require.Equal(t, viewstest.Fold(after), viewstest.Logs(t, store), "a rebuild brings back nothing that was purged")
}
