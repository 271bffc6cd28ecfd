package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/registry"
)

// A scheme that is held looks at its limits again after a quarter of the time that it has waited, within these bounds.
const shortestHold, longestHold = 10 * time.Millisecond, time.Second

var errPark = errors.New("the scheme is held, and others need its reader or its memory")

// hold is the limit that an inbox has had to wait for.
type hold int

const (
	notHeld hold = iota
	heldByRate
	heldByBacklog
)

// limited is an inbox's side of its scheme's limits. It is under the run's lock.
type limited struct {
	// held lasts until the inbox is empty, and parked while it buffers nothing.
	held   hold
	parked bool
	// rate is the one of the last turn, if there has been one.
	rate    limit.Rate
	hadTurn bool
	// uncounted lists the writes that the dispatchers' reports may not count yet.
	uncounted []write
}

type write struct {
	position uint64
	facts    int
}

// allowance is what a scheme's limits leave to one turn. The zero value has no limits.
type allowance struct {
	registry.Limits
	now time.Time
	// full is when the scheme's bucket is, and waiting its backlog before the turn.
	full    time.Time
	waiting int
}

// check says which limit an event must wait for, once the turn has made so many facts, and for how long if that is known.
//
// An event takes its token as of when it was published. So one that was within the rate is never held, however late ingest is.
func (a *allowance) check(published time.Time, facts int) (hold, time.Duration) {
	if a.Backlog > 0 && a.waiting+facts >= a.Backlog {
		return heldByBacklog, 0
	}
	if rate := limit.Rate(a.EventsPerSecond); rate > 0 {
		if wait := rate.Wait(a.afterTaking(published), a.now); wait > 0 {
			return heldByRate, wait
		}
	}
	return notHeld, 0
}

func (a *allowance) afterTaking(published time.Time) time.Time {
	if published.After(a.now) { // NATS has another clock.
		published = a.now
	}
	return limit.Rate(a.EventsPerSecond).Take(a.full, published, 1)
}

// allows reports whether a turn may begin an event, and counts it if so.
func (r *run) allows(t *turn, in *inbox, m *broker.Message) bool {
	a := &t.allowance
	if (a.Backlog == 0 && a.EventsPerSecond == 0) || r.exempt(in, m) {
		return true
	}
	if held, _ := a.check(m.Stored, len(t.msgs)); held != notHeld {
		return false
	}
	if a.EventsPerSecond > 0 {
		a.full = a.afterTaking(m.Stored)
	}
	return true
}

// exempt is true of an event that has been counted already, and of one that goes to no webhook whatever it is.
func (r *run) exempt(in *inbox, m *broker.Message) bool {
	_, exists := r.Registry.Scheme(in.scheme)
	return in.Begun == m.Sequence || !exists || r.Registry.PublishedWhileSuspended(in.scheme, m)
}

