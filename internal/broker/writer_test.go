package broker_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

func TestAWriteOfAnySizeKeepsItsOrder(t *testing.T) {
	b := brokertest.New(t)
	require.Empty(t, write(t, b))
	for _, count := range []int{1, 7, 8, 1000, 2003} {
		acks := write(t, b, numbered("a", count)...)
		stored := read(t, b, broker.Range{After: acks[0].Sequence - 1, Through: acks[count-1].Sequence})
		require.Len(t, stored, count)
		for i, m := range stored {
			require.Equal(t, strconv.Itoa(i+1), string(m.Data))
			require.Equal(t, broker.Ack{Sequence: m.Sequence}, acks[i])
		}
	}
}

func TestConcurrentWritesShareBatchesAndEachGetsItsOwnAcks(t *testing.T) {
	b := brokertest.New(t)
	acks := make([][]broker.Ack, 200)
	var all sync.WaitGroup
	for i := range acks {
		all.Go(func() {
			var err error
			acks[i], err = b.Events.Write(t.Context(), numbered(strconv.Itoa(i), 3)...)
			assert.NoError(t, err)
		})
	}
	all.Wait()

	stored, batched := read(t, b, broker.Range{Through: 600}), 0
	for i := range acks {
		for j, ack := range acks[i] {
			m := stored[ack.Sequence-1]
			require.Equal(t, fmt.Sprintf("hookline.publish.acme.%d %d", i, j+1), m.Subject+" "+string(m.Data))
			if m.Header.Get("Nats-Batch-Id") != "" {
				batched++
			}
		}
	}
	require.NotZero(t, batched, "three messages alone are too few for an atomic batch")
}

func TestAnOversizedMessageFailsItsOwnWriteAlone(t *testing.T) {
	b := brokertest.New(t)
	huge := make([]byte, b.Conn.MaxPayload())
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			msgs := numbered("a", 10)
			var want error
			if i%2 == 0 {
				msgs[5].Data, want = huge, nats.ErrMaxPayload
			}
			_, err := b.Events.Write(t.Context(), msgs...)
			assert.ErrorIs(t, err, want)
		})
	}
	all.Wait()
	state, err := b.Events.State(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 100, state.Msgs)
}

func TestTryWritePushesBackOnALongQueue(t *testing.T) {
	b := brokertest.New(t)
	// A listener that never answers holds the writer, as a stalled disk would.
	stalled, err := b.Conn.SubscribeSync("stalled")
	require.NoError(t, err)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = b.Events.Write(impatient, &nats.Msg{Subject: stalled.Subject})
	require.ErrorIs(t, err, context.Canceled)
	held, err := stalled.NextMsg(patience)
	require.NoError(t, err)

	large := &nats.Msg{Subject: "nobody.listens", Data: make([]byte, 7<<20)}
	for range 5 {
		_, err = b.Events.TryWrite(impatient, large)
		require.ErrorIs(t, err, context.Canceled)
	}
	_, err = b.Events.TryWrite(t.Context(), numbered("a", 1)...)
	require.ErrorIs(t, err, broker.ErrBusy)

	require.NoError(t, held.Respond([]byte(`{"stream":"stalled","seq":1}`)))
	require.EqualValues(t, 1, write(t, b, numbered("a", 1)...)[0].Sequence)
}

func TestAClosedBrokerRefusesEvenAPatientWrite(t *testing.T) {
	b := brokertest.New(t)
	b.Close()
	_, err := b.Events.WritePatiently(t.Context(), numbered("a", 1)...)
	require.ErrorIs(t, err, broker.ErrClosed)
}
