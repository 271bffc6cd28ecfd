package broker

import (
	"context"
	"maps"
	"sync"
	"time"
)

// paceLife is how long a report counts. A dispatcher that is down, or makes no progress, so sets no pace.
const paceLife = time.Second

// Pacer holds each dispatcher's last report, for those who write requests. The zero value has none.
type Pacer struct {
	mu      sync.Mutex
	reports map[string]report
	// changed, unless nil, is closed by the next report.
	changed chan struct{}
}

type report struct {
	Pace
	expires time.Time
}

// Note takes a report from [Broker.OnPace].
func (p *Pacer) Note(latest Pace) { p.NoteFor(latest, paceLife) }

// NoteFor takes a report that counts for some time, unless its dispatcher sends another.
func (p *Pacer) NoteFor(latest Pace, life time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reports == nil {
		p.reports = map[string]report{}
	}
	now := time.Now()
	maps.DeleteFunc(p.reports, func(_ string, old report) bool { return old.expires.Before(now) })
	if p.reports[latest.From] = (report{latest, now.Add(life)}); p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// Await returns once no report that still counts gives a reason to wait.
func (p *Pacer) Await(ctx context.Context, mustWait func(Pace) bool) error {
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
