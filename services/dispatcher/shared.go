package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// sharedAckWait is how long a killed process's first attempts wait for the next one.
	sharedAckWait = 3 * time.Second
	// sharedPending bounds the first attempts in flight, to all webhooks.
	sharedPending = 50_000
	// maxLag is how far the shared consumer may fall behind before a burst is
	// moved to its lanes, to let whoever waits behind it through.
	maxLag = 250 * time.Millisecond
)

var errGap = errors.New("messages were lost on the way from NATS")

func sharedConfig() jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{
		Durable: broker.DispatcherConsumer,
		FilterSubjects: []string{
			events.LogSubject("*", events.TypeDeliveryRequested),
			events.LogSubject("*", events.TypeDeliveryRetryRequested),
		},
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: sharedAckWait, MaxAckPending: sharedPending,
	}
}

// pullShared takes new requests from the record until ctx ends.
func (r *run) pullShared(ctx context.Context) error {
	return broker.Insist(ctx, r.Log, "read new deliveries", func() error {
		consumer, err := r.Broker.Log.CreateOrUpdateConsumer(ctx, sharedConfig())
		if err != nil {
			return fmt.Errorf("create consumer: %w", err)
		}
		delivered, err := r.takeOver(ctx, consumer)
		if err != nil {
			return err
		}
		return r.consume(ctx, consumer, delivered)
	})
}

func (r *run) anyOrdered() bool {
	return slices.ContainsFunc(r.Registry.Webhooks(events.AllSchemes), func(w *registry.Webhook) bool { return w.Ordered })
}

// consume routes what follows the consumer's delivery number last.
func (r *run) consume(ctx context.Context, consumer jetstream.Consumer, last uint64) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	started, broken := time.Now(), false
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		meta, err := msg.Metadata()
		if err != nil || broken {
			return
		}
		if broken = meta.Sequence.Consumer != last+1 && r.anyOrdered(); broken {
			fail(errGap)
			return
		}
		last = meta.Sequence.Consumer
		if j := r.hold(msg, meta, r.shared, nil); j != nil {
			// A crash can make JetStream forget that it has delivered a message at all.
			r.route(j, meta.NumDelivered > 1 || meta.Timestamp.Before(started))
		}
	}, r.Broker.Log.PullOptions()...)
	if err != nil {
		return fmt.Errorf("consume: %w", err)
	}
	select {
	case <-ctx.Done():
		consuming.Drain() // What has been prefetched goes to the lanes.
	case <-consuming.Closed():
		return errors.New("the consumer is gone")
	}
	select {
	case <-consuming.Closed():
	case <-r.working.Done():
	case <-time.After(recordGrace):
		consuming.Stop()
	}
	return context.Cause(ctx)
}

// route sends a new request on its way: to a slot if one is near, else to its webhook's lane.
func (r *run) route(j *job, maybeSeen bool) {
	hook := j.webhook()
	if hook == nil && r.Registry.Sync(r.working) == nil {
		hook = j.webhook() // It may be new, and ordered.
	}
	if r.stopping() || (!closed(hook) && r.belongsInLane(j, hook)) {
		j.putBack()
		return
	}
	r.fresh.admit(j)
	if maybeSeen || j.manual != nil {
		go j.prepare()
		return
	}
	j.endpoint.enqueue(j)
}

func (r *run) belongsInLane(j *job, hook *registry.Webhook) bool {
	stalled, busy := j.endpoint.load()
	if stalled || hook.Status == events.Paused || (hook.Ordered && j.manual == nil) {
		return true
	}
	if !r.fresh.full() || time.Since(j.stored) < maxLag {
		return false
	}
	// Moving a request costs about half as much as sending it, so it pays only if somebody gains.
	otherScheme, otherWebhook := r.ahead.othersBehind(j.sequence)
	return otherScheme || (otherWebhook && busy)
}
