package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	healthyPerSecond = 100
	maxHealthyP99    = 250 * time.Millisecond
	// givenUp is how long a healthy event is waited for, and the latency of one that is still missing.
	givenUp = 30 * time.Second
)

// timing is what became of one healthy event.
type timing struct {
	sent, received time.Time
	// refused means that publishing it failed, so that it is not worth waiting for.
	refused bool
}

func (t timing) missing() bool { return t.received.IsZero() }

// healthy is the default scheme's one webhook, which a load on other schemes must not hold up.
type healthy struct {
	endpoint

	mu sync.Mutex
	// events are indexed by their numbers.
	events []timing
}

func (h *healthy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	number, err := integer(request.Body, numberField)
	now := time.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || number < 0 || number >= int64(len(h.events)) {
		w.WriteHeader(http.StatusBadRequest)
	} else if h.events[number].missing() {
		h.events[number].received = now
	}
}

// publish keeps a steady rate until stop is called. Requests in flight then go on, so that a slow one still counts.
func (h *healthy) publish(ctx context.Context, s *server) (stop func()) {
	url := s.URL + "/api/Event"
	pacing, stop := context.WithCancel(ctx)
	go func() {
		_ = paced(pacing, math.MaxInt, healthyPerSecond, func(context.Context) error {
			h.send(ctx, url)
			return nil
		})
	}()
	return stop
}

func (h *healthy) send(ctx context.Context, url string) {
	h.mu.Lock()
	number := len(h.events)
	h.events = append(h.events, timing{sent: time.Now()})
	h.mu.Unlock()
	if post(ctx, url, numberedEvent(nil, timedType, number)) != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.events[number].refused = true
	}
}

// sentBetween returns those events as they stand now.
func (h *healthy) sentBetween(from, to time.Time) timings {
	h.mu.Lock()
	defer h.mu.Unlock()
	return timings(h.events).between(from, to)
}

// collect is sentBetween, once each event has arrived or been given up.
func (h *healthy) collect(ctx context.Context, from, to time.Time) (events timings, err error) {
	err = until(ctx, "healthy deliveries", 50*time.Millisecond, func() (bool, error) {
		events = h.sentBetween(from, to)
		return !slices.ContainsFunc(events, func(t timing) bool { return t.missing() && !t.refused && time.Since(t.sent) < givenUp }), nil
	})
	return events, err
}

// firstReceipt waits for any event that was sent after a time, and returns when the first came.
func (h *healthy) firstReceipt(ctx context.Context, after time.Time) (time.Time, error) {
	var received timings
	if err := reach(ctx, "healthy deliveries", 1, 10*time.Millisecond, func() (int, error) {
		received = slices.DeleteFunc(h.sentBetween(after, time.Now()), timing.missing)
		return len(received), nil
	}); err != nil {
		return time.Time{}, err
	}
	return slices.MinFunc(received, func(a, b timing) int { return a.received.Compare(b.received) }).received, nil
}

type timings []timing

func (ts timings) between(from, to time.Time) timings {
	return slices.DeleteFunc(slices.Clone(ts), func(t timing) bool { return t.sent.Before(from) || t.sent.After(to) })
}

// latency is a percentile of the time from publish to receipt.
func (ts timings) latency(share float64) time.Duration {
	if len(ts) == 0 {
		return 0
	}
	samples := make([]time.Duration, len(ts))
	for i, t := range ts {
		samples[i] = givenUp
		if !t.missing() {
			samples[i] = t.received.Sub(t.sent)
		}
	}
	return percentile(samples, share)
}

func (ts timings) String() string {
	text := fmt.Sprintf("p99 %s, longest %s, of %d events", ms(ts.latency(.99)), ms(ts.latency(1)), len(ts))
	if missing := len(ts) - len(slices.DeleteFunc(slices.Clone(ts), timing.missing)); missing > 0 {
		text += fmt.Sprintf(" (%d refused or missing, counted as %s)", missing, givenUp)
	}
	return text
}

func (b *bench) reportHealthy(measure string, events timings) {
	b.report.add(measure, events.String(), fmt.Sprint("p99 under ", maxHealthyP99), events.latency(.99) < maxHealthyP99)
}
