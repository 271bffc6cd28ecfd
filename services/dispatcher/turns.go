package dispatcher

import (
	"runtime"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/destination"
)

const (
	// A job holds a ticket from its start until it is answered, but no longer than ticketLife. So the
	// dispatcher begins work no faster than the machine finishes it: quick receivers set the pace, and slow ones cannot.
	ticketsPerCore = 16
	ticketLife     = 25 * time.Millisecond
	// maxUnrecorded holds bursts back while the record does not take the outcomes of their last attempts.
	maxUnrecorded = 1024
	// A success counts its scheme as steady for steadyFor, while it has fewer jobs running than steadyJobs.
	// A scheme with a single job is steady too.
	steadyFor  = time.Second
	steadyJobs = 256
)

type fifo[T comparable] []T

func (f *fifo[T]) push(item T) { *f = append(*f, item) }

func (f *fifo[T]) pop() (item T) {
	item, (*f)[0] = (*f)[0], item
	if *f = (*f)[1:]; len(*f) == 0 {
		*f = nil
	}
	return item
}

// scheme is the share of the dispatcher that one tenant's webhooks have together.
type scheme struct {
	id       string
	webhooks int
	ready    fifo[*webhook]
	// fresh weighs its jobs from the record that have neither started nor been queued.
	fresh     load
	running   int
	succeeded time.Time
	// listed says in which of the rounds it stands.
	listed [2]bool
	schemeLimits
}

// turns decides whose job starts next: schemes take turns, and within each its webhooks do.
//
// There are two rounds, which alternate. One is for steady schemes, whose new events are being
// delivered. Otherwise a thousand schemes that fail or resume at once would leave such a scheme a thousandth.
type turns struct {
	rounds    [2]fifo[*scheme]
	next      int
	tickets   int
	lastStart time.Time
}

const burstRound, steadyRound = 0, 1

func (t *turns) enlist(s *scheme) {
	round := burstRound
	if s.fresh.count > 0 && (s.fresh.count+s.running == 1 || (s.running < steadyJobs && time.Since(s.succeeded) < steadyFor)) {
		round = steadyRound
	}
	if len(s.ready) > 0 && !s.listed[round] && !s.listed[steadyRound] {
		s.listed[round] = true
		t.rounds[round].push(s)
	}
}

func (t *turns) makeReady(w *webhook) {
	if !w.ready {
		w.ready = true
		w.scheme.ready.push(w)
	}
	t.enlist(w.scheme)
}

// take returns nil if no webhook is ready.
func (t *turns) take(bursts bool) *webhook {
	for len(t.rounds[steadyRound]) > 0 || (bursts && len(t.rounds[burstRound]) > 0) {
		if t.next = 1 - t.next; len(t.rounds[t.next]) == 0 || (t.next == burstRound && !bursts) {
			continue
		}
		s := t.rounds[t.next].pop()
		if s.listed[t.next] = false; len(s.ready) > 0 {
			w := s.ready.pop()
			w.ready = false
			t.enlist(s)
			return w
		}
	}
	return nil
}

// reconsider must follow any change to a webhook: it may now have a job to start, or a backlog to read.
func (r *run) reconsider(w *webhook) {
	hook := w.settings()
	switch _, ok := w.startable(hook); {
	case !ok:
	case len(w.scheme.heldBack) > 0 && !w.ready && !closed(hook):
		w.scheme.holdBack(w)
	default:
		r.turns.makeReady(w)
	}
	r.letNextGo(w.scheme)
	r.reconsiderBacklog(w, hook)
}

func (r *run) startJobs() {
	for r.turns.tickets < ticketsPerCore*max(runtime.GOMAXPROCS(0), 2) {
		w := r.turns.take(r.running-r.inFlight < maxUnrecorded)
		if w == nil {
			return
		}
		hook := w.settings()
		if line, ok := w.startable(hook); ok && !closed(hook) && !r.schemeHasRoom(w.scheme) {
			w.scheme.holdBack(w)
		} else if ok {
			j, s := w.lines[line].pop(), r.takeSlot(w, !closed(hook))
			w.nextLine = line + 1
			r.setWaiting(j, false)
			r.setStarted(j, true)
			j.partition.work.Go(func() {
				growStack(0)
				r.deliver(j, s)
			})
		}
		r.reconsider(w)
	}
}

// slot is a job's right to make one request.
type slot struct {
	webhook *webhook
	taken   time.Time
	token   *rate.Reservation
	// limited is set if it counts against the scheme's limits, of whose rate it has used spent.
	limited bool
	spent   time.Duration
	// ticket is nil once it has been given back.
	ticket *time.Timer
}

func (r *run) takeSlot(w *webhook, limited bool) *slot {
	s := &slot{webhook: w, taken: time.Now(), limited: limited}
	if limited {
		s.spent = w.scheme.take(s.taken)
	}
	if limited && w.limiter != nil {
		s.token = w.limiter.ReserveN(s.taken, 1)
	}
	s.ticket = time.AfterFunc(ticketLife, func() { r.locked(func() { r.returnTicket(s) }) })
	w.started, r.turns.lastStart = s.taken, s.taken
	w.inFlight++
	r.inFlight++
	r.turns.tickets++
	return s
}

func (r *run) returnTicket(s *slot) {
	if s.ticket != nil {
		s.ticket.Stop()
		s.ticket = nil
		r.turns.tickets--
	}
}

// freeSlot takes a nil outcome if no request was made.
func (r *run) freeSlot(s *slot, outcome *destination.Outcome, succeeded bool) {
	r.locked(func() {
		w := s.webhook
		r.returnTicket(s)
		w.inFlight--
		r.inFlight--
		if s.limited {
			w.scheme.inFlight--
		}
		if outcome == nil {
			w.scheme.requested = w.scheme.requested.Add(-s.spent)
		}
		switch {
		case outcome == nil && s.token != nil:
			s.token.CancelAt(s.taken)
		case outcome == nil:
		case outcome.Unanswered:
			w.timeouts++
		default:
			if w.timeouts, w.answered = 0, time.Now(); succeeded {
				w.scheme.succeeded = w.answered
			}
		}
		r.reconsider(w)
	})
}
