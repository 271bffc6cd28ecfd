// Package dispatcher takes requests from the record, and runs [delivery.Step] for
// each against the work queue and a destination. docs/architecture.md follows one delivery through these files:
//
//	intake.go    a job comes from the record, a timer or a backlog, and joins its webhook's line
//	turns.go     webhooks whose limits (limits.go) allow a request take turns to start one
//	deliver.go   the job is stepped: sent, recorded, and then finished or put to sleep
//	backlog.go   jobs that cannot start soon go to the work queue, and are read back later
//	recover.go   checkpoints, and the replay that follows a crash
package dispatcher

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/recent"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	tickInterval = 50 * time.Millisecond
	// stopGrace is how long a shutdown waits for NATS once the last receiver has answered.
	stopGrace = 10 * time.Second
)

// Config is what the dispatcher needs.
type Config struct {
	Broker      *broker.Broker
	Registry    *registry.Registry
	Destination destination.Destination
	// PauseRetention keeps the record from being purged until resume is called. It is nil where nothing purges.
	PauseRetention func(ctx context.Context, lost func(error)) (resume func(), err error)
	Metrics        *metrics.Metrics
	Log            zerolog.Logger
}

// Dispatcher is the service. One copy runs at a time and owns every partition,
// which is what keeps order, concurrency and rate limits exact.
type Dispatcher struct{ cfg Config }

// New validates cfg.
func New(cfg Config) (*Dispatcher, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Destination == nil || cfg.Metrics == nil {
		return nil, errors.New("the dispatcher needs a broker, a registry, a destination and metrics")
	}
	return &Dispatcher{cfg}, nil
}

// run is the state of one call of Run. All of it can be lost: the record says what is owed.
type run struct {
	Config
	id    string
	queue *workqueue.Queue
	// taking ends when no more work should be begun, and working when what has begun must be dropped.
	taking, working context.Context //nolint:containedctx // They are the run's lifetime.
	// work counts the goroutines that a shutdown waits for.
	work sync.WaitGroup
	// sending counts the attempts that wait for a receiver.
	sending atomic.Int64
	// read is the position in the record through which every request has been taken.
	read atomic.Uint64
	// seen holds the latest requests' ids, since a crash of ingest can store one twice. It belongs to the reader of the record.
	seen recent.Set[uuid.UUID]
	// paced is signalled when ingest should be told of the pace at once, and tickWanted when keepTime has work soon.
	paced, tickWanted chan struct{}

	marking sync.Mutex
	newest  broker.Mark

	// mu guards the rest, and every webhook, scheme and job. Nothing waits while holding it.
	mu       sync.Mutex
	stopped  bool
	jobs     map[*job]struct{}
	logs     map[uuid.UUID]*log
	webhooks map[registry.WebhookKey]*webhook
	schemes  map[string]*scheme
	// held weighs all jobs. fresh and woken weigh those from the record and from timers that have neither started nor been queued.
	held, fresh, woken load
	// full holds the schemes whose events ingest should wait with.
	full map[string]struct{}
	// running counts the jobs that have started and not ended, and inFlight those among them that hold a slot.
	running, inFlight int
	turns             turns
	backlogs          backlogs
}

// Run delivers until ctx ends, and then lets the attempts in flight finish. It
// drops them instead if ctx ended with [broker.ErrLeadLost].
func (d *Dispatcher) Run(ctx context.Context) error {
	working, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	taking, stopTaking := context.WithCancel(working)
	defer stopTaking()
	defer context.AfterFunc(ctx, func() {
		if stopTaking(); errors.Is(context.Cause(ctx), broker.ErrLeadLost) {
			abort(broker.ErrLeadLost)
		}
	})()
	r := &run{
		Config: d.cfg, id: rand.Text()[:8], taking: taking, working: working,
		paced: make(chan struct{}, 1), tickWanted: make(chan struct{}, 1),
		jobs: map[*job]struct{}{}, logs: map[uuid.UUID]*log{}, webhooks: map[registry.WebhookKey]*webhook{}, schemes: map[string]*scheme{},
		full: map[string]struct{}{}, backlogs: backlogs{unqueued: map[*webhook]struct{}{}},
	}
	// Until the first attempt there is nothing to finish.
	spare := context.AfterFunc(taking, func() { abort(context.Cause(ctx)) })
	if err := r.recover(abort); !spare() || err != nil {
		return errors.Join(err, ctx.Err())
	}
	r.Metrics.PartitionsOwned.Set(workqueue.Partitions)
	defer r.Metrics.PartitionsOwned.Set(0)

	var saving sync.WaitGroup
	drained := make(chan struct{})
	saving.Go(func() { r.keepCheckpoints(drained, abort) })
	r.Registry.OnWebhookChange(r.webhookChanged)
	defer r.Registry.OnWebhookChange(nil)
	r.work.Go(r.keepTime)
	r.queue.StartTimers(taking)
	for _, key := range r.queue.Webhooks() {
		r.webhookChanged(key)
	}

	err := r.followRecord()
	stopTaking()
	r.locked(func() { r.stopped = true })
	go r.limitShutdown(abort)
	r.work.Wait()
	close(drained)
	saving.Wait()
	r.queue.Wait()
	return errors.Join(context.Cause(working), err)
}

// limitShutdown waits for receivers as long as their timeouts allow, but not for a NATS that is down.
func (r *run) limitShutdown(abort func(error)) {
	for quiet := time.Now(); time.Since(quiet) < stopGrace && broker.Sleep(r.working, tickInterval) == nil; {
		if r.sending.Load() > 0 {
			quiet = time.Now()
		}
	}
	abort(context.DeadlineExceeded)
}

// keepTime does what no event prompts. It ticks only on request, so a dispatcher at rest sleeps.
func (r *run) keepTime() {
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
		case <-r.taking.Done():
			return
		}
	}
}

// locked makes a change, and then starts whatever that allows.
func (r *run) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if change(); !r.stopped && r.taking.Err() == nil {
		r.startJobs()
		r.startDrains()
	}
}

// webhookChanged lets the webhook's jobs see the change, sleeping ones too if it can end them or they now hold others up.
func (r *run) webhookChanged(key registry.WebhookKey) {
	r.locked(func() {
		if r.webhooks[key] == nil && r.queue.Status(key) == (workqueue.Status{}) {
			return
		}
		w := r.webhook(key)
		if hook := w.settings(); closed(hook) || hook.Ordered {
			r.queue.WakeAll(key)
		}
		r.reconsider(w)
	})
}
