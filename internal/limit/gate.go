package limit

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// Slack is how much ingest's bucket may be behind a gate's, which takes an event's token before it is stored. Ingest takes it off what it reports.
	Slack = 250 * time.Millisecond
	// reportDelay is the time within which an event should show in the reports.
	reportDelay = 100 * time.Millisecond
	// forgetAfter is how long a gate remembers a batch that it has put off, from when that was to come again.
	forgetAfter = time.Minute
)

// RefusedError says that a scheme may not publish now. It names the limit.
type RefusedError struct {
	Reason string
	// RetryAfter is zero for a scheme that is suspended.
	RetryAfter time.Duration
}

func (e *RefusedError) Error() string { return e.Reason }

// Gate decides whether an API accepts a scheme's events. It is safe for concurrent use.
type Gate struct {
	registry *registry.Registry
	backlogs Tally

	mu       sync.Mutex
	inboxes  Inboxes
	received time.Time
	accounts map[string]*account
	swept    time.Time
}

// NewGate listens for reports until the broker is closed.
func NewGate(b *broker.Broker, limits *registry.Registry) (*Gate, error) {
	g := &Gate{registry: limits, accounts: map[string]*account{}}
	if _, err := Listen(b, g.backlogs.Note); err != nil {
		return nil, err
	}
	_, err := Listen(b, func(latest Inboxes) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inboxes, g.received = latest, time.Now()
	})
	return g, err
}

// Admit counts all the events against their scheme's limits, or none, and then returns a [*RefusedError].
// Close to the limit on the backlog it may wait for up to a second, to learn what became of the last ones.
func (g *Gate) Admit(ctx context.Context, scheme string, events int) error {
	return g.admit(ctx, scheme, events, time.Second)
}

// AdmitOne is Admit for an event that shares its request with other schemes, and so never waits.
func (g *Gate) AdmitOne(ctx context.Context, scheme string) error { return g.admit(ctx, scheme, 1, 0) }

func (g *Gate) admit(ctx context.Context, scheme string, events int, patience time.Duration) error {
	limits := g.registry.Limits(scheme)
	if limits.Suspended {
		return &RefusedError{Reason: fmt.Sprintf("the scheme %q is suspended, and takes no events until its operator makes it active again", scheme)}
	}
	if limits.EventsPerSecond == 0 && limits.Backlog == 0 {
		return nil
	}
	for began := time.Now(); ; {
		switch verdict, wait := g.decide(scheme, limits, events); {
		case verdict == admitted:
			return nil
		case verdict == tooFast, verdict == tooMany:
			return &RefusedError{rateReason(scheme, limits.EventsPerSecond, verdict, events), wait}
		case verdict == backlogFull, time.Since(began) >= patience, broker.Sleep(ctx, shortestPause) != nil:
			return &RefusedError{fmt.Sprintf("the scheme %q has reached its limit of %d waiting deliveries (limits.backlog)", scheme, limits.Backlog), time.Second}
		}
	}
}

func rateReason(scheme string, rate float64, v verdict, events int) string {
	limit := strconv.FormatFloat(rate, 'f', -1, 64) + " events a second (limits.eventsPerSecond)"
	if v == tooMany {
		return fmt.Sprintf("the scheme %q has a limit of %s, so a batch of %d has to wait where a smaller one need not", scheme, limit, events)
	}
	return fmt.Sprintf("the scheme %q has reached its limit of %s", scheme, limit)
}

func (g *Gate) decide(scheme string, limits registry.Limits, events int) (verdict, time.Duration) {
	now, seen := time.Now(), standing{}
	if limits.Backlog > 0 {
		seen.waiting = g.backlogs.Of(scheme, limits.Revision).Waiting
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inboxes.Revision >= limits.Revision && now.Sub(g.received) < ReportLife {
		seen.waiting += g.inboxes.Held[scheme]
		seen.full = g.received.Add(time.Duration(g.inboxes.Ahead[scheme]) * time.Millisecond)
	}
	if now.Sub(g.swept) > forgetAfter {
		g.swept = now
		maps.DeleteFunc(g.accounts, func(_ string, a *account) bool { return a.idle(now) })
	}
	if g.accounts[scheme] == nil {
		g.accounts[scheme] = &account{}
	}
	return g.accounts[scheme].admit(limits, seen, events, now)
}

// Refund gives back the tokens of events that were admitted and not stored, such as duplicates.
func (g *Gate) Refund(scheme string, events int) {
	if events == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.accounts[scheme]; a != nil {
		a.refund(events)
	}
}
