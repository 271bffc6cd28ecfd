package quota

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSharesShrinkAsMoreHoldersAreBusy(t *testing.T) {
	pool := New[int](16, 4, 0)
	shares := make([]int, 10)
	for holder := range shares {
		for pool.Take(t.Context(), holder, 1) == nil {
			shares[holder]++
		}
	}
	require.Equal(t, []int{4, 3, 2, 2, 1, 1, 1, 1, 1, 0}, shares)

	pool.Release(0, 1)
	require.ErrorIs(t, pool.Take(t.Context(), 0, 1), ErrNoRoom, "what is given back is for those who have less")
	require.NoError(t, pool.Take(t.Context(), 9, 1))
}

func TestAHolderWaitsInOrderAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := New[string](100, 2, time.Minute), time.Now()
		take := func(ctx context.Context, holder string, amount int) chan error {
			result := make(chan error, 1)
			go func() { result <- pool.Take(ctx, holder, amount) }()
			synctest.Wait()
			return result
		}
		require.NoError(t, pool.Take(t.Context(), "a", 30))
		leaving, leave := context.WithCancel(t.Context())
		large, small, later := take(leaving, "a", 20), take(t.Context(), "a", 1), take(t.Context(), "a", 20)
		require.Empty(t, small, "it fits, but would starve the large one")
		require.NoError(t, pool.Take(t.Context(), "b", 2))

		leave()
		require.ErrorIs(t, <-large, context.Canceled)
		require.NoError(t, <-small)
		require.Empty(t, later)
		pool.Release("a", 30)
		require.NoError(t, <-later)
		require.Zero(t, time.Since(began))

		require.ErrorIs(t, pool.Take(t.Context(), "a", 20), ErrNoRoom)
		require.Equal(t, time.Minute, time.Since(began))
	})
}

func TestWhatIsFreedGoesToTheLongestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, served := New[int](1, 1, time.Minute), make(chan int)
		for holder := range 20 {
			go func() {
				if pool.Take(t.Context(), holder, 1) == nil {
					served <- holder
					pool.Release(holder, 1)
				}
			}()
			synctest.Wait()
		}
		for holder := range 20 {
			require.Equal(t, holder, <-served)
		}
	})
}

func TestNothingIsLostWhenAGrantMeetsTheEndOfAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := New[int](16, 2, time.Second)
		var all sync.WaitGroup
		for i := range 200 {
			all.Go(func() {
				for range 20 {
					if pool.Take(t.Context(), i%7, 1+i%3) == nil {
						time.Sleep(time.Second)
						pool.Release(i%7, 1+i%3)
					}
				}
			})
		}
		all.Wait()
		require.Equal(t, 16, pool.free)
		require.Empty(t, pool.held)
		require.Empty(t, pool.waiting)
	})
}