func (r *run) allowanceOf(in *inbox) allowance {
	a := allowance{Limits: r.Registry.Limits(in.scheme), now: time.Now()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if rate := limit.Rate(a.EventsPerSecond); in.rate != rate {
		if in.rate = rate; in.hadTurn { // A new rate counts from now, for the events that already wait too.
			in.Full = a.now
		}
	}
	in.hadTurn = true
	if a.EventsPerSecond == 0 {
		in.Full = time.Time{}
	} else if latest := a.now.Add(in.rate.Burst()); in.Full.After(latest) { // It was saved under a lower rate.
		in.Full = latest
	}
	if a.full = in.Full; a.Backlog > 0 {
		a.waiting = r.backlogOf(in, a.Limits)
	} else if a.EventsPerSecond == 0 {
		in.held = notHeld
	}
	return a
}

// backlogOf counts a backlog as full while no dispatcher has said otherwise. The caller holds the lock.
func (r *run) backlogOf(in *inbox, limits registry.Limits) int {
	backlog := r.backlogs.Of(in.scheme, limits.Revision)
	if !backlog.Complete {
		return limits.Backlog
	}
	in.uncounted = slices.DeleteFunc(in.uncounted, func(w write) bool { return w.position <= backlog.Read })
	for _, w := range in.uncounted {
		backlog.Waiting += w.facts
	}
	return backlog.Waiting
}

// awaitAllowance returns once the scheme's limits allow the next event, or else with errPark.
func (r *run) awaitAllowance(ctx context.Context, in *inbox, next *broker.Message, reading bool) (allowance, error) {
	for began := time.Now(); ; {
		a := r.allowanceOf(in)
		held, wait := a.check(next.Stored, 0)
		if held == notHeld || r.exempt(in, next) {
			return a, nil
		}
		r.mu.Lock()
		first, crowded := in.held == notHeld, r.buffered > manyBuffered/2
		in.held = held
		r.mu.Unlock()
		if first {
			broker.Signal(r.news)
		}
		waited := time.Since(began)
		if (reading && (r.toRead.Load() > 0 || waited+wait > readerTurn)) || (!reading && crowded) {
			return a, errPark
		}
		if wait == 0 {
			wait = waited / 4
		}
		if err := broker.Sleep(ctx, min(max(wait, shortestHold), longestHold)); err != nil {
			return a, err
		}
	}
}

// park waits for the scheme's limits with all its events left in the stream, and for long enough to be worth reading them again.
func (r *run) park(ctx context.Context, in *inbox) error {
	r.mu.Lock()
	in.parked = true
	r.unbuffer(in)
	r.mu.Unlock()
	for held := heldByRate; held != notHeld; {
		if err := broker.Sleep(ctx, longestHold); err != nil {
			return err
		}
		a := r.allowanceOf(in)
		held, _ = a.check(time.Time{}, 0)
		if _, exists := r.Registry.Scheme(in.scheme); !exists {
			break
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	in.parked = false
	return nil
}

// spend notes what a turn has used of the limits. The caller holds the lock.
func (r *run) spend(in *inbox, t *turn) {
	if t.Backlog > 0 && len(t.msgs) > 0 {
		in.uncounted = append(in.uncounted, write{in.lastFact, len(t.msgs)})
	}
	if in.Full = t.full; time.Until(in.Full) > limit.Slack {
		broker.Signal(r.news)
	}
}

// owesLimits reports whether an empty inbox still knows something that the scheme's next events depend on. The caller holds the lock.
func (r *run) owesLimits(in *inbox) bool {
	if len(in.uncounted) > 0 {
		if limits := r.Registry.Limits(in.scheme); limits.Backlog > 0 {
			r.backlogOf(in, limits)
		} else {
			in.uncounted = nil
		}
	}
	return len(in.uncounted) > 0 || time.Until(in.Full) > 0
}

// keepReporting tells the APIs which schemes are at a limit, so that they refuse what would only wait here.
func (r *run) keepReporting(ctx context.Context) error {
	var sender limit.Sender[limit.Inboxes]
	limit.KeepReporting(ctx, r.Registry, r.news, func() bool {
		report := r.inboxReport()
		limit.Trim(r.Broker, report.Ahead)
		limit.Trim(r.Broker, report.Held)
		return sender.Send(r.Broker, report)
	})
	return ctx.Err()
}

func (r *run) inboxReport() limit.Inboxes {
	report := limit.Inboxes{Revision: r.Registry.Revision(), Ahead: map[string]int{}, Held: map[string]int{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	for scheme, in := range r.inboxes {
		waiting := int(in.Waiting) //nolint:gosec // A count of messages.
		if in.held == heldByBacklog {
			report.Held[scheme] = waiting
		}
		if in.Full.IsZero() || in.rate == 0 || in.rate != limit.Rate(r.Registry.Limits(scheme).EventsPerSecond) {
			continue
		}
		ahead := time.Until(in.Full) - limit.Slack
		if in.held == heldByRate {
			ahead += in.rate.Span(waiting)
		}
		if ahead > 0 {
			report.Ahead[scheme] = int(ahead.Milliseconds())
		}
	}
	return report
}
