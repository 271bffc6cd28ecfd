package dispatcher

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	takeOverInterval = 250 * time.Millisecond
	// takeOverLimit keeps a message that this run cannot hold, such as a newer version's, from stopping all others.
	takeOverLimit = 15 * time.Second
)

// takeOver routes, oldest first, the messages that an earlier puller left
// unacknowledged. Otherwise newer ones would pass them while they time out. It
// returns the consumer's count of deliveries, all of which are accounted for.
func (r *run) takeOver(ctx context.Context, consumer jetstream.Consumer) (delivered uint64, err error) {
	var jobs []*job
	defer func() {
		slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.sequence, b.sequence) })
		for _, j := range jobs {
			if err != nil {
				j.drop()
			} else {
				r.route(j, true)
			}
		}
	}()
	// One wait is not always enough: an election starts the timers again, and a dying puller can still extend them.
	info, deadline := consumer.CachedInfo(), time.Now().Add(takeOverLimit)
	for wait := sharedAckWait; ; wait = 0 {
		left := info.NumAckPending - r.shared.count()
		if left <= 0 || !r.anyOrdered() || time.Now().After(deadline) {
			return info.Delivered.Consumer, nil
		}
		if err := broker.Sleep(ctx, wait+takeOverInterval); err != nil {
			return 0, err
		}
		fetched, err := r.holdNext(consumer, left)
		if jobs = append(jobs, fetched...); err != nil {
			return 0, fmt.Errorf("fetch: %w", err)
		}
		if info, err = consumer.Info(ctx); err != nil {
			return 0, fmt.Errorf("read consumer: %w", err)
		}
	}
}

func (r *run) holdNext(consumer jetstream.Consumer, count int) (jobs []*job, err error) {
	batch, err := consumer.FetchNoWait(count)
	if err != nil {
		return nil, err
	}
	for msg := range batch.Messages() {
		if meta, err := msg.Metadata(); err == nil {
			if j := r.hold(msg, meta, r.shared, nil); j != nil {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs, batch.Error()
}
