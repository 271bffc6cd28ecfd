package metrics

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// stuckAfter outlasts an election in NATS, during which every service fails.
const stuckAfter = 10 * time.Second

// place is how far a service has come in the stream that it reads.
type place struct {
	done, waiting uint64
	// held is work that waits for a scheme's limit, and so not for the service.
	held uint64
}

// progress tells a service that gets nothing done from one that is idle or behind. It looks only when asked, so it costs nothing at rest.
type progress struct {
	mu       sync.Mutex
	services map[string]*watched
}

type watched struct {
	read func(context.Context) (place, error)
	// since is when work was first seen to wait with the service at done, and is zero if none does.
	done   uint64
	since  time.Time
	failed time.Time
}

func (p *progress) watch(service string, read func(context.Context) (place, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.services == nil {
		p.services = map[string]*watched{}
	}
	p.services[service] = &watched{read: read}
}

func (p *progress) watched() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.services))
}

// look returns a service's place, and how long work has waited for it there. A place that cannot be read has not moved.
func (p *progress) look(ctx context.Context, service string) (at place, stalled time.Duration, err error) {
	p.mu.Lock()
	w := p.services[service]
	p.mu.Unlock()
	at, err = w.read(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil && at.waiting == 0:
		w.since = time.Time{}
		return at, 0, nil
	case err == nil && at.done != w.done:
		w.done, w.since = at.done, time.Now()
	case w.since.IsZero():
		w.since = time.Now()
	}
	return at, time.Since(w.since), err
}

func (p *progress) failing(service string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.services[service].failed) < stuckAfter
}

// CountFailures returns the function that counts a failed step of a service.
func (m *Metrics) CountFailures(service string) (failed func()) {
	counter := m.failures.WithLabelValues(service)
	return func() {
		counter.Inc()
		m.progress.mu.Lock()
		defer m.progress.mu.Unlock()
		if w := m.progress.services[service]; w != nil {
			w.failed = time.Now()
		}
	}
}

// Stuck names the services that keep failing in this process while their work waits. Neither is enough
// alone: one may fail at a part of its work and do the rest, or stand still through a long rebuild.
func (m *Metrics) Stuck(ctx context.Context) (services []string) {
	for _, service := range m.progress.watched() {
		if !m.progress.failing(service) {
			continue
		}
		if _, stalled, _ := m.progress.look(ctx, service); stalled >= stuckAfter {
			services = append(services, service)
		}
	}
	return services
}
