package dispatcher

import (
	"container/list"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// patience is how many timeouts in a row an endpoint is allowed before each further one halves its slots.
	patience = 4
	// crowded is the number of requests in flight, to all webhooks, past which
	// one that has not answered lately gets its fewest slots. Each costs some 40 KiB.
	crowded = 1024
)

// endpoint hands out one webhook's slots, in order of arrival, within its concurrency and rate limits.
type endpoint struct {
	run    *run
	key    registry.WebhookKey
	health *health

	mu       sync.Mutex
	waiting  list.List
	inFlight int
	limiter  *rate.Limiter
	// refill wakes the endpoint when its rate limit allows the next request.
	refill   *time.Timer
	timeouts int
	answered time.Time
	// stalled sends new deliveries straight to the lane, until the endpoint has caught up.
	stalled bool
	lanes   map[laneName]*lane
}

func newEndpoint(r *run, key registry.WebhookKey) *endpoint {
	return &endpoint{run: r, key: key, health: &health{run: r, key: key}, lanes: map[laneName]*lane{}}
}

// webhook is nil once the webhook is deleted.
func (e *endpoint) webhook() *registry.Webhook {
	hook, _ := e.run.Registry.Webhook(e.key.Scheme, e.key.ID)
	return hook
}

// closed reports that a webhook takes no requests, so that its deliveries end at once.
func closed(hook *registry.Webhook) bool { return hook == nil || hook.Status == events.Disabled }

// slots is how many requests may be in flight now. The caller holds the lock.
func (e *endpoint) slots(hook *registry.Webhook) int {
	fewest := min(hook.MaxConcurrency, 4)
	if (e.run.inFlight.Load() > crowded || e.run.memoryIsTight()) && time.Since(e.answered) > time.Second {
		return fewest
	}
	return max(fewest, hook.MaxConcurrency>>max(e.timeouts-patience, 0))
}

func (e *endpoint) enqueue(j *job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	j.waiting = e.waiting.PushBack(j)
	e.pumpLocked()
}

// pump starts whichever waiting jobs may start.
func (e *endpoint) pump() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pumpLocked()
}

func (e *endpoint) pumpLocked() {
	hook := e.webhook()
	for e.waiting.Len() > 0 {
		switch {
		case e.run.stopping():
			go e.next().putBack()
		case closed(hook) || (hook.Status == events.Active && e.inFlight < e.slots(hook) && e.allow(hook.RateLimit)):
			e.inFlight++
			e.run.inFlight.Add(1)
			e.run.Metrics.InFlight.Inc()
			j := e.next()
			go j.work(func(s *sent) { e.freeSlot(j, s) })
		default:
			return
		}
	}
	if closed(hook) || e.inFlight < e.slots(hook) {
		e.stalled = false
	}
}

func (e *endpoint) next() *job {
	j := e.waiting.Remove(e.waiting.Front()).(*job) // The list holds nothing else.
	j.waiting = nil
	return j
}

// allow takes one request from the rate limit, or arranges a pump for when it can.
func (e *endpoint) allow(limit float64) bool {
	if limit == 0 {
		return true
	}
	// Requests are spaced evenly. Only above 200 a second, where timers are too
	// coarse for that, may 10 ms worth of them leave together.
	burst := int(max(1, min(limit/100, registry.MaxMaxConcurrency)))
	if e.limiter == nil {
		e.limiter, e.refill = rate.NewLimiter(rate.Limit(limit), burst), time.AfterFunc(0, e.pump)
	} else if e.limiter.Limit() != rate.Limit(limit) {
		e.limiter.SetLimit(rate.Limit(limit))
		e.limiter.SetBurst(burst)
	}
	if e.limiter.Allow() {
		return true
	}
	e.refill.Reset(time.Duration((1 - e.limiter.Tokens()) / limit * float64(time.Second)))
	return false
}

// freeSlot takes nil if no request was made.
func (e *endpoint) freeSlot(j *job, s *sent) {
	j.ticket.release()
	e.run.inFlight.Add(-1)
	e.run.Metrics.InFlight.Dec()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.inFlight--
	switch {
	case s == nil:
	case s.Unanswered:
		e.timeouts++
	default:
		e.timeouts, e.answered = 0, time.Now()
	}
	e.pumpLocked()
}

// load says whether new deliveries should skip the queue in memory, and whether one would have to wait in it.
func (e *endpoint) load() (stalled, busy bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stalled, e.waiting.Len() > 0
}

// evict moves a first attempt that still waits in memory to the lane. It is
// spared, and true returned, while the endpoint answers and the job is under a second old.
func (e *endpoint) evict(j *job, age time.Duration) (spared bool) {
	e.mu.Lock()
	if j.waiting == nil {
		e.mu.Unlock()
		return false
	}
	if age < time.Second && time.Since(e.answered) < ticketLife {
		e.mu.Unlock()
		return true
	}
	e.waiting.Remove(j.waiting)
	j.waiting, e.stalled = nil, true
	e.mu.Unlock()
	j.putBack()
	return false
}

// putBack gives up a job that has not got a slot, at no cost in attempts.
func (j *job) putBack() {
	switch {
	case j.lane != nil:
		j.drop()
	case j.manual != nil:
		j.run.mover.move(j, manualLane, progress{})
	default:
		j.run.mover.move(j, queueLane, j.run.ledger.arrived(j.log))
	}
}
