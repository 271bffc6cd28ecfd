package dispatcher

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

const tendInterval = 2 * time.Second

// findLanes opens a lane for every subject that holds messages.
func (r *run) findLanes(ctx context.Context) error {
	owed, err := r.Broker.Retry.Subjects(ctx, broker.RetryPrefix+">")
	if err != nil {
		return err
	}
	// Retry lanes first: an ordered queue must see them before it pulls.
	r.openLanes(owed, func(name laneName) bool { return name != queueLane })
	r.openLanes(owed, func(name laneName) bool { return name == queueLane })
	return nil
}

// adoptLeftovers opens the lanes that have a consumer, so that the empty ones are retired. First
// attempts do not wait for it: while a cluster misses a server, listing consumers takes seconds.
func (r *run) adoptLeftovers() error {
	subjects, consumers := map[string]uint64{}, r.Broker.Retry.ListConsumers(r.taking)
	for info := range consumers.Info() {
		subjects[info.Config.FilterSubject] = info.NumPending
	}
	if err := consumers.Err(); err != nil {
		return err
	}
	r.openLanes(subjects, func(laneName) bool { return true })
	return nil
}

func (r *run) openLanes(owed map[string]uint64, wanted func(laneName) bool) {
	for subject := range owed {
		parts := strings.Split(strings.TrimPrefix(subject, broker.RetryPrefix), ".")
		if len(parts) != 3 {
			continue
		}
		if id, err := uuid.Parse(parts[1]); err == nil && wanted(laneName(parts[2])) {
			r.endpoint(registry.WebhookKey{Scheme: parts[0], ID: id}).openLane(laneName(parts[2]))
		}
	}
}

// tendLanes retires lanes that have become empty, and restarts those that hold
// a message which their consumer has given up on. JetStream's own advisory of
// that comes late and can be missed.
func (r *run) tendLanes() {
	_ = broker.Insist(r.taking, r.Log, "list lanes", r.adoptLeftovers) // It fails only when the run ends.
	for broker.Sleep(r.taking, tendInterval) == nil {
		if err := r.tend(r.taking); err != nil && !r.stopping() {
			r.Log.Debug().Err(err).Msg("could not check the lanes")
		}
	}
}

// activity changes whenever a lane is written to or read from.
type activity struct {
	opened  int
	fetched uint64
	idle    bool
}

// activity needs the endpoint's lock.
func (l *lane) activity() activity {
	return activity{l.opened, l.fetched.Load(), l.source.count() == 0}
}

func (r *run) tend(ctx context.Context) error {
	before := map[*lane]activity{}
	r.eachEndpoint(func(e *endpoint) {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, l := range e.lanes {
			if a := l.activity(); a.idle {
				before[l] = a
			}
		}
	})
	owed, err := r.Broker.Retry.Subjects(ctx, broker.RetryPrefix+">")
	if err != nil {
		return err
	}
	known := map[string]*jetstream.ConsumerInfo{}
	if len(before) > 0 {
		consumers := r.Broker.Retry.ListConsumers(ctx)
		for info := range consumers.Info() {
			known[info.Config.FilterSubject] = info
		}
		if err := consumers.Err(); err != nil {
			return fmt.Errorf("list lanes: %w", err)
		}
	}
	for l, a := range before {
		subject := l.name.subject(l.endpoint.key)
		l.check(a, owed[subject] == 0, l.isStranded(known[subject], owed[subject], a))
	}
	// A copy that was losing the lead may have written to a lane that this one never heard of.
	r.openLanes(owed, func(laneName) bool { return true })
	return nil
}

// isStranded reports that the consumer has given up on a message, or has sent one that
// never arrived. That one would come again only after its next wait, which can be hours.
func (l *lane) isStranded(info *jetstream.ConsumerInfo, owed uint64, a activity) bool {
	if info == nil {
		return false
	}
	// It may just be on its way, so it must be missing twice in a row.
	missing := info.Delivered.Consumer > a.fetched
	lost := missing && l.missedAt == a.fetched+1
	if l.missedAt = 0; missing && !lost {
		l.missedAt = a.fetched + 1
	}
	return lost || owed > info.NumPending+uint64(info.NumAckPending) //nolint:gosec // A count.
}

// check acts on what tend found, unless the lane has been active since: the counts were not read at one instant.
func (l *lane) check(before activity, empty, stranded bool) {
	l.endpoint.mu.Lock()
	defer l.endpoint.mu.Unlock()
	if l.activity() == before && (empty || stranded) {
		l.retired = empty
		l.interrupt()
	}
}
