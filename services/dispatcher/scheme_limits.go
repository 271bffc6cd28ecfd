package dispatcher

import (
	"time"

	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// catchUp is how much of a scheme's rate may be made up for, since timers fire late.
	catchUp = 20 * time.Millisecond
	// A scheme is busy at a copy until it has had nothing to send there for busyFor.
	// For the first announceTime of that, the other copies may not know.
	busyFor, announceTime = time.Second, 250 * time.Millisecond
)

// schemeLimits keeps the requests of all a scheme's webhooks within its maxConcurrency and deliveriesPerSecond.
type schemeLimits struct {
	inFlight int
	// heldBack holds the webhooks that could start a job but for those limits. They go on one at a time, in turn.
	heldBack fifo[*webhook]
	// requested is when the last request was due by the rate, spacing the time between two, and refill fires when the next is due.
	requested time.Time
	spacing   time.Duration
	refill    *time.Timer
	// busySince and lastBusy are the ends of the time for which it has had work here.
	busySince, lastBusy time.Time
}

// peer is another copy's last report.
type peer struct {
	limit.Sending
	received time.Time
}

func limitsRequests(l registry.Limits) bool { return l.MaxConcurrency > 0 || l.DeliveriesPerSecond > 0 }

// schemeHasRoom reports whether a scheme's limits allow a request now, and if its rate does not, arranges another look.
func (r *run) schemeHasRoom(s *scheme) bool {
	limits := r.Registry.Limits(s.id)
	if s.spacing = 0; !limitsRequests(limits) {
		return true
	}
	now := time.Now()
	if !s.busy(now) {
		s.busySince = now
	}
	s.lastBusy = now
	rank, copies, elsewhere := r.sharers(s, now)
	if most := limits.MaxConcurrency; most > 0 && s.inFlight >= max(1, min((most+copies-1-rank)/copies, most-elsewhere)) {
		return false
	}
	if limits.DeliveriesPerSecond == 0 {
		return true
	}
	s.spacing = limit.Rate(limits.DeliveriesPerSecond).Span(copies)
	wait := s.requested.Add(s.spacing).Sub(now)
	if wait <= 0 {
		return true
	}
	if s.refill == nil {
		s.refill = time.AfterFunc(wait, func() { r.locked(func() { r.letNextGo(s) }) })
	} else {
		s.refill.Reset(wait)
	}
	return false
}

func (s *scheme) busy(now time.Time) bool {
	return !s.lastBusy.IsZero() && (s.inFlight > 0 || len(s.heldBack) > 0 || now.Sub(s.lastBusy) < busyFor)
}

// sharers counts the copies that divide a scheme's limits evenly, and returns this one's rank among them and the others' requests in flight.
func (r *run) sharers(s *scheme, now time.Time) (rank, copies, elsewhere int) {
	copies = 1
	for id, other := range r.peers {
		if inFlight, busy := other.InFlight[s.id]; busy || now.Sub(s.busySince) < announceTime {
			if copies, elsewhere = copies+1, elsewhere+inFlight; id < r.id {
				rank++
			}
		}
	}
	return rank, copies, elsewhere
}

// take counts a request that [run.schemeHasRoom] has just allowed, and returns the time of the rate that it has used.
func (s *scheme) take(now time.Time) time.Duration {
	if s.inFlight++; s.spacing > 0 {
		if s.requested = s.requested.Add(s.spacing); now.Sub(s.requested) > catchUp {
			s.requested = now.Add(-catchUp)
		}
	}
	return s.spacing
}

// owesWait reports whether the rate would forget a recent request, if the scheme were forgotten.
func (s *scheme) owesWait() bool { return time.Since(s.requested) < s.spacing }

func (s *scheme) holdBack(w *webhook) {
	if !w.heldBack {
		w.heldBack = true
		s.heldBack.push(w)
	}
}

// letNextGo gives a turn to the webhook that has been held back longest, if there is room. After that turn it is called again.
func (r *run) letNextGo(s *scheme) {
	if len(s.heldBack) > 0 && len(s.ready) == 0 && r.schemeHasRoom(s) {
		w := s.heldBack.pop()
		w.heldBack = false
		r.turns.makeReady(w)
	}
}
