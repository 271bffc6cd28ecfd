package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

// These bound the jobs that wait in memory.
var (
	// schemeFull asks ingest to wait with one scheme's events, and crowded with all bursts.
	schemeFull = load{500, 4 << 20}
	crowded    = load{2000, 16 << 20}
	// schemeOverfull is reached by what ingest does not pace, such as a Recover. The rest goes to the backlogs.
	schemeOverfull = load{2500, 16 << 20}
	// maxFresh stops the reading of the record, and maxWoken that of the timers.
	maxFresh = load{20_000, 64 << 20}
	maxWoken = load{1000, 16 << 20}
)

func isRequest(m broker.Message) bool {
	return strings.HasSuffix(m.Subject, ".delivery.requested") || strings.HasSuffix(m.Subject, ".delivery.retry_requested")
}

func keyOf(d *delivery.Delivery) registry.WebhookKey {
	return registry.WebhookKey{Scheme: d.Scheme, ID: d.Request.Webhook.ID}
}

// decode returns nil for a message that no version will ever read, and an error for one that needs a newer version.
func (r *run) decode(fact []byte) (*delivery.Delivery, error) {
	d, err := delivery.Decode(fact)
	if errors.Is(err, events.ErrNewerFact) {
		return nil, fmt.Errorf("upgrade this copy to go on: %w", err)
	} else if err != nil {
		r.Log.Error().Err(err).Msg("skipped a request that cannot be read")
	}
	return d, nil
}

// followRecord makes a job of each new request. It acknowledges nothing: the checkpoint has its position.
func (r *run) followRecord() error {
	return broker.Insist(r.taking, r.Log, "read the record", func() error {
		return r.Broker.Log.FollowOwn(r.taking, r.read.Load(), 0, r.takeRequests)
	})
}

func (r *run) takeRequests(batch []broker.Message) error {
	last, synced, taken := batch[len(batch)-1], false, false
	r.noteFact(last.Sequence, last.Data) // Before the position moves, so that no checkpoint reads past its mark.
	for _, m := range batch {
		if !isRequest(m) {
			continue
		}
		d, err := r.decode(m.Data)
		if err == nil && d != nil && !synced && !r.knows(d) {
			synced, err = true, r.Registry.Sync(r.taking) // Another copy may have made the webhook a moment ago.
		}
		if err == nil {
			err = r.await(r.taking, func() bool { return !r.fresh.reaches(maxFresh) })
		}
		if err != nil {
			return err
		}
		if d != nil && r.seen.Add(d.ID) {
			taken = true
			r.locked(func() {
				r.admit(r.hold(&workqueue.Item{Key: keyOf(d), Fact: m.Data, Origin: m.Sequence}, d))
				r.read.Store(m.Sequence)
			})
		}
	}
	if r.read.Store(last.Sequence); taken {
		broker.Signal(r.paced)
	}
	broker.Signal(r.tickWanted)
	return nil
}

func (r *run) knows(d *delivery.Delivery) bool {
	_, known := r.Registry.Policy(d.Request.PolicyRevision)
	return known && r.webhookOf(d) != nil
}

// await returns once a condition holds. It is for what seldom has to wait, and for long.
func (r *run) await(ctx context.Context, condition func() bool) error {
	for {
		r.mu.Lock()
		holds := condition()
		r.mu.Unlock()
		if holds {
			return ctx.Err()
		}
		if err := broker.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

// admit puts a job from the record in line.
func (r *run) admit(j *job) {
	if j.Manual != nil {
		r.join(j, workqueue.Manual)
	} else {
		r.join(j, workqueue.First)
	}
}

// wake takes an item from a timer. A first step, without a slot, finds out whether it is due.
func (r *run) wake(item *workqueue.Item) {
	if d := r.decodeItem(item); d != nil {
		r.locked(func() {
			if j := r.hold(item, d); !r.stopped {
				r.work.Go(func() { r.deliver(j, nil) })
			}
		})
	}
}

func (r *run) awaitRoomToWake(ctx context.Context) error {
	return r.await(ctx, func() bool { return !r.woken.reaches(maxWoken) && !r.queue.Congested() })
}

// decodeItem finishes an item that asks for nothing.
func (r *run) decodeItem(item *workqueue.Item) (d *delivery.Delivery) {
	var err error
	if item.Fact != nil {
		d, err = r.decode(item.Fact)
	}
	if d == nil && err == nil {
		r.queue.Finish(item)
		r.locked(func() { r.reconsider(r.webhook(item.Key)) })
	}
	return d
}

// sendPace tells ingest of any change. Ingest heeds a report for a second, so a
// repeat keeps it waiting: but only while jobs are starting, or it would wait for nothing.
func (r *run) sendPace(last broker.Pace, repeat bool) broker.Pace {
	r.mu.Lock()
	pace := broker.Pace{Read: r.read.Load(), Full: slices.Sorted(maps.Keys(r.full)), Crowded: r.fresh.reaches(crowded)}
	repeat = repeat && (pace.Crowded || pace.Full != nil) && time.Since(r.turns.lastStart) < time.Second
	r.mu.Unlock()
	if repeat || pace.Read != last.Read || pace.Crowded != last.Crowded || !slices.Equal(pace.Full, last.Full) {
		r.Broker.SendPace(pace)
	}
	return pace
}
