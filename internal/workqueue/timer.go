package workqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// timersEach bounds a partition's timers, not counting its overflow. The last quarter of them are kept for single webhooks.
	timersEach = 16
	// MaxTimers bounds the consumers that the queue keeps, whatever the number of webhooks.
	MaxTimers = Partitions * (timersEach + 1)
	// readers is how many consumers are left to short reads, where an account limits them.
	readers = 52
	// MostConsumers is all that the queue has use for.
	MostConsumers = MaxTimers + readers
	// FewestConsumers gives each partition its overflow timer, and leaves a few to read with.
	FewestConsumers = Partitions + 4
	// maxSleeping bounds a timer. JetStream looks through all that it holds whenever one comes due.
	maxSleeping = contract.MaxWaiting
	// largeShare is how many sleeping retries earn a webhook a timer of its own, so that it cannot fill a shared one.
	largeShare = maxSleeping / 10
	// overflow names the timer for schedules past the bound. It has no BackOff, so naks alone time it.
	overflow        = "overflow"
	overflowAckWait = 30 * time.Second

	fetchCount = 128
	fetchWait  = 5 * time.Second
)

var errLostDelivery = errors.New("a message was lost on its way from NATS")

// timer is the consumer of one partition's retries that share a schedule.
//
// The consumer lives in one server's memory, and is made anew at each start and after any
// doubt. JetStream then delivers all that it holds, and each item is sent or put back to
// sleep by its recorded due time. Nothing else could find what a crash caught in flight.
type timer struct {
	partition int
	// name is overflow, or a policy's revision and then "-" and a webhook's id or a unique text.
	name    string
	backOff []time.Duration
	// live is under the queue's lock.
	live int
}

// ackWait is how long after a message's nth delivery, or its last heartbeat, it is delivered again.
func (t *timer) ackWait(delivered int) time.Duration {
	if len(t.backOff) == 0 {
		return overflowAckWait
	}
	return t.backOff[min(delivered, len(t.backOff))-1]
}

func (t *timer) isLast(delivered int) bool { return len(t.backOff) > 0 && delivered > len(t.backOff) }

func (t *timer) subjects() string { return subjectPrefix(t.partition, sleepPrefix+t.name) + ">" }

func (t *timer) config(run string) jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		Name: fmt.Sprintf("%s%s-%d-%s-%s", sleepPrefix, run, t.partition, t.name, nuid.Next()), FilterSubject: t.subjects(),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: t.ackWait(1), MaxAckPending: maxSleeping,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	}
	// Attempt 1 is made before a message comes here. Delivery 1 only starts the first wait, so delivery n is attempt n.
	if len(t.backOff) > 0 {
		config.MaxDeliver, config.BackOff = len(t.backOff)+1, t.backOff
	}
	return config
}

func (p *Partition) schedule(revision string) (waits []time.Duration) {
	if rules, ok := p.cfg.Registry.Policy(revision); ok {
		for _, wait := range rules.Schedule {
			waits = append(waits, wait.Std())
		}
	}
	return waits
}

// timerFor names the timer for a webhook's next retry. The caller holds the lock.
func (p *Partition) timerFor(key registry.WebhookKey, revision string) string {
	sleeping, own := 0, key.ID.String()
	for _, sub := range p.subjects[key] {
		if sub.timer != nil {
			sleeping += sub.live
		}
	}
	timers, waits := p.timers, p.schedule(revision)
	for name, t := range timers {
		_, owner, _ := strings.Cut(name, "-")
		shared := len(owner) != len(own)
		if slices.Equal(t.backOff, waits) && (owner == own || (shared && sleeping < largeShare && t.live < maxSleeping)) {
			return name
		}
	}
	switch allowed := timersWithin(p.cfg.Broker.MaxConsumers()); {
	case sleeping >= largeShare && len(timers) < allowed:
		return revision + "-" + own
	case len(timers) >= allowed-allowed/4:
		return overflow
	}
	return revision + "-" + strconv.FormatInt(time.Now().UnixNano(), 36)
}

// timersWithin lowers timersEach to what an account's limit on consumers leaves a partition.
func timersWithin(maxConsumers int) int {
	if maxConsumers == 0 {
		return timersEach
	}
	return min(timersEach, max(0, (maxConsumers-readers)/Partitions-1))
}

// timer returns the timer of this name, which is made if it is missing. The caller holds the lock.
func (p *Partition) timer(name string) *timer {
	if p.timers[name] == nil {
		revision, _, _ := strings.Cut(name, "-")
		p.timers[name] = &timer{partition: p.Number, name: name, backOff: p.schedule(revision)}
		p.start(p.timers[name])
	}
	return p.timers[name]
}

