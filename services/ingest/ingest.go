// Package ingest turns each published event into facts: a delivery.requested
// for every webhook that wants it, or else an event.unmatched or event.rejected.
//
// One reader sorts the events into an inbox for each scheme (inbox.go). The schemes
// then take turns (turn.go) at fan-out (fanout.go), each in its own order, and no
// faster than the dispatchers take their requests or the disk has room for them.
// A scheme that is at one of its limits waits before its turn (limits.go).
// A sealed event's payload is stored before its facts (privacy.go).
package ingest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
)

// Config is what ingest needs.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	Payloads *payload.Store
	// MaxPayload is in bytes. A larger message is rejected.
	MaxPayload int
	Metrics    *metrics.Metrics
	Log        zerolog.Logger
}

// Ingest is the service. One copy may run at a time, which keeps each scheme's events in order.
type Ingest struct {
	cfg  Config
	pace broker.Pacer
}

// New validates cfg.
func New(cfg Config) (*Ingest, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Payloads == nil || cfg.Metrics == nil || cfg.MaxPayload <= 0 {
		return nil, errors.New("ingest needs a broker, a registry, payloads, metrics and a payload limit")
	}
	return &Ingest{cfg: cfg}, nil
}

// run is the state of one call of Run.
type run struct {
	Config
	workers *errgroup.Group
	pace    *broker.Pacer
	// steady, burst and slow are the classes in which schemes wait for a turn.
	steady, burst, slow *class
	// newcomers counts a scheme that has been quiet as steady, unless very many begin at once.
	newcomers *rate.Limiter
	// readers holds a token for each scheme that is catching up from the stream, and toRead counts those that wait for one.
	readers chan struct{}
	toRead  atomic.Int64
	// backlogs is what the dispatchers have reported, and news is signalled when ingest has something to report.
	backlogs limit.Tally
	news     chan struct{}

	mu      sync.Mutex
	inboxes map[string]*inbox
	// read is the last event that has been sorted into an inbox, and buffered is the bytes that all inboxes hold.
	read     uint64
	buffered int
	// newest is ingest's last fact in the record, and recordEnd a position that all its later ones lie past.
	newest    broker.Mark
	recordEnd uint64
	// payloadsEnd is the same for its sealed payloads, in their stream.
	payloadsEnd uint64
	// written holds the facts that an earlier run recorded past its checkpoint. They are of events through writtenThrough.
	written        map[uuid.UUID]bool
	writtenThrough uint64
}

// Run fans events out until ctx ends or a write fails. The next Run goes on
// from the same place, and writes no fact that the record already has.
func (in *Ingest) Run(ctx context.Context) error {
	r := &run{Config: in.cfg, pace: &in.pace, readers: make(chan struct{}, maxReaders), newcomers: rate.NewLimiter(50, 20), inboxes: map[string]*inbox{}}
	r.steady, r.burst, r.slow = newClasses()
	r.news = make(chan struct{}, 1)
	at, err := r.resume(ctx)
	if err != nil {
		return err
	}
	stopPace, err := r.Broker.OnPace(r.pace.Note)
	if err != nil {
		return err
	}
	defer stopPace()
	stopTally, err := limit.Listen(r.Broker, r.backlogs.Note)
	if err != nil {
		return err
	}
	defer stopTally()

	saver := &saver{run: r, fallbacks: at.Fallbacks}
	r.workers, ctx = errgroup.WithContext(ctx)
	r.workers.Go(func() error { return saver.keepSaved(ctx) })
	r.workers.Go(func() error { return r.keepReporting(ctx) })
	r.workers.Go(func() error { return r.readEvents(ctx) })
	err = r.workers.Wait()
	saver.save(context.WithoutCancel(ctx))
	return err
}

func (r *run) readEvents(ctx context.Context) error {
	if err := r.Registry.Sync(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	for _, in := range r.inboxes {
		r.begin(ctx, in)
	}
	after := r.read
	r.mu.Unlock()
	return r.Broker.Events.Follow(ctx, broker.Range{After: after}, func(batch []broker.Message) error {
		if err := r.Registry.Sync(ctx); err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, m := range batch {
			r.sort(ctx, m)
		}
		return ctx.Err()
	})
}
