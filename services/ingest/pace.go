package ingest

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/broker"
)

// paceLife is how long a report counts. A dispatcher that is down, or makes no progress, so sets no pace.
const paceLife = time.Second

// pace holds each dispatcher's last report.
type pace struct {
	mu      sync.Mutex
	reports map[string]report
	// changed, unless nil, is closed by the next report.
	changed chan struct{}
}

type report struct {
	broker.Pace
	expires time.Time
}

func (p *pace) note(latest broker.Pace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(p.reports, func(_ string, old report) bool { return old.expires.Before(now) })
	if p.reports[latest.From] = (report{latest, now.Add(paceLife)}); p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// await returns once no report that still counts gives a reason to wait.
func (p *pace) await(ctx context.Context, mustWait func(broker.Pace) bool) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		var left time.Duration
		for _, r := range p.reports {
			if mustWait(r.Pace) {
				left = max(left, time.Until(r.expires))
			}
		}
		if left == 0 {
			p.mu.Unlock()
			return nil
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
