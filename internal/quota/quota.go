// Package quota shares something scarce, such as memory or connections, so that
// those who want all of it cannot keep it from the others.
package quota

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// ErrNoRoom is returned by [Pool.Take] once it has waited in vain.
var ErrNoRoom = errors.New("there is no room")

// Pool lets each holder have a part of what is still free. Shares so shrink as
// more holders are busy, and something is left for the next one that comes.
//
// A holder's requests are granted in order, and never wait behind another
// holder's. A Pool is safe for concurrent use.
type Pool[Holder comparable] struct {
	parts    int
	patience time.Duration

	mu   sync.Mutex
	free int
	held map[Holder]int
	// waiting has no empty queues.
	waiting map[Holder][]*request
	// arrivals numbers the requests that wait.
	arrivals uint64
}

type request struct {
	amount  int
	arrival uint64
	granted chan struct{}
}

// New returns a pool of size units. A request is granted if its holder would then have
// no more than what is free, divided by parts and rounded up. It may wait for patience.
func New[Holder comparable](size, parts int, patience time.Duration) *Pool[Holder] {
	return &Pool[Holder]{parts: parts, patience: patience, free: size, held: map[Holder]int{}, waiting: map[Holder][]*request{}}
}

// Threads returns a pool of turns at work for the CPU, in which a scheme gets a quarter of the threads at most.
func Threads(patience time.Duration) *Pool[string] {
	return New[string](2*max(4, runtime.GOMAXPROCS(0)), 8, patience)
}

// Take fails with [ErrNoRoom] or the cause of ctx's end, and has then taken nothing.
func (p *Pool[Holder]) Take(ctx context.Context, holder Holder, amount int) error {
	p.mu.Lock()
	if len(p.waiting[holder]) == 0 && p.fits(holder, amount) {
		p.add(holder, amount)
		p.mu.Unlock()
		return nil
	}
	p.arrivals++
	r := &request{amount: amount, arrival: p.arrivals, granted: make(chan struct{})}
	p.waiting[holder] = append(p.waiting[holder], r)
	p.mu.Unlock()

	ctx, cancel := context.WithTimeoutCause(ctx, p.patience, ErrNoRoom)
	defer cancel()
	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.waiting[holder], r)
	if at < 0 {
		return nil // It was granted meanwhile.
	}
	p.dequeue(holder, at)
	p.grant()
	return context.Cause(ctx)
}

// Release gives back all or some of what holder has taken.
func (p *Pool[Holder]) Release(holder Holder, amount int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(holder, -amount)
	p.grant()
}

func (p *Pool[Holder]) fits(holder Holder, amount int) bool {
	return p.held[holder]+amount <= (p.free+p.parts-1)/p.parts
}

func (p *Pool[Holder]) add(holder Holder, amount int) {
	p.free -= amount
	if p.held[holder] += amount; p.held[holder] == 0 {
		delete(p.held, holder)
	}
}

func (p *Pool[Holder]) dequeue(holder Holder, at int) {
	if p.waiting[holder] = slices.Delete(p.waiting[holder], at, at+1); len(p.waiting[holder]) == 0 {
		delete(p.waiting, holder)
	}
}

// grant lets in the requests that are first in their queues and fit, the oldest first.
func (p *Pool[Holder]) grant() {
	for {
		var oldest *request
		var its Holder
		for holder, queue := range p.waiting {
			if r := queue[0]; p.fits(holder, r.amount) && (oldest == nil || r.arrival < oldest.arrival) {
				oldest, its = r, holder
			}
		}
		if oldest == nil {
			return
		}
		p.dequeue(its, 0)
		p.add(its, oldest.amount)
		close(oldest.granted)
	}
}
