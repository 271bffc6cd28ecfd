package dispatcher

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// Each copy holds a lease that says it is there, and one for each of its partitions.
	copyLeases, partitionLeases = "dispatcher.copy.", "dispatcher.partition."
	// settleTime is how long a copy must have had too many before it gives any up. One that keeps failing is never there for so long.
	settleTime = 1500 * time.Millisecond
)

// share is how many partitions fall to one of the copies, whose ids are sorted.
func share(copies []string, id string) int {
	rank := slices.Index(copies, id)
	if rank < 0 {
		return 0
	}
	return (workqueue.Partitions + len(copies) - 1 - rank) / len(copies)
}

// balance keeps this copy's share of the partitions until ctx ends. No copy decides
// for another: each takes free ones while it has too few, and gives up those that it has too many.
func (r *run) balance(ctx context.Context) error {
	present, err := r.Broker.Acquire(ctx, copyLeases+r.id, r.abort)
	if err != nil {
		return err
	}
	defer present.Release()
	if !r.Broker.Shared() {
		if err := r.take(ctx, workqueue.Partitions); err != nil {
			return err
		}
		<-ctx.Done()
	}
	for balanced := time.Now(); ctx.Err() == nil; _ = broker.Sleep(ctx, broker.LeaseInterval) {
		copies, err := r.Broker.Leases(ctx, copyLeases)
		owned := r.owned()
		surplus := len(owned) - share(copies, r.id)
		switch {
		case err != nil || !slices.Contains(copies, r.id):
		case surplus < 0:
			err = r.take(ctx, -surplus)
		case surplus > 0 && time.Since(balanced) >= settleTime:
			slices.SortStableFunc(owned, func(a, b *partition) int { return cmp.Compare(a.unanswered.Load(), b.unanswered.Load()) })
			for _, p := range owned[:surplus] {
				p.handOver()
			}
			r.Log.Info().Int("partitions", surplus).Msg("handing partitions over to another copy")
		case surplus > 0:
			continue
		}
		if balanced = time.Now(); err != nil && len(owned) == 0 {
			return err // The others then share all the partitions.
		} else if err != nil && ctx.Err() == nil {
			broker.Complain(ctx, r.Log, "share the partitions out", err)
		}
	}
	return nil
}

// owned leaves out those that are being given up.
func (r *run) owned() []*partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.partitions[:]), func(p *partition) bool { return p == nil || p.stopped() })
}

// take begins to serve up to count partitions that are free.
func (r *run) take(ctx context.Context, count int) error {
	taken, err := r.lease(ctx, count)
	if err == nil && len(taken) > 0 {
		err = r.recover(ctx, taken)
	}
	if err != nil || len(taken) == 0 {
		for _, p := range taken {
			p.close()
		}
		return err
	}
	r.stopFollowing()
	r.locked(func() {
		for number, p := range taken {
			r.partitions[number] = p
			r.Metrics.PartitionsOwned.Inc()
		}
	})
	for _, p := range taken {
		p.StartTimers(p.taking)
		for _, key := range p.Webhooks() {
			r.webhookChanged(key)
		}
		p.servePolls()
		r.serving.Go(p.serve)
	}
	r.stopFollowing = r.followRecord(ctx)
	broker.Signal(r.news)
	if r.Broker.Shared() {
		r.Log.Info().Int("partitions", len(taken)).Msg("took over partitions")
	}
	return nil
}

// lease returns what it got, by number, even with an error.
func (r *run) lease(ctx context.Context, count int) (map[int]*partition, error) {
	held, err := r.Broker.Leases(ctx, partitionLeases)
	if err != nil {
		return nil, err
	}
	var leases [workqueue.Partitions]*broker.Lease
	var asking errgroup.Group
	for number := range leases {
		if key := strconv.Itoa(number); count > 0 && !slices.Contains(held, key) && !r.has(number) {
			count--
			asking.Go(func() (err error) {
				if leases[number], err = r.Broker.Acquire(ctx, partitionLeases+key, r.abort); broker.IsConflict(err) {
					return nil // Another copy was quicker.
				}
				return err
			})
		}
	}
	err = asking.Wait()
	taken := map[int]*partition{}
	for number, lease := range leases {
		if lease != nil {
			taken[number] = r.newPartition(ctx, lease)
		}
	}
	return taken, err
}

func (r *run) has(number int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.partitions[number] != nil
}
