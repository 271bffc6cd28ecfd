package dispatcher

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// patience is how many timeouts in a row a webhook is allowed before each further one halves its slots.
	patience = 4
	// Past manyInFlight requests to all webhooks, or tightBytes of jobs, one that has not answered
	// lately gets its fewest slots, and one that has yet to answer a single one. A request costs some 40 KiB, and a job twice its size.
	manyInFlight = 1024
	tightBytes   = 64 << 20
	// maxEnding bounds the jobs of a webhook that are being ended without a request.
	maxEnding = 256
	// maxTakeoverWait bounds how long a rate limit holds back a new owner's first request, which may well be the first in days.
	// A checkpoint therefore lists the webhooks whose requests are spaced further than that, up to maxSpaced of them.
	maxTakeoverWait = time.Minute
	maxSpaced       = 1000
	// idleAfter is when a webhook with nothing to remember is forgotten.
	idleAfter = 5 * time.Second
)

// webhook is what the dispatcher knows of one that has work, or has had some lately.
type webhook struct {
	run       *run
	partition *partition
	key       registry.WebhookKey
	scheme    *scheme
	// lines hold the jobs that wait for a slot: the fronts of the three backlogs.
	lines [workqueue.Sleeping]fifo[*job]
	held  load
	// running counts the jobs that have started, automatic those that are not manual, and inFlight those that hold a slot.
	running, automatic, inFlight int

	limiter *rate.Limiter
	// refill fires when the rate limit allows the next request.
	refill            *time.Timer
	timeouts          int
	started, answered time.Time

	// ready is set while the webhook waits for a turn, in which it looks first at the line nextLine.
	ready    bool
	nextLine workqueue.Backlog
	// heldBack is set while it waits for its scheme's limits instead.
	heldBack bool
	backlog  backlog
	health   health
	polling  polling
}

func (p *partition) webhook(key registry.WebhookKey) *webhook {
	r := p.run
	w := r.webhooks[key]
	if w == nil {
		if r.schemes[key.Scheme] == nil {
			r.schemes[key.Scheme] = &scheme{id: key.Scheme}
		}
		w = &webhook{run: r, partition: p, key: key, scheme: r.schemes[key.Scheme]}
		w.scheme.webhooks++
		r.webhooks[key] = w
	}
	return w
}

func (r *run) forgetIdle() {
	for _, w := range r.webhooks {
		if w.held.count > 0 || w.ready || w.heldBack || w.backlog.draining || w.health.reporting || w.polling.expiry != nil || time.Since(w.started) < idleAfter {
			continue
		}
		limited := (w.limiter != nil && w.limiter.Tokens() < float64(w.limiter.Burst())) || w.scheme.owesWait()
		if (w.timeouts > 0 || w.health.Failures > 0 || limited) && w.settings() != nil {
			continue
		}
		r.forget(w)
	}
}

func (r *run) forget(w *webhook) {
	w.cancelExpiry()
	delete(r.webhooks, w.key)
	delete(r.backlogs.unqueued, w)
	if w.scheme.webhooks--; w.scheme.webhooks == 0 {
		delete(r.schemes, w.key.Scheme)
	}
}

// reconsider is [run.reconsider] for callers without the lock.
func (p *partition) reconsider(key registry.WebhookKey) {
	p.run.locked(func() {
		if !p.stopped() {
			p.run.reconsider(p.webhook(key))
		}
	})
}

// settings is nil once the webhook is deleted.
func (w *webhook) settings() *registry.Webhook {
	hook, _ := w.run.Registry.Webhook(w.key.Scheme, w.key.ID)
	return hook
}

// closed reports that a webhook takes no requests, so that its deliveries end at once.
func closed(hook *registry.Webhook) bool { return hook == nil || hook.Status == events.Disabled }

func ordered(hook *registry.Webhook) bool { return !closed(hook) && hook.Ordered }

// paused reports that a webhook's deliveries wait, by its own status or by its scheme's.
func (r *run) paused(hook *registry.Webhook) bool {
	return !closed(hook) && (hook.Status == events.Paused || r.Registry.Limits(hook.SchemeID).Suspended)
}

