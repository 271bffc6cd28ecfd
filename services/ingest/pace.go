package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/broker"
)

// paceLife is how long a report counts. A dispatcher that is down, or makes no progress, so sets no pace.
const paceLife = time.Second

// pace holds the dispatcher's last report.
type pace struct {
	mu      sync.Mutex
	report  broker.Pace
	expires time.Time
	// changed, unless nil, is closed by the next report.
	changed chan struct{}
}

func (p *pace) note(report broker.Pace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.report, p.expires = report, time.Now().Add(paceLife); p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// await returns once no report that still counts gives a reason to wait.
func (p *pace) await(ctx context.Context, mustWait func(broker.Pace) bool) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		left := time.Until(p.expires)
		if left <= 0 || !mustWait(p.report) {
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