// StartTimers hands items to Config.Wake until ctx ends.
func (p *Partition) StartTimers(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timing = ctx
	for _, t := range p.timers {
		p.start(t)
	}
	p.background.Go(func() {
		_ = broker.Insist(ctx, p.cfg.Log, "remove old timers", func() error { return p.removeOldTimers(ctx) })
	})
}

func (p *Partition) start(t *timer) {
	if ctx := p.timing; ctx != nil && ctx.Err() == nil {
		p.background.Go(func() { _ = broker.Insist(ctx, p.cfg.Log, "time retries", func() error { return p.consume(ctx, t) }) })
	}
}

// removeOldTimers is needed because a consumer with messages pending does not expire.
func (p *Partition) removeOldTimers(ctx context.Context) error {
	var old []string
	names := p.cfg.Broker.Retry.ConsumerNames(ctx)
	for name := range names.Name() {
		rest, isTimer := strings.CutPrefix(name, sleepPrefix)
		if run, rest, _ := strings.Cut(rest, "-"); isTimer && run != p.run && strings.HasPrefix(rest, strconv.Itoa(p.Number)+"-") {
			old = append(old, name)
		}
	}
	for _, name := range old {
		_ = p.cfg.Broker.Retry.DeleteConsumer(ctx, name) // One on a server that is down goes when that is back.
	}
	return names.Err()
}

// consume returns nil once the timer is empty and forgotten.
func (p *Partition) consume(ctx context.Context, t *timer) error {
	b, config := p.cfg.Broker, t.config(p.run)
	reconnects := b.Conn.Stats().Reconnects
	defer func() { go b.Retry.DeleteConsumer(context.WithoutCancel(ctx), config.Name) }() //nolint:errcheck // The next start removes it.
	consumer, err := p.createConsumer(ctx, config)
	if err != nil {
		return err
	}
	current, stop := b.Retry.UntilBehind(ctx, consumer, fetchWait)
	defer stop()
	for fetched := uint64(0); ; {
		before := fetched
		if fetched, err = p.fetch(current, consumer, fetched); err != nil {
			return cmp.Or(context.Cause(current), err)
		}
		if b.Conn.Stats().Reconnects != reconnects {
			return errLostDelivery // Or a nak.
		}
		if fetched > before {
			continue
		}
		// No later message has come to show a gap.
		if info, err := consumer.Info(ctx); err != nil {
			return fmt.Errorf("read consumer: %w", err)
		} else if info.Delivered.Consumer != fetched {
			return errLostDelivery
		} else if info.NumPending == 0 && info.NumAckPending == 0 && p.retire(t) {
			return nil
		}
	}
}

// createConsumer makes few at a time, so that a start with many schedules does not crowd out other requests to JetStream.
func (p *Partition) createConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	p.creating <- struct{}{}
	defer func() { <-p.creating }()
	consumer, err := p.cfg.Broker.Retry.CreateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("create consumer: %w", err)
	}
	return consumer, nil
}

// fetch makes one pull, and returns the consumer's count of deliveries after it.
func (p *Partition) fetch(ctx context.Context, consumer jetstream.Consumer, fetched uint64) (uint64, error) {
	if err := p.cfg.AwaitRoom(ctx); err != nil {
		return fetched, err
	}
	// The pull expires at the server a little before this deadline, so no message is sent after it.
	fetching, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	options := []jetstream.FetchOpt{jetstream.FetchContext(fetching), jetstream.FetchMaxBytes(p.cfg.Broker.Retry.PullBytes())}
	if p.cfg.Broker.Shared() {
		options = append(options, jetstream.FetchHeartbeat(time.Second))
	}
	batch, err := consumer.Fetch(broker.PullCount(consumer, fetchCount), options...)
	if err != nil {
		return fetched, fmt.Errorf("fetch: %w", err)
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if fetched++; err != nil || meta.Sequence.Consumer != fetched {
			return fetched, errLostDelivery
		}
		if it := p.delivered(msg, meta); it != nil {
			p.cfg.Wake(p, it)
		}
	}
	if errors.Is(batch.Error(), context.DeadlineExceeded) {
		return fetched, ctx.Err()
	}
	return fetched, batch.Error()
}

// delivered returns nil if the owner has the message already, or is done with it.
func (p *Partition) delivered(msg jetstream.Msg, meta *jetstream.MsgMetadata) (fresh *Item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub := p.parse(msg.Subject()); sub != nil {
		if fresh = p.take(sub, broker.Delivered(msg, meta)); fresh == nil {
			p.tidy(sub)
		}
	}
	if it := p.taken[meta.Sequence.Stream]; it != nil {
		p.hold(it, msg, int(meta.NumDelivered)) //nolint:gosec // Far below 2^31.
	} else {
		_ = msg.Ack()
	}
	return fresh
}

func (p *Partition) retire(t *timer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.live > 0 {
		return false
	}
	delete(p.timers, t.name)
	return true
}
