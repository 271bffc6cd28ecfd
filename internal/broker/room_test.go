package broker_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
)

const mib = 1 << 20

// roomOn has a floor of 96 MiB: fan-out stops at 32, copies at 16 and the views at 3.
func roomOn(free *atomic.Int64, borrowed int64) *broker.Room {
	room := new(broker.Room)
	room.Watch(func() broker.Space { return broker.Space{Free: free.Load(), Borrowed: borrowed, Floor: 96 * mib} })
	room.Expect(broker.Dispatcher)
	room.Expect(broker.Projector)
	return room
}

// requestOf counts for this many MiB, with its overhead.
func requestOf(size int) []*nats.Msg { return []*nats.Msg{{Data: make([]byte, size*mib-1024)}} }

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// record claims a request of 1 MiB for each position, and writes it there.
func record(t *testing.T, room *broker.Room, positions ...uint64) {
	for _, position := range positions {
		written, err := room.Claim(t.Context(), requestOf(1))
		require.NoError(t, err)
		written([]broker.Ack{{Sequence: position}})
	}
}

func TestAClaimCountsForEveryCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Int64
		free.Store(40 * mib)
		room := roomOn(&free, 0)
		written, err := room.Claim(t.Context(), requestOf(1))
		require.NoError(t, err)
		require.EqualValues(t, 4*mib, room.Spare(broker.ForRequests))
		_, err = room.Claim(t.Context(), requestOf(3))
		require.NoError(t, err, "any room will do")
		_, err = room.Claim(soon(t), requestOf(1))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = room.Claim(soon(t), nil)
		require.NoError(t, err, "a turn that writes nothing")

		written(nil)
		require.EqualValues(t, 3*mib, room.Owed(), "a write that failed is not owed")
	})
}

func TestEachReaderSettlesItsOwnCopies(t *testing.T) {
	var free atomic.Int64
	free.Store(132 * mib)
	room := roomOn(&free, 0)
	kept := func() int64 { return 100*mib - room.Spare(broker.ForRequests) }
	record(t, room, 1, 2, 5, 9)
	require.EqualValues(t, 12*mib, kept())
	room.Settle(broker.Dispatcher, 5, 9, 1)
	require.EqualValues(t, (2*2+4)*mib, kept(), "one is held, and one is unread")
	room.Settle(broker.Dispatcher, 9)
	require.EqualValues(t, 4*mib, kept(), "the views take one copy")
	require.EqualValues(t, 4*mib, room.Owed())
	room.Settle(broker.Projector, 2)
	require.EqualValues(t, 2*mib, kept())
	room.Settle(broker.Projector, 9)
	require.Zero(t, kept())
}

func TestADebtFromBeforeTheStartShrinksAsItIsRead(t *testing.T) {
	var free atomic.Int64
	room := roomOn(&free, 0)
	room.Owe(broker.Projector, broker.Debt{Bytes: 1 << 40, After: 1 << 30, Through: 5 << 30})
	for quarter, owed := range []int64{4, 4, 3, 2, 1, 0} {
		room.Settle(broker.Projector, uint64(quarter)<<30)
		require.Equal(t, owed<<38, room.Owed())
	}
}

func TestNothingIsKeptForAReaderThatWritesElsewhere(t *testing.T) {
	room := new(broker.Room)
	room.Expect(broker.Dispatcher)
	room.Owe(broker.Projector, broker.Debt{Bytes: mib, Through: 1})
	record(t, room, 2)
	room.Settle(broker.Dispatcher, 2)
	require.Zero(t, room.Owed())
}

func TestEachUseLeavesRoomForThoseAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Int64
		free.Store(20 * mib)
		room := roomOn(&free, 0)
		done, err := room.Admit(t.Context(), broker.ForCopies, 3*mib)
		require.NoError(t, err)
		_, err = room.Admit(soon(t), broker.ForCopies, 2*mib)
		require.ErrorIs(t, err, context.DeadlineExceeded, "the first is still being written")
		done()
		require.EqualValues(t, 17*mib, room.Spare(broker.ForViews))

		var admitted atomic.Bool
		go func() {
			_, err := room.Admit(t.Context(), broker.ForCopies, 5*mib)
			admitted.Store(err == nil)
		}()
		synctest.Wait()
		require.True(t, room.Waits(broker.ForCopies))
		free.Store(21 * mib)
		time.Sleep(time.Second)
		require.True(t, admitted.Load())
		require.False(t, room.Waits(broker.ForCopies))
	})
}

func TestFanOutUsesTheReserveOnlyWhileItIsLent(t *testing.T) {
	var free atomic.Int64
	free.Store(64 * mib)
	room := roomOn(&free, 64*mib)
	require.EqualValues(t, 48*mib, room.Spare(broker.ForCopies))
	require.EqualValues(t, -32*mib, room.Spare(broker.ForRequests))
	room.Lend(1 << 40)
	require.EqualValues(t, 36*mib, room.Spare(broker.ForRequests), "the work queue must be able to move")
	room.Lend(0)
	require.EqualValues(t, 48*mib, room.Spare(broker.ForRequests))
	require.EqualValues(t, -96*mib, room.Spare(broker.ForEvents))
	record(t, room, 1)
	room.Settle(broker.Dispatcher, 0)
	require.EqualValues(t, 45*mib, room.Spare(broker.ForRequests), "nothing was paid")
	room.Settle(broker.Dispatcher, 1)
	require.EqualValues(t, -33*mib, room.Spare(broker.ForRequests))
}

func TestWritesAreSplitOnlyWhereRoomIsTight(t *testing.T) {
	msgs := slices.Concat(requestOf(1), slices.Repeat([]*nats.Msg{{Data: make([]byte, 300<<10)}}, 3))
	require.Equal(t, [][]*nats.Msg{msgs}, slices.Collect(new(broker.Room).Portions(msgs)))
	var free atomic.Int64
	free.Store(200 * mib)
	require.Equal(t, [][]*nats.Msg{msgs[:1], msgs[1:3], msgs[3:]}, slices.Collect(roomOn(&free, 0).Portions(msgs)))
}
