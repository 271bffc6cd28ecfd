// Package roles runs the work that one copy does at a time, and lets others borrow a role to keep that work still.
package roles

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/broker"
)

// The roles.
const (
	Source     = "source"
	Ingest     = "ingest"
	Dispatcher = "dispatcher"
	Projector  = "projector"
	Notifier   = "notifier"
	Retention  = "retention"
)

const (
	// YieldPrefix is followed by a role. A message there asks every copy to leave
	// the role alone, and an empty one says that it is free again. The lease
	// decides who holds it, so a lost message costs only time.
	YieldPrefix = "hookline.yield."
	askInterval = 200 * time.Millisecond
	// patience is how long work stays still after its borrower was killed.
	patience = 2 * time.Second
)

// Roles is safe for concurrent use.
type Roles struct {
	broker *broker.Broker
	active *prometheus.GaugeVec

	mu sync.Mutex
	// turns stand in for leases within the process, and so with the embedded server, which has none.
	turns map[string]chan struct{}
}

// New sets a role's gauge in active to 1 while this copy does its work.
func New(b *broker.Broker, active *prometheus.GaugeVec) *Roles {
	return &Roles{broker: b, active: active, turns: map[string]chan struct{}{}}
}

// Run is [broker.Broker.Lead], except that work ends as at a shutdown while the role is borrowed.
func (r *Roles) Run(ctx context.Context, role string, work func(context.Context) error) error {
	asked := make(chan *nats.Msg, 256)
	subscription, err := r.broker.Conn.ChanSubscribe(YieldPrefix+role, asked)
	if err != nil {
		return fmt.Errorf("subscribe for %s: %w", role, err)
	}
	defer subscription.Unsubscribe() //nolint:errcheck // The connection may be closed.
	active := r.active.WithLabelValues(role)
	for ctx.Err() == nil {
		stop := r.start(ctx, role, func(ctx context.Context) error {
			active.Set(1)
			defer active.Set(0)
			return work(ctx)
		})
		for wanted := false; !wanted && ctx.Err() == nil; {
			select {
			case m := <-asked:
				wanted = len(m.Data) > 0
			case <-ctx.Done():
			}
		}
		stop()
		awaitReturn(ctx, asked)
	}
	return nil
}

func awaitReturn(ctx context.Context, asked <-chan *nats.Msg) {
	for {
		select {
		case m := <-asked:
			if len(m.Data) == 0 {
				return
			}
		case <-time.After(patience):
			return
		case <-ctx.Done():
			return
		}
	}
}

// start leads a role until ctx ends or stop is called, which waits for work to return.
func (r *Roles) start(ctx context.Context, role string, work func(context.Context) error) (stop func()) {
	r.mu.Lock()
	if r.turns[role] == nil {
		r.turns[role] = make(chan struct{}, 1)
	}
	turn := r.turns[role]
	r.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	var leading sync.WaitGroup
	leading.Go(func() {
		select {
		case turn <- struct{}{}:
			r.broker.Lead(ctx, role, work)
			<-turn
		case <-ctx.Done():
		}
	})
	return func() {
		cancel()
		leading.Wait()
	}
}

// Borrow returns once no copy does the role's work, and keeps it so until
// giveBack, which must be called. If the lease is lost before then, it calls lost.
func (r *Roles) Borrow(ctx context.Context, role string, lost func(error)) (giveBack func(), err error) {
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	var asking sync.WaitGroup
	asking.Go(func() {
		for again := true; again; again = broker.Sleep(holding, askInterval) == nil {
			_ = r.broker.Conn.Publish(YieldPrefix+role, []byte("wanted"))
		}
	})
	held := make(chan struct{})
	hold := sync.OnceFunc(func() { close(held) })
	stop := r.start(holding, role, func(leased context.Context) error {
		hold()
		if <-leased.Done(); holding.Err() == nil {
			lost(fmt.Errorf("keep %s still: %w", role, context.Cause(leased)))
		}
		return nil
	})
	giveBack = sync.OnceFunc(func() {
		release()
		stop()
		asking.Wait()
		_ = r.broker.Conn.Publish(YieldPrefix+role, nil)
	})
	select {
	case <-held:
		return giveBack, nil
	case <-ctx.Done():
		giveBack()
		return nil, fmt.Errorf("wait for %s to pause: %w", role, context.Cause(ctx))
	}
}
