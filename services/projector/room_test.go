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
	b.Room.Watch(func() broker.Space { return broker.Space{Free: free.Load(), Floor: 96 << 20} }, broker.Debt{})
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
