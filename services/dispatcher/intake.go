package dispatcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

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

// followed is what a copy has NATS send it: the requests, and ingest's other facts, since ingest waits until its last is read.
var followed = []string{
	events.LogSubject("*", events.TypeDeliveryRequested), events.LogSubject("*", events.TypeDeliveryRetryRequested), events.LogSubject("*", "event.*"),
}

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

// request is one that an owner of its partition has met.
type request struct {
	id     uuid.UUID
	tenure uint32
}

// followRecord makes a job of each new request, for the partitions that are owned now.
// It acknowledges nothing: their checkpoints have their positions.
func (r *run) followRecord(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		_ = broker.Insist(ctx, r.Log, "read the record", func() error { // It fails only when ctx ends.
			var owned [workqueue.Partitions]*partition
			after := uint64(math.MaxUint64)
			for _, p := range r.owned() {
				owned[p.Number], after = p, min(after, p.read.Load())
			}
			if after == math.MaxUint64 {
				return nil
			}
			take := func(batch []broker.Message) error { return r.takeRequests(ctx, &owned, batch) }
			if r.Broker.Shared() {
				return r.Broker.Log.Follow(ctx, broker.Range{After: after, Subjects: followed, WithLast: true}, take)
			}
			return r.Broker.Log.FollowOwn(ctx, after, 0, take)
		})
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// mayConcern passes over most requests of other copies' partitions without decoding them.
// A quote within a text is escaped, so no payload can pass for the webhook's id.
func mayConcern(owned *[workqueue.Partitions]*partition, m broker.Message) bool {
	if !slices.Contains(owned[:], nil) {
		return true
	}
	scheme, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, events.LogPrefix), ".")
	_, rest, _ := bytes.Cut(m.Data, []byte(`webhook":{"id":"`)) // To look for a quote first would be slow in JSON.
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	id, err := uuid.ParseBytes(text)
	return err != nil || owned[workqueue.PartitionOf(registry.WebhookKey{Scheme: scheme, ID: id})] != nil
}

func (r *run) takeRequests(ctx context.Context, owned *[workqueue.Partitions]*partition, batch []broker.Message) error {
	last, synced, taken := batch[len(batch)-1], false, false
	r.noteFact(last.Sequence, last.Data) // Before a position moves, so that no checkpoint reads past its mark.
	for _, m := range batch {
		if !isRequest(m) || !mayConcern(owned, m) {
			continue
		}
		d, err := r.decode(m.Data)
		if err == nil && d != nil && !synced && !r.knows(d) {
			synced, err = true, r.Registry.Sync(ctx) // Another copy may have made the webhook a moment ago.
		}
		if err == nil {
			err = r.await(ctx, func() bool { return !r.fresh.reaches(maxFresh) })
		}
		if err != nil {
			return err
		}
		if d == nil {
			continue
		}
		r.locked(func() {
			if p := owned[workqueue.PartitionOf(keyOf(d))]; p.advance(m.Sequence) && r.seen.Add(request{d.ID, p.tenure}) {
				taken = true
				r.admit(p.hold(&workqueue.Item{Key: keyOf(d), Fact: m.Data, Origin: m.Sequence}, d))
			}
		})
	}
	r.mu.Lock()
	for number, p := range owned {
		if p.advance(last.Sequence); p != nil && p.stopped() {
			owned[number] = nil
		}
	}
	r.read = last.Sequence
	r.mu.Unlock()
	if taken {
		broker.Signal(r.paced)
	}
	broker.Signal(r.tickWanted)
	broker.Signal(r.news)
	return nil
}

// advance reports whether the partition is taking requests, and had not read this far. It needs the run's lock, and p may be nil.
func (p *partition) advance(position uint64) bool {
	if p == nil || p.stopped() || position <= p.read.Load() {
		return false
	}
	p.read.Store(position)
	return true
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

// admit puts a job from the record in line. One that has nothing to send ends at once, whatever its webhook waits for.
func (r *run) admit(j *job) {
	switch {
	case j.Manual != nil:
		r.join(j, workqueue.Manual)
	case j.Request.TransformError != "":
		j.partition.work.Go(func() { r.deliver(j, nil) })
	default:
		r.join(j, workqueue.First)
	}
}

// wakeIn takes an item from a timer, unless its partition has been given up since.
func (r *run) wakeIn(from *workqueue.Partition, item *workqueue.Item) {
	r.mu.Lock()
	p := r.partitions[from.Number]
	r.mu.Unlock()
	if p != nil && p.Partition == from {
		p.wake(item)
	}
}

// wake gives a sleeping item a first step, without a slot, which finds out whether it is due.
func (p *partition) wake(item *workqueue.Item) {
	if r, d := p.run, p.decodeItem(item); d != nil {
		r.locked(func() {
			if !p.stopped() {
				j := p.hold(item, d)
				p.work.Go(func() { r.deliver(j, nil) })
			}
		})
	}
}

func (r *run) awaitRoomToWake(ctx context.Context) error {
	return r.await(ctx, func() bool { return !r.woken.reaches(maxWoken) && !r.queue.Congested() })
}

// decodeItem finishes an item that asks for nothing.
func (p *partition) decodeItem(item *workqueue.Item) (d *delivery.Delivery) {
	var err error
	if item.Fact != nil {
		d, err = p.run.decode(item.Fact)
	}
	if d == nil && err == nil {
		p.Finish(item)
		p.reconsider(item.Key)
	}
	return d
}

// sendPace tells ingest of any change. Ingest heeds a report for a second, so a
// repeat keeps it waiting: but only while jobs are starting, or it would wait for nothing.
func (r *run) sendPace(last broker.Pace, repeat bool) broker.Pace {
	r.mu.Lock()
	pace := broker.Pace{From: r.id, Read: r.read, Full: slices.Sorted(maps.Keys(r.full)), Crowded: r.fresh.reaches(crowded)}
	repeat = repeat && (pace.Crowded || pace.Full != nil) && time.Since(r.turns.lastStart) < time.Second
	r.mu.Unlock()
	if repeat || pace.Read != last.Read || pace.Crowded != last.Crowded || !slices.Equal(pace.Full, last.Full) {
		r.Broker.SendPace(pace)
	}
	return pace
}
