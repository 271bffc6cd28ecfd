package dispatcher

import (
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
)

// deliver steps a job until it has to wait, or has ended. Without a slot it sends nothing.
//
// Whatever it writes is tried again until its partition is dropped. It then simply returns, as a crash would.
func (r *run) deliver(j *job, s *slot) {
	j.log.Lock()
	defer j.log.Unlock()
	var content *payload.Content
	open, err := r.loadState(j)
	if open && err == nil && s != nil {
		content, err = r.prepare(j)
	}
	if !open || err != nil {
		if s != nil {
			r.freeSlot(s, nil, false)
		}
		if err == nil {
			r.locked(func() { r.release(j) })
		}
		return
	}
	if wait := time.Until(j.log.state.Due); s == nil && wait <= workqueue.ShortestSleep {
		time.Sleep(wait)
	}
	in, hook := r.input(j.Delivery, j.InQueue())
	if in.Slot = s != nil && !in.Polled; in.Slot && in.Gone == "" && j.Request.Sealed != nil && content == nil {
		in.Gone = delivery.Lost
	}
	state, commands := delivery.Step(j.log.state, in, time.Now())

	if commands[0].Action == delivery.Send {
		if !j.partition.lease.Held() { // This process was frozen, and another may have the partition by now.
			r.abort(broker.ErrLeadLost)
			return
		}
		attempt, outcome := r.send(j, content, state, hook, in.Policy)
		if action := in.Policy.ActionFor(outcome.Outcome); action == policy.Disable {
			defer r.freeSlot(s, &outcome, false) // Or the next job would start before the webhook is disabled.
		} else {
			r.freeSlot(s, &outcome, action == policy.Acknowledge)
		}
		if j.partition.sending.Err() != nil {
			return // The request was cut off by us, which says nothing of the receiver.
		}
		if in, _ = r.input(j.Delivery, j.InQueue()); in.Gone != "" {
			payload.BlankAnswer(&attempt)
		} else if content != nil {
			content.SealAnswer(&attempt)
		}
		in.Result = &delivery.Result{Attempt: attempt, Outcome: outcome.Outcome, Draw: rand.Float64(), Run: r.id} //nolint:gosec // Jitter guards no secret.
		state, commands = delivery.Step(state, in, time.Now())
	} else if s != nil {
		r.freeSlot(s, nil, false)
	}
	r.carryOutAll(j, state, commands, hook, in.Result != nil)
}

func (r *run) carryOutAll(j *job, state delivery.State, commands []delivery.Command, hook *registry.Webhook, attempted bool) {
	j.log.state, j.State = state, state
	for _, command := range commands {
		if r.carryOut(j, command, hook, attempted) != nil {
			return
		}
	}
}

// loadState brings the log's state up to date with the job's message, and with what was saved after that was written.
// open is false if an earlier owner has dealt with that message.
func (r *run) loadState(j *job) (open bool, err error) {
	j.log.state = j.log.state.Merge(j.State)
	// A timer meets each retry first to put it to sleep. Only a manual success can be
	// newer than the message then, and that can wait unless it frees other jobs.
	if hook := r.webhookOf(j.Delivery); j.Asleep() && time.Until(j.State.Due) > workqueue.ShortestSleep && !closed(hook) && !hook.Ordered && !polled(hook) && !r.erased(j.Delivery) {
		return true, nil
	}
	if !j.InQueue() && j.log.loaded {
		return true, nil
	}
	err = broker.Insist(j.partition.working, r.Log, "read a log's state", func() (err error) {
		if open, err = j.partition.Confirm(j.partition.working, j.Item); !open || j.log.loaded {
			return err
		}
		saved, kept, err := j.partition.Load(j.partition.working, j.LogID)
		j.log.state, j.log.kept, j.log.loaded = j.log.state.Merge(saved), kept, err == nil
		return err
	})
	return open, err
}

// webhookOf returns a delivery's webhook as it stands now, or nil if it has been deleted. Another may have its id since.
func (r *run) webhookOf(d *delivery.Delivery) *registry.Webhook {
	hook, ok := r.Registry.Webhook(d.Scheme, d.Request.Webhook.ID)
	if !ok || !hook.CreatedDate.Equal(d.Request.WebhookCreatedDate) {
		return nil
	}
	return hook
}

