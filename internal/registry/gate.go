package registry

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

const (
	// A sweep lets in one of sweepParts of its writers at once, so that they touch as small a part of the bucket.
	sweepParts = 16
	minWidth   = 2
	// maxWidth is enough writers at once to share the record's commits.
	maxWidth = 128
)

// gate lets a few writers at the bucket at once, and the rest follow in sweeps over it.
//
// Thousands of writes at once would keep users' changes waiting
// behind them. And to replace a key JetStream loads the whole block that holds it:
// in the order of their revisions, the keys of a block share one load, and few blocks are in memory.
type gate struct {
	mu            sync.Mutex
	inside, width int
	// sweep is sorted. Those who come during it wait in next, so that they overtake nobody in it.
	sweep, next []waiter
}

type waiter struct {
	revision uint64
	turn     chan<- struct{}
	gone     <-chan struct{}
}

// enter waits for the turn of a key that is at revision. After a success the caller must call leave.
func (g *gate) enter(ctx context.Context, revision uint64) error {
	g.mu.Lock()
	if g.inside < minWidth { // Then nobody waits.
		g.inside++
		g.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	g.next = append(g.next, waiter{revision, turn, ctx.Done()})
	g.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.inside--; len(g.sweep)+len(g.next) > 0; g.sweep = g.sweep[1:] {
		if len(g.sweep) == 0 {
			g.sweep, g.next = g.next, nil
			g.width = min(max(len(g.sweep)/sweepParts, minWidth), maxWidth)
			slices.SortFunc(g.sweep, func(a, b waiter) int { return cmp.Compare(a.revision, b.revision) })
		}
		if g.inside >= g.width {
			return
		}
		select {
		case g.sweep[0].turn <- struct{}{}:
			g.inside++
		case <-g.sweep[0].gone:
		}
	}
}
