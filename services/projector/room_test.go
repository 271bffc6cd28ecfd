package projector_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestTheViewsWaitForRoomAndARebuildGivesUp(t *testing.T) {
	b, store := brokertest.New(t), viewstest.SQLite(t)
	var free atomic.Int64
	b.Room.Watch(func() broker.Space { return broker.Space{Free: free.Load(), Floor: 96 << 20} })
	facts := viewstest.Record(1, 20)
	require.NoError(t, b.Record(t.Context(), facts...))
	p := newProjector(t, b, store)
	defer brokertest.Run(t, p.Run)()
	require.Eventually(t, func() bool { return b.Room.Waits(broker.ForViews) }, time.Minute, time.Millisecond)
	require.Empty(t, viewstest.Logs(t, store))

	free.Store(10 << 20)
	awaitEnd(t, b, store)
	require.ErrorIs(t, p.Rebuild(t.Context(), nil), broker.ErrFull)
	require.Len(t, viewstest.Logs(t, store), len(viewstest.Fold(facts)))
}

func TestTheWALIsEmptiedOnlyWhenItsRoomIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		free          int64
		full, emptied bool
	}{
		"room is tight":        {free: 200 << 20},
		"fan-out is near held": {free: 32<<20 + 4<<10, emptied: true},
		"the disk is full":     {free: 90 << 20, full: true, emptied: true},
	} {
		t.Run(name, func(t *testing.T) {
			b, store := brokertest.New(t), viewstest.SQLite(t)
			b.Room.Watch(func() broker.Space { return broker.Space{Free: c.free, Floor: 96 << 20} })
			b.Full.Store(c.full)
			require.NoError(t, b.Record(t.Context(), viewstest.Record(1, 20)...))
			brokertest.Run(t, newProjector(t, b, store).Run)
			awaitEnd(t, b, store)
			require.Eventually(t, func() bool { return b.Room.Spare(broker.ForViews) == c.free-3<<20 }, time.Minute, time.Millisecond, "the batch is done")
			require.Equal(t, c.emptied, store.WALBytes() == 0)
		})
	}
}

func TestDivergedViewsAreReplacedWithoutRoomForBoth(t *testing.T) {
	b, store := brokertest.New(t), viewstest.SQLite(t)
	var free atomic.Int64
	b.Room.Watch(func() broker.Space { return broker.Space{Free: free.Load(), Floor: 96 << 20} })
	b.Room.Expect(broker.Projector)
	viewstest.Apply(t, store, viewstest.Record(1, 20)...)
	facts := viewstest.Record(3, 5)
	require.NoError(t, b.Record(t.Context(), facts...))
	brokertest.Run(t, newProjector(t, b, store).Run)
	require.Eventually(t, func() bool { return b.Room.Waits(broker.ForViews) }, time.Minute, time.Millisecond)
	require.Empty(t, viewstest.Logs(t, store))
	require.Positive(t, b.Room.Owed(), "the old views' room is kept for the new")

	free.Store(10 << 20)
	awaitEnd(t, b, store)
	require.Equal(t, viewstest.Fold(facts), viewstest.Logs(t, store))
}