// input is for a step of a delivery, which came from the work queue if queued is set.
func (r *run) input(d *delivery.Delivery, queued bool) (delivery.Input, *registry.Webhook) {
	in, hook := delivery.Input{Delivery: d}, r.webhookOf(d)
	in.Polled = hook != nil && hook.Kind() == events.KindPoll
	switch {
	case hook == nil:
		in.Webhook = delivery.Deleted
		// A request that came after its scheme's deletion is cancelled, or the views would show it as pending.
		if scheme, ok := r.Registry.Scheme(d.Scheme); scheme.CreatedDate.After(d.Request.WebhookCreatedDate) || (!ok && queued && d.Scheme != events.ServerScope) {
			in.Webhook = delivery.SchemeDeleted
		}
	case hook.Status == events.Disabled:
		in.Webhook = delivery.Disabled
	case r.paused(hook):
		in.Webhook = delivery.Paused
	}
	if r.erased(d) {
		in.Gone = delivery.Erased
	}
	// Only a power cut or a restore can leave the registry without a log's policy.
	if in.Policy, _ = r.Registry.Policy(d.Request.PolicyRevision); in.Policy == nil {
		if in.Policy = new(policy.Default()); hook != nil {
			in.Policy = &hook.Policy
		}
	}
	return in, hook
}

// newAttempt describes a job's next attempt, as far as is known at its start.
func (j *job) newAttempt(state delivery.State, hook *registry.Webhook, began time.Time) events.Attempt {
	attempt := events.Attempt{ID: events.NewID(), Number: state.Attempts + 1, Trigger: events.Automatic, URL: hook.URL, CreatedDate: events.Instant(began)}
	if j.Manual != nil {
		attempt.Trigger = events.Manual
	}
	return attempt
}

func (r *run) send(j *job, content *payload.Content, state delivery.State, hook *registry.Webhook, rules *policy.Policy) (events.Attempt, destination.Outcome) {
	began := time.Now()
	attempt := j.newAttempt(state, hook, began)
	kind, since := "first", j.Requested
	if j.Manual != nil {
		kind = "manual"
	} else if state.Automatic > 0 {
		kind, since = "retry", state.Due
	}
	r.Metrics.AttemptDelay.WithLabelValues(kind).Observe(began.Sub(since).Seconds())
	r.Metrics.InFlight.Inc()
	defer r.Metrics.InFlight.Dec()
	j.partition.noteRequest(hook, began)
	j.partition.unanswered.Add(1)
	defer j.partition.unanswered.Add(-1)

	outcome := r.Destination.Deliver(j.partition.sending, destination.Message{Delivery: opened(j.Delivery, content), Attempt: attempt, Webhook: hook, Policy: rules})
	attempt.DurationMs = float64(time.Since(began).Microseconds()) / 1000
	attempt.ReasonPhrase, attempt.Location, attempt.Response = outcome.ReasonPhrase, outcome.Location, outcome.Response
	if outcome.StatusCode != 0 {
		attempt.StatusCode = new(outcome.StatusCode)
	}
	return attempt, outcome
}

func (r *run) carryOut(j *job, command delivery.Command, hook *registry.Webhook, attempted bool) error {
	release := func() { r.locked(func() { r.release(j) }) }
	switch command.Action {
	case delivery.Record:
		return r.record(j, hook, command.Facts)
	case delivery.DeadLetter:
		return r.Broker.PublishDeadLetter(j.partition.working, j.Key.ID, command.Facts[0])
	case delivery.Queue:
		line := workqueue.Retry
		if j.Manual != nil {
			line = workqueue.Manual
		}
		r.locked(func() { r.join(j, line) })
	case delivery.Sleep:
		if attempted && j.Asleep() { // It keeps its message, which cannot hold the new state.
			if err := r.saveState(j, workqueue.WhileQueued); err != nil {
				return err
			}
		}
		j.partition.Sleep(j.Item, j.Request.PolicyRevision, release)
	case delivery.Finish:
		if err := r.leaveState(j, hook, attempted); err != nil {
			return err
		}
		j.partition.Finish(j.Item)
		release()
	}
	return nil
}

// leaveState saves what a job that has ended must tell the log's other jobs.
func (r *run) leaveState(j *job, hook *registry.Webhook, attempted bool) error {
	queued := j.log.kept == workqueue.WhileQueued
	switch {
	case j.Manual == nil && queued && !attempted:
		j.ExpireWith(j.LogID)
		return nil
	case j.Manual == nil && queued, j.Manual != nil && attempted && !queued && !j.Manual.Status.InProgress():
		return r.saveState(j, workqueue.Briefly)
	case j.Manual == nil || !attempted:
		return nil
	}
	err := r.saveState(j, workqueue.WhileQueued)
	if j.State.Ended && ordered(hook) {
		j.partition.WakeAll(j.Key) // Its retry need not sleep on, and hold up the rest.
	}
	return err
}

func (r *run) saveState(j *job, keep workqueue.Keep) error {
	j.log.kept = keep
	return j.partition.Save(j.LogID, j.State, keep)
}