// hasRoom reports whether the webhook's limits allow a job to start now.
func (w *webhook) hasRoom(hook *registry.Webhook) bool {
	if closed(hook) {
		return w.running < maxEnding
	}
	return !w.run.paused(hook) && !polled(hook) && w.inFlight < w.slots(hook) && w.hasToken(hook)
}

// slots is how many requests may be in flight now.
func (w *webhook) slots(hook *registry.Webhook) int {
	fewest, scarce := min(hook.MaxConcurrency, 4), w.run.inFlight > manyInFlight || w.run.held.bytes > tightBytes
	switch {
	case scarce && w.answered.IsZero():
		return 1
	case scarce && time.Since(w.answered) > time.Second:
		return fewest
	}
	return max(fewest, hook.MaxConcurrency>>max(w.timeouts-patience, 0))
}

// hasToken reports whether the rate limit allows a request, and if not arranges another look for when it does.
func (w *webhook) hasToken(hook *registry.Webhook) bool {
	limit := hook.RateLimit
	if limit == 0 {
		w.limiter = nil
		return true
	}
	// Requests are spaced evenly. Only above 200 a second, where timers are too
	// coarse for that, may 10 ms worth of them leave together.
	burst := int(max(1, min(limit/100, registry.MaxMaxConcurrency)))
	if w.limiter == nil {
		w.limiter = rate.NewLimiter(rate.Limit(limit), burst)
		if hook.CreatedDate.Before(w.partition.since) {
			w.limiter.ReserveN(w.partition.firstAllowed(hook).Add(-spacing(hook)), burst)
		}
	} else if w.limiter.Limit() != rate.Limit(limit) {
		w.limiter.SetLimit(rate.Limit(limit))
		w.limiter.SetBurst(burst)
	}
	missing := 1 - w.limiter.Tokens()
	if missing <= 0 {
		return true
	}
	if wait := time.Duration(missing / limit * float64(time.Second)); w.refill == nil {
		p, key := w.partition, w.key
		w.refill = time.AfterFunc(wait, func() { p.reconsider(key) })
	} else {
		w.refill.Reset(wait)
	}
	return false
}

// spacing is the least time between two requests. It is zero without a rate limit.
func spacing(hook *registry.Webhook) time.Duration {
	if hook.RateLimit == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / hook.RateLimit)
}

// firstAllowed is when a new owner may make a webhook's first request. The last one may have sent until it was replaced.
func (p *partition) firstAllowed(hook *registry.Webhook) time.Time {
	return p.since.Add(min(spacing(hook), max(maxTakeoverWait, p.spaced[hook.Key().String()].Sub(p.since))))
}

// noteRequest keeps for the next owner what its wait would not cover.
func (p *partition) noteRequest(hook *registry.Webhook, began time.Time) {
	if next := began.Add(spacing(hook)); spacing(hook) > maxTakeoverWait && time.Until(next) > maxTakeoverWait {
		p.run.mu.Lock()
		defer p.run.mu.Unlock()
		if len(p.spaced) < maxSpaced {
			p.spaced[hook.Key().String()] = next
		}
	}
}

// inOrder reports whether the front of a line may start. An ordered webhook runs one automatic
// job at a time, and begins no log while an earlier one waits for a retry. Manual retries are outside the order.
func (w *webhook) inOrder(hook *registry.Webhook, line workqueue.Backlog) bool {
	if !ordered(hook) || line == workqueue.Manual {
		return true
	}
	return w.automatic == 0 && (line == workqueue.Retry || !w.awaitsRetry())
}

func (w *webhook) awaitsRetry() bool {
	status := w.partition.Status(w.key)
	return len(w.lines[workqueue.Retry]) > 0 || status.Live[workqueue.Retry] > 0 || status.Live[workqueue.Sleeping] > 0
}

// startable returns a line whose front may start now. The lines take turns.
func (w *webhook) startable(hook *registry.Webhook) (line workqueue.Backlog, ok bool) {
	if w.partition.stopped() {
		return 0, false
	}
	for i := range workqueue.Sleeping {
		if line = (w.nextLine + i) % workqueue.Sleeping; len(w.lines[line]) > 0 && w.inOrder(hook, line) {
			return line, w.hasRoom(hook)
		}
	}
	return 0, false
}
