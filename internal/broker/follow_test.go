package broker_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

func read(t *testing.T, b *broker.Broker, r broker.Range) (all []broker.Message) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, b.Events.Follow(ctx, r, func(batch []broker.Message) error {
		require.LessOrEqual(t, len(batch), 1000)
		all = append(all, batch...)
		return nil
	}))
	return all
}

// follow sends the position of each message of HOOKLINE_EVENTS, until the test ends.
func follow(t *testing.T, b *broker.Broker) <-chan uint64 {
	positions := make(chan uint64, 1000)
	brokertest.Run(t, func(ctx context.Context) error {
		return b.Events.Follow(ctx, broker.Range{}, func(batch []broker.Message) error {
			for _, m := range batch {
				positions <- m.Sequence
			}
			return nil
		})
	})
	return positions
}

func TestABoundedReadGetsItsRangeAndEnds(t *testing.T) {
	b := brokertest.New(t)
	write(t, b, append(numbered("a", 2), numbered("b", 1)...)...)
	between := time.Now()
	write(t, b, append(numbered("c", 1), numbered("a", 2)...)...)
	const a, c = "hookline.publish.acme.a", "hookline.publish.*.c"

	for name, each := range map[string]struct {
		broker.Range
		want []uint64
	}{
		"all":                     {broker.Range{Through: 6}, []uint64{1, 2, 3, 4, 5, 6}},
		"the middle":              {broker.Range{After: 2, Through: 4}, []uint64{3, 4}},
		"nothing left":            {broker.Range{After: 6, Through: 6}, nil},
		"since a time":            {broker.Range{Since: between, Through: 5}, []uint64{4, 5}},
		"since after the last":    {broker.Range{Since: time.Now().Add(time.Hour), Through: 6}, nil},
		"two subjects":            {broker.Range{Subjects: []string{a, c}, After: 1, Through: 5}, []uint64{2, 4, 5}},
		"a subject that ends":     {broker.Range{Subjects: []string{c}, Through: 6}, []uint64{4}},
		"a subject that is later": {broker.Range{Subjects: []string{c}, Through: 3}, nil},
		"an unused subject":       {broker.Range{Subjects: []string{a + ".none"}, Through: 6}, nil},
		"lingering":               {broker.Range{Through: 2, Linger: time.Millisecond}, []uint64{1, 2}},
	} {
		var got []uint64
		for _, m := range read(t, b, each.Range) {
			got = append(got, m.Sequence)
		}
		require.Equal(t, each.want, got, name)
	}
}

func TestABoundedReadEndsWhenItsRestIsPurged(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	write(t, b, numbered("a", 8000)...)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var count int
	require.NoError(t, b.Events.Follow(ctx, broker.Range{Through: 8000}, func(batch []broker.Message) error {
		count += len(batch)
		return b.Events.Purge(ctx)
	}))
	require.Less(t, count, 8000, "reading ahead is bounded")
	require.Empty(t, read(t, b, broker.Range{Through: 8000}))
}

func TestTheLargestMessagesArriveOneABatch(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	msgs := numbered("a", 3)
	for _, m := range msgs {
		m.Data = make([]byte, b.Conn.MaxPayload()-200)
	}
	write(t, b, msgs...)
	var sizes []int
	require.NoError(t, b.Events.Follow(t.Context(), broker.Range{Through: 3}, func(batch []broker.Message) error {
		sizes = append(sizes, len(batch))
		require.Len(t, batch[0].Data, len(msgs[0].Data))
		return nil
	}))
	require.Equal(t, []int{1, 1, 1}, sizes)
}

func TestFollowingLeavesNoGoroutineBehindABatch(t *testing.T) {
	b := brokertest.New(t)
	positions, before := follow(t, b), runtime.NumGoroutine()
	for i := range 300 {
		write(t, b, numbered("a", 1)...)
		require.EqualValues(t, i+1, receive(t, positions))
	}
	require.Less(t, runtime.NumGoroutine(), before+100)
}

func TestFollowingAndPatientWritesOutliveARestartOfNATS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := brokertest.Server(t, server.Options{StoreDir: dir})
	b := brokertest.Connect(t, s)
	positions := follow(t, b)
	write(t, b, numbered("a", 1)...)
	require.EqualValues(t, 1, receive(t, positions))

	port := s.Addr().(*net.TCPAddr).Port
	s.Shutdown()
	s.WaitForShutdown()
	require.Eventually(t, b.Conn.IsReconnecting, patience, time.Millisecond)
	_, err := b.Events.Write(t.Context(), numbered("refused", 1)...)
	require.Error(t, err)

	brokertest.Server(t, server.Options{StoreDir: dir, Port: port})
	acks, err := b.Events.WritePatiently(t.Context(), numbered("a", 1)...)
	require.NoError(t, err)
	require.EqualValues(t, 2, acks[0].Sequence, "the refused write was not kept for later")
	require.EqualValues(t, 2, receive(t, positions))
}

func TestFollowingGoesOnWhenItsConsumerIsLost(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	positions := follow(t, b)
	write(t, b, numbered("a", 1)...)
	require.EqualValues(t, 1, receive(t, positions))
	require.NoError(t, b.Events.DeleteConsumer(t.Context(), receive(t, b.Events.ConsumerNames(t.Context()).Name())))
	write(t, b, numbered("a", 1)...)
	require.EqualValues(t, 2, receive(t, positions))
}

func TestFollowingEndsWithItsHandlersErrorOrItsConnection(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	write(t, b, numbered("a", 1)...)
	refusal := errors.New("refused")
	require.ErrorIs(t, b.Events.Follow(t.Context(), broker.Range{}, func([]broker.Message) error { return refusal }), refusal)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.ErrorIs(t, b.Events.Follow(ctx, broker.Range{}, func([]broker.Message) error {
		b.Close()
		return nil
	}), broker.ErrClosed)
}

func TestFollowingFetchesAgainAMessageThatNeverArrived(t *testing.T) {
	t.Parallel()
	const total = 6000 // More than it reads ahead.
	b := brokertest.New(t)
	write(t, b, numbered("a", total)...)
	var last uint64
	require.NoError(t, b.Events.Follow(t.Context(), broker.Range{Through: total}, func(batch []broker.Message) error {
		if last == 0 {
			consumer, err := b.Events.Consumer(t.Context(), receive(t, b.Events.ConsumerNames(t.Context()).Name()))
			require.NoError(t, err)
			_, err = consumer.Next()
			require.NoError(t, err)
		}
		for _, m := range batch {
			last++
			require.Equal(t, last, m.Sequence)
		}
		return nil
	}))
	require.EqualValues(t, total, last)
}

func TestAFollowerOfSomeSubjectsLearnsHowFarThereIsNothingMore(t *testing.T) {
	t.Parallel()
	b, positions := brokertest.New(t), make(chan uint64, 10)
	write(t, b, append(numbered("a", 1), numbered("b", 3)...)...)
	brokertest.Run(t, func(ctx context.Context) error {
		return b.Events.Follow(ctx, broker.Range{Subjects: []string{"hookline.publish.*.a"}, WithLast: true}, broker.Each(func(m broker.Message) error {
			positions <- m.Sequence
			return nil
		}))
	})
	require.Equal(t, []uint64{1, 4}, []uint64{receive(t, positions), receive(t, positions)})
	write(t, b, numbered("a", 2)...)
	require.Equal(t, []uint64{5, 6}, []uint64{receive(t, positions), receive(t, positions)})
}
