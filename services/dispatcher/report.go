package dispatcher

import (
	"context"
	"maps"
	"math"
	"time"

	"github.com/hookline/hookline/internal/limit"
)

// reportLimits tells the other services and copies what they need to hold schemes to their limits.
func (r *run) reportLimits(ctx context.Context) {
	var backlogs limit.Sender[limit.Backlogs]
	var sending limit.Sender[limit.Sending]
	limit.KeepReporting(ctx, r.Registry, r.news, func() bool {
		var inFlight map[string]int
		r.locked(func() { inFlight = r.reviewSchemes() })
		if limited, _ := r.Registry.WatchLimits(); !limited {
			return false
		}
		counted := r.countBacklogs()
		limit.Trim(r.Broker, counted.Waiting)
		changed := backlogs.Send(r.Broker, counted)
		if r.Broker.Shared() {
			limit.Trim(r.Broker, inFlight)
			changed = sending.Send(r.Broker, limit.Sending{From: r.id, InFlight: inFlight}) || changed
		}
		// Nothing signals that a job has ended.
		r.mu.Lock()
		defer r.mu.Unlock()
		return changed || r.running > 0
	})
}

func (r *run) notePeer(report limit.Sending) {
	if report.From != r.id {
		r.locked(func() {
			r.peers[report.From] = peer{report, time.Now()}
			r.reviewSchemes()
		})
	}
}

// reviewSchemes lets webhooks go on that a change to a limit or to its share allows. It returns the requests in flight of the busy schemes.
func (r *run) reviewSchemes() map[string]int {
	now, inFlight := time.Now(), map[string]int{}
	maps.DeleteFunc(r.peers, func(_ string, other peer) bool { return now.Sub(other.received) > limit.ReportLife })
	for id, s := range r.schemes {
		if r.letNextGo(s); s.busy(now) {
			inFlight[id] = s.inFlight
		}
	}
	return inFlight
}

// countBacklogs counts the deliveries in memory and in the work queue. One on its way there may count twice.
func (r *run) countBacklogs() limit.Backlogs {
	report := limit.Backlogs{Read: math.MaxUint64, Revision: r.Registry.Revision(), Waiting: map[string]int{}}
	for _, p := range r.owned() {
		r.mu.Lock()
		if !p.stopped() {
			report.Partitions, report.Read = report.Partitions|1<<p.Number, min(report.Read, p.read.Load())
			p.CountByScheme(report.Waiting)
			for j := range p.jobs {
				if !j.InQueue() {
					report.Waiting[j.Scheme]++
				}
			}
		}
		r.mu.Unlock()
	}
	maps.DeleteFunc(report.Waiting, func(scheme string, n int) bool { return n == 0 || r.Registry.Limits(scheme).Backlog == 0 })
	return report
}
