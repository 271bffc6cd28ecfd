// Package dispatcher takes requests from the record, and runs [delivery.Step] for
// each against the work queue and a destination. docs/architecture.md follows one delivery through these files:
//
//	intake.go    a job comes from the record, a timer or a backlog, and joins its webhook's line
//	turns.go     webhooks whose limits (limits.go) allow a request take turns to start one
//	             and scheme_limits.go holds all of a scheme's to its own, which report.go shares with other copies
//	deliver.go   the job is stepped: sent, recorded, and then finished or put to sleep
//	             and payload.go opens a sealed payload for it, or finds it erased
//	backlog.go   jobs that cannot start soon go to the work queue, and are read back later
//	polled.go    a polled webhook's jobs stay there, until poll.go acknowledges them or expire.go gives them up
//	recover.go   checkpoints, and the replay that follows a crash
//	balance.go   copies share the partitions out, and partition.go is the life of one that this copy owns
package dispatcher

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/quota"
	"github.com/hookline/hookline/internal/recent"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const tickInterval = 50 * time.Millisecond

// Config is what the dispatcher needs.
type Config struct {
	Broker      *broker.Broker
	Registry    *registry.Registry
	Payloads    *payload.Store
	Destination destination.Destination
	// PauseRetention keeps the record from being purged until resume is called. It is nil where nothing purges.
	PauseRetention func(ctx context.Context, lost func(error)) (resume func(), err error)
	Metrics        *metrics.Metrics
	Log            zerolog.Logger
}

// Dispatcher is the service. Every copy owns a share of the partitions. A webhook has one owner,
// which is what keeps order, concurrency and rate limits exact.
type Dispatcher struct{ cfg Config }

// New validates cfg.
func New(cfg Config) (*Dispatcher, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Payloads == nil || cfg.Destination == nil || cfg.Metrics == nil {
		return nil, errors.New("the dispatcher needs a broker, a registry, payloads, a destination and metrics")
	}
	return &Dispatcher{cfg}, nil
}

// run is the state of one call of Run. All of it can be lost: the record says what is owed.
type run struct {
	Config
	id    string
	began time.Time
	queue *workqueue.Queue
	// working ends when all that has begun must be dropped, and abort ends it.
	working context.Context //nolint:containedctx // It is the run's lifetime.
	abort   context.CancelCauseFunc
	// serving counts the partitions that have not been given up yet.
	serving sync.WaitGroup
	// stopFollowing returns once the reader of the record has ended.
	stopFollowing func()
	// tenures counts the partitions that have been taken.
	tenures uint32
	// paced is signalled when ingest should be told of the pace at once, and tickWanted when keepTime has work soon.
	paced, tickWanted chan struct{}
	// news is signalled when there may be something new to report on a scheme's limits.
	news     chan struct{}
	pollRoom *quota.Pool[string]

	marking sync.Mutex
	newest  broker.Mark

	// mu guards the rest, and every webhook, scheme and job. Nothing waits while holding it.
	mu sync.Mutex
	// partitions holds those that this copy owns, by number.
	partitions [workqueue.Partitions]*partition
	// read is how far the reader of the record has come.
	read uint64
	// seen holds the latest requests, since a crash of ingest can store one twice.
	seen     recent.Set[request]
	logs     map[uuid.UUID]*log
	webhooks map[registry.WebhookKey]*webhook
	schemes  map[string]*scheme
	// held weighs all jobs. fresh and woken weigh those from the record and from timers that have neither started nor been queued.
	held, fresh, woken load
	// full holds the schemes whose events ingest should wait with.
	full map[string]struct{}
	// peers holds the other copies' reports, by their ids.
	peers map[string]peer
	// running counts the jobs that have started and not ended, and inFlight those among them that hold a slot.
	running, inFlight int
	turns             turns
	backlogs          backlogs
}

// Run delivers until ctx ends, and then lets the attempts in flight finish. It
// drops them instead if ctx ended with [broker.ErrLeadLost], or a lease is lost.
func (d *Dispatcher) Run(ctx context.Context) error {
	working, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	taking, stopTaking := context.WithCancel(working)
	defer stopTaking()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), broker.ErrLeadLost) {
			abort(broker.ErrLeadLost)
		}
		stopTaking()
	})()
	r := &run{
		Config: d.cfg, id: rand.Text()[:8], began: time.Now(), working: working, abort: abort, stopFollowing: func() {},
		paced: make(chan struct{}, 1), tickWanted: make(chan struct{}, 1), news: make(chan struct{}, 1), peers: map[string]peer{},
		logs: map[uuid.UUID]*log{}, webhooks: map[registry.WebhookKey]*webhook{}, schemes: map[string]*scheme{},
		full: map[string]struct{}{}, backlogs: backlogs{unqueued: map[*webhook]struct{}{}}, pollRoom: quota.New[string](pollRoom, 2, poll.AskTimeout),
	}
	r.queue = workqueue.New(working, workqueue.Config{
		Broker: r.Broker, Registry: r.Registry, Newest: r.newestFact, Wake: r.wakeIn, AwaitRoom: r.awaitRoomToWake, Log: r.Log,
	})
	stopListening, err := limit.Listen(r.Broker, r.notePeer)
	if err != nil {
		return err
	}
	defer stopListening()
	r.Registry.OnWebhookChange(r.webhookChanged)
	defer r.Registry.OnWebhookChange(nil)
	r.Registry.OnErasure(r.wakeErased)
	defer r.Registry.OnErasure(nil)
	r.serving.Go(func() { r.keepTime(taking) })
	r.serving.Go(func() { r.reportLimits(taking) })

	err = r.balance(taking)
	stopTaking()
	r.stopFollowing()
	r.serving.Wait()
	return cmp.Or(context.Cause(working), ctx.Err(), err)
}

// keepTime does what no event prompts. It ticks only on request, so a dispatcher at rest sleeps.
func (r *run) keepTime(ctx context.Context) {
	tidy := time.NewTicker(idleAfter)
	defer tidy.Stop()
	tick := time.After(tickInterval)
	for last, wanted := (broker.Pace{}), r.tickWanted; ; {
		select {
		case <-r.paced:
			last = r.sendPace(last, false)
			broker.Signal(r.tickWanted)
		case <-wanted:
			tick, wanted = time.After(tickInterval), nil
		case <-tick:
			wanted = r.tickWanted
			r.locked(r.queueTheLate)
			if last = r.sendPace(last, true); last.Crowded || last.Full != nil {
				broker.Signal(r.tickWanted)
			}
		case <-tidy.C:
			r.locked(r.forgetIdle)
		case <-ctx.Done():
			return
		}
	}
}

// locked makes a change, and then starts whatever that allows.
func (r *run) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.startJobs()
	r.startDrains()
}

// webhookChanged lets the webhook's jobs see the change, sleeping ones too if it can end them or they now hold others up.
func (r *run) webhookChanged(key registry.WebhookKey) {
	r.locked(func() {
		p := r.partitions[workqueue.PartitionOf(key)]
		if p == nil || (r.webhooks[key] == nil && p.Status(key) == (workqueue.Status{})) {
			return
		}
		w := p.webhook(key)
		if hook := w.settings(); closed(hook) || hook.Ordered || polled(hook) {
			p.WakeAll(key)
		}
		w.cancelExpiry()
		w.polling.announced = false
		r.reconsider(w)
	})
}
