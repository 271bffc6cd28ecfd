package dispatcher

import (
	"context"
	"fmt"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
)

// expiryInterval is the least time between two looks at a polled webhook's oldest message, unless the last left expired ones.
const expiryInterval = time.Second

// expireIn plans a look for the messages that a polled webhook's policy has stopped waiting for. It needs the run's lock.
func (r *run) expireIn(w *webhook, wait time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		r.locked(func() {
			if w.polling.expiry == timer && !w.partition.stopped() {
				w.partition.work.Go(func() { r.expire(w, timer) })
			}
		})
	})
	w.polling.expiry = timer
}

// cancelExpiry is for when the webhook has changed, or is forgotten.
func (w *webhook) cancelExpiry() {
	if w.polling.expiry != nil {
		w.polling.expiry.Stop()
		w.polling.expiry = nil
	}
}

func (r *run) expire(w *webhook, timer *time.Timer) {
	p := w.partition
	var next time.Time
	err := r.Registry.Sync(p.taking)
	if err == nil {
		err = p.withBacklogs(p.taking, w.key, func(t *pollTurn) (err error) {
			next, err = t.expireOldest(p.taking)
			return err
		})
	}
	if err != nil && !p.stopped() {
		broker.Complain(p.working, r.Log, "expire a polled webhook's messages", err)
	}
	r.locked(func() {
		if w.polling.expiry != timer {
			return
		}
		if w.polling.expiry = nil; err == nil && !next.IsZero() {
			r.expireIn(w, time.Until(next))
		}
		r.reconsider(w)
	})
}

// expireOldest fails some of the deliveries whose window has closed. It returns when to look again, or the zero time if none waits.
func (t *pollTurn) expireOldest(ctx context.Context) (next time.Time, _ error) {
	if t.hook.Policy.Window == 0 || t.run.paused(t.hook) {
		return next, nil
	}
	for _, from := range []workqueue.Backlog{workqueue.Retry, workqueue.First} {
		for _, count := range []int{1, largestRead} { // Most looks end at the first.
			front, err := t.partition.Peek(ctx, t.key, from, count, poll.PageBytes)
			if err != nil {
				return next, err
			}
			expired, due, err := t.countExpired(front.Items)
			if err == nil {
				err = t.conclude(front.Take(expired), t.timedOut)
			}
			switch {
			case err != nil || !due.IsZero():
				return due, err
			case expired > 0:
				next = time.Now()
			}
		}
	}
	return next, nil
}

// countExpired counts the first items whose window has closed, and says when to look at the one after them, if there is one.
func (t *pollTurn) countExpired(items []*workqueue.Item) (count int, due time.Time, _ error) {
	now := time.Now()
	for i, item := range items {
		if item.Fact == nil {
			continue
		}
		d, err := t.run.decode(item.Fact)
		if err != nil {
			return 0, due, err
		} else if d == nil {
			continue
		}
		left := t.hook.Policy.Window.Std() // A log that began without a window waits for good, and so do those behind it.
		if window := t.pollInput(d).Policy.Window; window > 0 {
			left = t.offered(d).Add(window.Std()).Sub(now)
		}
		if left > 0 {
			return i, now.Add(max(left, expiryInterval)), nil
		}
	}
	return len(items), due, nil
}

// offered is when a message's window opens. A change of the webhook opens it anew, so no pause and no earlier URL uses it up.
func (t *pollTurn) offered(d *delivery.Delivery) time.Time {
	if t.hook.UpdatedDate.After(d.Requested) {
		return t.hook.UpdatedDate
	}
	return d.Requested
}

// timedOut describes an attempt that lasted the whole window, so that the policy allows no other.
func (t *pollTurn) timedOut(j *job, attempt events.Attempt) *delivery.Result {
	began := events.Instant(t.offered(j.Delivery))
	attempt.CreatedDate, attempt.DurationMs = began, float64(attempt.CreatedDate.Sub(began).Milliseconds())
	attempt.ReasonPhrase = fmt.Sprintf("no poller acknowledged it within %s", t.pollInput(j.Delivery).Policy.Window)
	return &delivery.Result{Attempt: attempt, Outcome: policy.Outcome{Failure: policy.FailureTimeout}}
}
