// Package replay sends a webhook the kept events that it has no log of, or only ones whose transformation failed.
//
// The views say which those are, and they trail the record. So a replay first waits for its scheme's
// turn, for ingest to finish the events of its range, and for the views to show all that the record has (wait.go).
package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
)

const (
	// filterTurn is how long a replay evaluates filters or transformations before it makes way for another.
	filterTurn = 20 * time.Millisecond
	// turnBytes of transformed bodies end a turn too.
	turnBytes = 8 << 20
)

// Replayer is safe for concurrent use.
type Replayer struct {
	broker   *broker.Broker
	registry *registry.Registry
	views    *views.Store
	queued   *queued.Finder
	// filtering leaves filters and transformations a quarter of the threads, as ingest does with slow ones.
	filtering *semaphore.Weighted

	mu sync.Mutex
	// running holds, for each scheme that has a replay, a channel that its end closes.
	running map[string]chan struct{}
}

// New does nothing until it is asked.
func New(b *broker.Broker, r *registry.Registry, v *views.Store, q *queued.Finder) *Replayer {
	return &Replayer{
		broker: b, registry: r, views: v, queued: q,
		filtering: semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/4))), running: map[string]chan struct{}{},
	}
}

// Job is one replay. It may last for minutes, so it asks again and again for what can change.
type Job struct {
	Scheme, Actor string
	// Since and Until bound when the events were accepted, both included.
	Since, Until time.Time
	// Retention is the scheme's. An older event may have had a log that has expired, and is left out.
	Retention func() time.Duration
	// Webhook returns it as it stands, or why the replay must end.
	Webhook func(context.Context) (*registry.Webhook, error)
	// ViewsError words an error that comes from the database.
	ViewsError func(error) error
}

// Result is what a replay has done.
type Result struct {
	// Count is the number of new logs.
	Count int
	// Through is set if the replay ended before Until, because later events still wait for fan-out.
	Through time.Time
}

// run is the state of one call of Run.
type run struct {
	*Replayer
	Job
	Result
	hook  *registry.Webhook
	lease *broker.Lease
	pace  broker.Pacer
}

// Run counts the logs that it has made, even after an error. They are in the record in the order of their events.
func (p *Replayer) Run(ctx context.Context, job Job) (Result, error) {
	r := &run{Replayer: p, Job: job}
	err := r.replay(ctx)
	return r.Result, err
}

func (r *run) replay(ctx context.Context) (err error) {
	if r.hook, err = r.Webhook(ctx); err != nil {
		return err
	}
	release, err := r.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := r.awaitEvents(ctx); err != nil {
		return err
	}
	if r.hook, err = r.Webhook(ctx); err != nil {
		return err
	}
	stop, err := r.broker.OnPace(r.pace.Note)
	if err != nil {
		return err
	}
	defer stop()

	var failure error
	err = r.views.EachEvent(ctx, views.EventRange{Scheme: r.Scheme, Since: r.Since, Until: r.Until, Wanted: r.missed}, func(batch []*views.Kept) error {
		failure = r.send(ctx, batch)
		return failure
	})
	if failure != nil {
		return failure
	}
	return r.ViewsError(err)
}

// missed decides all that needs no payload.
func (r *run) missed(event *views.Kept) bool {
	return event.ErasedDate == nil && !slices.Contains(event.Webhooks, r.hook.ID) && r.hook.Wants(event.Type, event.Channels) && time.Since(event.CreatedDate) < r.Retention()
}

// send records a request for each event of the batch that passes the filter, no faster than the dispatchers take them.
func (r *run) send(ctx context.Context, batch []*views.Kept) error {
	batch, err := r.passing(ctx, slices.DeleteFunc(batch, func(event *views.Kept) bool { return event.Sealed != nil && event.Content == nil }))
	for more := true; more && err == nil; more = len(batch) > 0 { // Even an empty batch notices that the replay must end.
		batch, err = r.sendSome(ctx, batch)
	}
	return err
}

// sendSome makes one write, and returns the events that are left.
func (r *run) sendSome(ctx context.Context, batch []*views.Kept) (rest []*views.Kept, err error) {
	if err = r.pace.Await(ctx, func(p broker.Pace) bool { return p.Crowded || slices.Contains(p.Full, r.Scheme) }); err != nil {
		return nil, err
	}
	if r.hook, err = r.Webhook(ctx); err != nil {
		return nil, err
	}
	facts, err := r.requests(ctx, batch)
	if err != nil {
		return nil, err
	}
	if !r.lease.Held() {
		return nil, broker.ErrLeadLost
	}
	// The write must have ended before the next replay looks for its logs.
	recorded, err := r.broker.TryRequest(context.WithoutCancel(ctx), facts...)
	r.Count += recorded
	return batch[len(facts):], err
}

// requests returns those of the whole batch, or of as much as the webhook's transformation gets through in a turn.
func (r *run) requests(ctx context.Context, batch []*views.Kept) (facts []events.Fact, _ error) {
	transforms := r.hook.Transform != ""
	if transforms {
		if err := r.filtering.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer r.filtering.Release(1)
	}
	began, size := time.Now(), 0
	for _, event := range batch {
		fact, bytes := r.request(event)
		if facts, size = append(facts, fact), size+bytes; transforms && (size >= turnBytes || time.Since(began) >= filterTurn) {
			break
		}
	}
	return facts, nil
}

func (r *run) passing(ctx context.Context, batch []*views.Kept) (passed []*views.Kept, err error) {
	if r.hook.Filter == "" {
		return batch, nil
	}
	for len(batch) > 0 {
		if err := r.filtering.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		for began := time.Now(); len(batch) > 0 && time.Since(began) < filterTurn; batch = batch[1:] {
			if passes, _ := r.hook.Passes(&filter.Event{Type: batch[0].Type, Payload: []byte(batch[0].Data)}); passes {
				passed = append(passed, batch[0])
			}
		}
		r.filtering.Release(1)
	}
	return passed, nil
}

// logID is the same in every replay that finds the same logs, so one whose write
// was stored after it had seemed to fail makes no second log when it is repeated.
func (r *run) logID(event *views.Kept) uuid.UUID {
	name := sha256.Sum256([]byte(event.ID))
	origin := binary.BigEndian.Uint64(name[:])
	for _, failed := range event.FailedTransforms {
		if failed.Webhook == r.hook.ID {
			origin += binary.BigEndian.Uint64(failed.Log[8:])
		}
	}
	return events.DeriveID(event.CreatedDate, origin, r.hook.ID)
}

// request begins a log, and returns the size of its body.
func (r *run) request(event *views.Kept) (events.Fact, int) {
	id := r.logID(event)
	request := r.registry.Request(r.hook, &filter.Event{Type: event.Type, Payload: []byte(event.Data), ID: event.ID, Time: event.CreatedDate}, event.Data)
	request.Replay = &events.Replay{EventDate: event.CreatedDate, EventSequence: event.Sequence}
	var notMatched []events.NotMatched
	if event.Status == views.EventUnmatched { // From now on this log keeps it.
		notMatched = event.NotMatched
	}
	request.Matching = r.broker.Fitting(events.NewMatching(event.Channels, notMatched), request.Payload, request.EventPayload)
	request.SubjectHash = event.SubjectHash
	fact := events.Fact{ID: id, Time: events.Now(), Scheme: r.Scheme, Subject: id.String(), Actor: r.Actor, Data: request}
	if event.Sealed != nil {
		event.Content.SealFact(fact, event.Sealed)
	}
	return fact, len(request.Payload)
}
