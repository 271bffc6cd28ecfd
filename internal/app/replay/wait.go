package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// leasePrefix is followed by a scheme's id.
	leasePrefix = "replay."
	// ingestPatience bounds the wait for events that are not fanned out yet. The replay then leaves them to ingest.
	ingestPatience = 5 * time.Second
)

// awaitTurn returns once no other replay of the scheme runs, in any copy.
func (r *run) awaitTurn(ctx context.Context) (release func(), err error) {
	leave, err := r.enter(ctx, r.Scheme)
	if err != nil {
		return nil, err
	}
	for {
		// Its loss needs no notice, since each write asks whether it is held.
		if r.lease, err = r.broker.Acquire(ctx, leasePrefix+r.Scheme, func(error) {}); err == nil {
			return func() {
				r.lease.Release()
				leave()
			}, nil
		}
		if broker.IsConflict(err) {
			err = broker.Sleep(ctx, broker.LeaseInterval)
		}
		if err != nil {
			leave()
			return nil, err
		}
	}
}

// enter stands in for the lease within the process, and so with the embedded server, which has none.
func (p *Replayer) enter(ctx context.Context, scheme string) (leave func(), err error) {
	for {
		p.mu.Lock()
		ended, taken := p.running[scheme]
		if !taken {
			ended = make(chan struct{})
			p.running[scheme] = ended
		}
		p.mu.Unlock()
		if !taken {
			return func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.running, scheme)
				close(ended)
			}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// awaitEvents returns once the views have every log of the events through r.Until, which it may bring forward.
// An event that ingest is in the middle of would otherwise get a log from both.
func (r *run) awaitEvents(ctx context.Context) (err error) {
	if now := events.Now(); r.Until.After(now) {
		r.Until = now
	}
	asked := r.Until
	if r.Until, err = r.queued.AwaitFanOut(ctx, r.Scheme, asked, ingestPatience); err != nil {
		return err
	}
	if r.Until.Before(asked) {
		r.Through = r.Until
	}
	if err = queued.AwaitViews(ctx, r.broker, r.views, r.ViewsError); errors.Is(err, queued.ErrViewsBehind) {
		return fmt.Errorf("nothing was replayed: %w", err)
	}
	return err
}
