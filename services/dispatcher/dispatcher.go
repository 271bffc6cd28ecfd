// Package dispatcher signs and sends deliveries, records each attempt, and
// leaves the waiting between attempts to JetStream.
//
// One shared consumer makes first attempts and never waits on a receiver. What
// fails or finds no free slot moves to one of its webhook's lanes: a consumer of
// its own, on the stream HOOKLINE_RETRY. docs/architecture.md has the picture.
package dispatcher

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/roles"
	"github.com/hookline/hookline/internal/sender"
	"github.com/hookline/hookline/internal/tracing"
)

// recordGrace is how long a shutdown waits for NATS once the last receiver has answered.
const recordGrace = 10 * time.Second

// Config is what the dispatcher needs.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	Sender   *sender.Sender
	// Tracer may be nil.
	Tracer *tracing.Tracer
	// UserAgent is sent unless a webhook sets its own.
	UserAgent string
	Metrics   *metrics.Metrics
	Log       zerolog.Logger
}

// Dispatcher is the service. One copy may run at a time, which is what keeps
// order, concurrency and rate limits exact.
type Dispatcher struct{ cfg Config }

// New validates cfg.
func New(cfg Config) (*Dispatcher, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Sender == nil || cfg.Metrics == nil {
		return nil, errors.New("the dispatcher needs a broker, a registry, a sender and metrics")
	}
	return &Dispatcher{cfg}, nil
}

// run is the state of one call of Run. All of it can be lost: the streams hold what is owed.
type run struct {
	Config
	id string
	// taking ends when no more work should be begun, and working when what has begun must be dropped.
	taking, working context.Context //nolint:containedctx // They are the run's lifetime.
	// pullers counts the goroutines that take work, and jobs the work that they have taken.
	pullers, jobs sync.WaitGroup

	ledger    *ledger
	mover     *mover
	naks      *naks
	ahead     lookahead
	shared    *source
	fresh     admission
	backlog   admission
	inFlight  atomic.Int64
	heldBytes atomic.Int64
	endpoints sync.Map // registry.WebhookKey to *endpoint
}

// Run delivers until ctx ends, and then lets the attempts in flight finish. It
// drops them instead if ctx ended with [broker.ErrLeadLost].
func (d *Dispatcher) Run(ctx context.Context) error {
	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), broker.ErrLeadLost) {
			stopWorking()
		} else if errors.Is(context.Cause(ctx), roles.ErrBorrowed) {
			time.AfterFunc(roles.DrainTime, stopWorking)
		}
	})()

	r := &run{
		Config: d.cfg, id: rand.Text()[:8], taking: taking, working: working,
		shared: newSource(), fresh: newAdmission(), backlog: newAdmission(), naks: &naks{},
	}
	r.mover = newMover(r)
	if err := r.Registry.Sync(ctx); err != nil {
		return err
	}
	var err error
	if r.ledger, err = openLedger(ctx, r.Broker); err != nil {
		return err
	}
	stopHints, err := r.Broker.OnHint(r.ahead.note)
	if err != nil {
		return err
	}
	defer stopHints()
	r.Registry.OnWebhookChange(r.webhookChanged)
	defer r.Registry.OnWebhookChange(nil)

	// Lanes that a restart finds must be known before a new one starts: an ordered lane waits for them.
	if err = r.findLanes(ctx); err == nil {
		r.pullers.Go(r.tendLanes)
		r.pullers.Go(func() {
			if broker.Sleep(taking, recoveryTime) == nil {
				_ = r.ledger.forget(taking) // The next start then reads a little more.
			}
		})
		err = r.pullShared(taking)
	}
	stopTaking()
	r.drain(stopWorking)
	return err
}

// drain returns once every job has ended.
func (r *run) drain(stopWorking context.CancelFunc) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.eachEndpoint((*endpoint).pump)
		r.pullers.Wait()
		r.jobs.Wait()
	}()
	for quiet := time.Now(); ; {
		select {
		case <-done:
			return
		case <-time.After(100 * time.Millisecond):
		}
		if r.inFlight.Load() > 0 {
			quiet = time.Now()
		} else if time.Since(quiet) > recordGrace {
			stopWorking()
		}
	}
}

func (r *run) stopping() bool { return r.taking.Err() != nil }

func (r *run) endpoint(key registry.WebhookKey) *endpoint {
	e, ok := r.endpoints.Load(key)
	if !ok {
		e, _ = r.endpoints.LoadOrStore(key, newEndpoint(r, key))
	}
	return e.(*endpoint) // The map holds nothing else.
}

func (r *run) eachEndpoint(visit func(*endpoint)) {
	for _, e := range r.endpoints.Range {
		visit(e.(*endpoint)) // The map holds nothing else.
	}
}

func (r *run) webhookChanged(key registry.WebhookKey) {
	if _, ok := r.endpoints.Load(key); ok {
		e := r.endpoint(key)
		e.pump()
		e.wakeLanes()
	}
}
