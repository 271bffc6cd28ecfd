package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// lanePending bounds the retries that wait on a lane's timers. JetStream
	// rewrites that set ten times a second, which at 100,000 takes a fifth of a core.
	lanePending = contract.MaxWaiting
	// laneAckWait is that of lanes without a schedule.
	laneAckWait = 10 * time.Second
	fetchWait   = 5 * time.Second
)

// laneName tells one webhook's lanes apart.
type laneName string

const (
	// queueLane holds first attempts that wait for a slot. If the webhook is
	// ordered it gives out one message at a time, and that one's retries wait in it.
	queueLane laneName = "queue"
	// manualLane holds manual retries that wait for a slot.
	manualLane laneName = "manual"
)

const retryPrefix = "retry-"

// retryLane holds the deliveries that wait for a retry under one policy.
func retryLane(revision string) laneName { return laneName(retryPrefix + revision) }

func (n laneName) revision() (string, bool) { return strings.CutPrefix(string(n), retryPrefix) }

func (n laneName) subject(key registry.WebhookKey) string {
	return broker.RetryPrefix + key.Scheme + "." + key.ID.String() + "." + string(n)
}

func (n laneName) consumer(key registry.WebhookKey) string {
	return key.Scheme + "_" + key.ID.String() + "_" + string(n)
}

// lane pulls from one consumer of HOOKLINE_RETRY.
//
// Its remedy for everything is to make that consumer anew. JetStream then
// delivers all that the lane holds, and each message is sent, ended or put
// back to sleep by its recorded due time. That resumes a killed process's work
// at once, frees messages whose last delivery a crash took, and ends the
// deliveries of a webhook that is deleted or disabled.
type lane struct {
	endpoint *endpoint
	name     laneName
	source   *source
	woken    chan struct{}
	// config is that of the present consumer, and is replaced only while the lane holds no job.
	config atomic.Pointer[jetstream.ConsumerConfig]
	// fetched is the consumer's count of deliveries, as far as they have arrived.
	fetched atomic.Uint64
	// naking counts the held jobs that only wait for the next burst of naks.
	naking    atomic.Int64
	heldBytes atomic.Int64
	// messageBytes is the size of the latest messages, the largest counting most. It belongs to serve.
	messageBytes int64
	// missedAt is the delivery that tend, its only user, last found missing.
	missedAt uint64

	// The rest is under the endpoint's lock.
	mode laneMode
	// interrupt makes the lane start again.
	interrupt context.CancelFunc
	// opened counts the times that the lane was asked for, to tell whether it was since it was found empty.
	opened  int
	retired bool
}

// laneMode is what, of a webhook, a lane's consumer depends on.
type laneMode struct {
	ordered, closed bool
	// blocking marks a retry lane that an ordered queue waits for.
	blocking bool
	created  int64
}

func (l *lane) modeFor(hook *registry.Webhook) laneMode {
	if closed(hook) {
		return laneMode{closed: true}
	}
	_, retries := l.name.revision()
	return laneMode{ordered: hook.Ordered && l.name == queueLane, blocking: hook.Ordered && retries, created: hook.CreatedDate.UnixMicro()}
}

func (l *lane) isOrdered() bool { return l.config.Load().MaxAckPending == 1 }

// holdsRetries reports whether a failed delivery waits in this lane, rather than moving on.
func (l *lane) holdsRetries() bool { return l.isOrdered() || len(l.config.Load().BackOff) > 0 }

func (l *lane) isLastDelivery(delivered int) bool {
	limit := l.config.Load().MaxDeliver
	return limit > 0 && delivered >= limit
}

// ackWait is how long after a message's nth delivery, or its last heartbeat, it is delivered again.
func (l *lane) ackWait(delivered int) time.Duration {
	if steps := l.config.Load().BackOff; len(steps) > 0 {
		return steps[min(delivered, len(steps))-1]
	}
	return laneAckWait
}

func (l *lane) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func (l *lane) leaving(jobs int64) {
	l.naking.Add(jobs)
	l.wake()
}

// serve runs the lane until it is retired or the dispatcher stops.
func (l *lane) serve() {
	r := l.endpoint.run
	for !r.stopping() {
		ctx, mode, ok := l.endpoint.beginLane(l)
		if !ok {
			return
		}
		err := l.pull(ctx, mode)
		if ctx.Err() == nil {
			r.Log.Warn().Err(err).Str("lane", l.name.consumer(l.endpoint.key)).Msg("a lane stopped; starting it again")
			_ = broker.Sleep(ctx, time.Second)
		}
		l.endpoint.recall(l)
		for l.source.count() > 0 {
			<-l.woken
			l.endpoint.recall(l)
		}
	}
}

func (l *lane) pull(ctx context.Context, mode laneMode) error {
	consumer, err := l.recreate(ctx, mode)
	if err != nil {
		return err
	}
	for {
		room := min(l.endpoint.roomIn(l), l.affordable())
		if room <= 0 {
			select {
			case <-l.woken:
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := l.fetch(ctx, consumer, room); err != nil {
			return err
		}
	}
}

func (l *lane) fetch(ctx context.Context, consumer jetstream.Consumer, room int) error {
	// The pull expires at the server a little before this deadline, so no message is sent after it.
	fetching, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	batch, err := consumer.Fetch(room, append(l.endpoint.run.Broker.Retry.FetchOptions(), jetstream.FetchContext(fetching))...)
	if err != nil {
		return fmt.Errorf("fetch: %w", err)
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			continue
		}
		// A message lost on its last delivery would never come again.
		if meta.Sequence.Consumer > l.fetched.Swap(meta.Sequence.Consumer)+1 {
			return errGap
		}
		l.messageBytes = max(int64(len(msg.Data())), l.messageBytes*7/8)
		if j := l.endpoint.run.hold(msg, meta, l.source, l); j != nil {
			go j.prepare()
		}
	}
	if errors.Is(batch.Error(), context.DeadlineExceeded) {
		return ctx.Err() // Silence is an election, which a new consumer would only have to hold again.
	}
	return batch.Error()
}

func (l *lane) recreate(ctx context.Context, mode laneMode) (jetstream.Consumer, error) {
	r, key := l.endpoint.run, l.endpoint.key
	config := jetstream.ConsumerConfig{
		Durable: l.name.consumer(key), FilterSubject: l.name.subject(key),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: laneAckWait, MaxAckPending: lanePending,
	}
	if mode.ordered {
		config.MaxAckPending = 1
	}
	if revision, ok := l.name.revision(); ok {
		rules, err := r.policy(revision)
		if err != nil {
			return nil, err
		}
		// Attempt 1 is made before a message comes here. Delivery 1 only starts the
		// first wait, so delivery n is attempt n.
		config.MaxDeliver, config.AckWait = rules.MaxAttempts(), 0
		for _, wait := range rules.Schedule {
			config.BackOff = append(config.BackOff, wait.Std())
		}
	}
	l.config.Store(&config)
	l.fetched.Store(0)
	if err := r.deleteConsumer(ctx, config.Durable); err != nil {
		return nil, err
	}
	consumer, err := r.Broker.Retry.CreateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("create consumer: %w", err)
	}
	return consumer, nil
}

func (r *run) deleteConsumer(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	if err := r.Broker.Retry.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("delete consumer: %w", err)
	}
	return nil
}
