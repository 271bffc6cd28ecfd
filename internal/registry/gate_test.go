package registry

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// crowd fills a gate, and lets writers wait at it. Each sends its revision once it is in.
type crowd struct {
	gate
	entered chan uint64
}

func newCrowd(t *testing.T) *crowd {
	c := &crowd{entered: make(chan uint64, 10_000)}
	for range minWidth {
		require.NoError(t, c.enter(t.Context(), 0))
	}
	return c
}

func (c *crowd) join(ctx context.Context, revisions ...uint64) {
	for _, revision := range revisions {
		go func() {
			if c.enter(ctx, revision) == nil {
				c.entered <- revision
			}
		}()
	}
	synctest.Wait()
}

func (c *crowd) admit() uint64 {
	c.leave()
	return <-c.entered
}

func TestWritersEnterInSweepsByRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		leaving, cancel := context.WithCancel(t.Context())
		c.join(leaving, 25)
		c.join(t.Context(), 30, 10, 20)
		cancel()
		require.EqualValues(t, 10, c.admit())
		c.join(t.Context(), 2, 1)
		require.Equal(t, []uint64{20, 30, 1, 2}, []uint64{c.admit(), c.admit(), c.admit(), c.admit()})
		for range minWidth {
			c.leave()
		}
		require.Zero(t, c.inside)
	})
}

func TestALongSweepIsWideButBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		c.join(t.Context(), make([]uint64, 2*sweepParts*maxWidth)...)
		c.leave()
		require.Equal(t, maxWidth, c.inside)
	})
}
