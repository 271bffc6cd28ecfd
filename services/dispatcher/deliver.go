package dispatcher

import (
	"errors"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// holdLimit is the longest wait that is spent in memory. A nak could not meet a shorter one.
const holdLimit = nakInterval + 20*time.Millisecond

var errNoPolicy = errors.New("the log's policy is not in the registry")

// prepare finds out what is known of a job's log, and queues the job for a slot if an attempt is due.
func (j *job) prepare() {
	r := j.run
	r.ledger.take(j.log)
	err := broker.Insist(r.taking, r.Log, "read a delivery's progress", func() error { return r.ledger.load(r.taking, j.logID, j.log) })
	next := j.drop
	if err == nil {
		_, next = j.check()
	}
	due := j.log.Due
	j.log.turn.Unlock()
	if next != nil {
		next()
		return
	}
	if j.manual == nil {
		time.Sleep(time.Until(due))
	}
	if j.lane != nil {
		r.backlog.admit(j)
	}
	j.endpoint.enqueue(j)
}

// work runs once the job has a slot, or its webhook takes no more requests. It calls freeSlot exactly once.
func (j *job) work(freeSlot func(*sent)) {
	j.run.ledger.take(j.log)
	hook, next := j.check()
	switch {
	case next != nil:
		freeSlot(nil)
	case hook.Status == events.Paused || (j.manual == nil && !j.log.isDue()):
		freeSlot(nil)
		next = j.prepare // It changed while the job waited for its turn.
	default:
		next = j.attempt(hook, freeSlot)
	}
	j.log.turn.Unlock()
	next()
}

// check deals with a job that should send nothing now, and returns the way to end
// it. If an attempt is due, end is nil and hook is not. The caller has the log's turn.
func (j *job) check() (hook *registry.Webhook, end func()) {
	if hook = j.webhook(); hook == nil {
		// The webhook may be so new that it has not reached this process.
		if j.run.Registry.Sync(j.run.working) != nil {
			return nil, j.drop
		}
		hook = j.webhook()
	}
	if j.manual != nil {
		return hook, j.withoutManualAttempt(hook)
	}
	return hook, j.withoutAttempt(hook)
}

func (j *job) withoutAttempt(hook *registry.Webhook) (end func()) {
	rules, err := j.policy()
	switch last := j.run.ledger.tail.last[j.logID]; {
	case err != nil:
		return j.drop
	case j.log.Ended:
		return j.settle()
	case last != nil:
		return j.conclude(rules, last, nil)
	case hook == nil:
		return j.finish(rules, j.ending(events.Cancelled, "the webhook was deleted"), nil)
	case hook.Status == events.Disabled:
		return j.finish(rules, j.ending(events.Skipped, "the webhook is disabled"), nil)
	case time.Until(j.log.Due) > holdLimit:
		return j.park()
	case rules.WindowClosed(j.log.history(), time.Now()):
		return j.finish(rules, j.ending(events.Exhausted, "the policy's window closed before the next attempt could start"), nil)
	}
	return nil
}

func (j *job) withoutManualAttempt(hook *registry.Webhook) (end func()) {
	if j.run.ledger.tail.answered[j.fact.ID] || slices.Contains(j.log.answered, j.fact.ID) {
		return j.settleManual()
	}
	if hook == nil || hook.Status == events.Disabled {
		j.run.Log.Info().Stringer("log", j.logID).Msg("dropped a manual retry: its webhook has been deleted or disabled since")
		return j.ack
	}
	if _, err := j.policy(); err != nil {
		return j.drop
	}
	return nil
}

// policy returns the policy under which the job's log began.
func (j *job) policy() (*policy.Policy, error) { return j.run.policy(j.request.PolicyRevision) }

func (r *run) policy(revision string) (*policy.Policy, error) {
	if rules, ok := r.Registry.Policy(revision); ok {
		return rules, nil
	}
	if err := r.Registry.Sync(r.working); err != nil {
		return nil, err
	}
	rules, ok := r.Registry.Policy(revision)
	if !ok {
		r.Log.Error().Err(errNoPolicy).Str("revision", revision).Msg("cannot deliver")
		return nil, errNoPolicy
	}
	return rules, nil
}

// park leaves the job's message to wait in a lane until its next attempt is due.
func (j *job) park() (end func()) {
	known := j.log.progress
	if j.lane == nil || !j.lane.holdsRetries() {
		return func() { j.run.mover.move(j, retryLane(j.request.PolicyRevision), known) }
	}
	// After the first attempt alone, the message's own header says it all.
	if known != j.log.stored && (j.lane.isOrdered() || known.Attempts > 1) {
		if j.run.ledger.save(j.run.working, j.logID, j.log, "") != nil {
			return j.drop
		}
	}
	return func() { j.run.naks.add(j, known) }
}

// settle closes the account of a log that has ended.
func (j *job) settle() (end func()) {
	j.log.Ended = true
	// An ordered lane and a retry lane can hold a second message for the log, after a crash.
	if j.log.isStored() || (j.lane != nil && j.lane.holdsRetries() && j.log.Attempts > 0) {
		if j.run.ledger.save(j.run.working, j.logID, j.log, endedTTL) != nil {
			return j.drop
		}
	}
	return j.ack
}

// settleManual leaves word of a manual attempt for the log's next one, of either kind.
func (j *job) settleManual() (end func()) {
	ttl := endedTTL
	if j.manual.Status.InProgress() || j.log.open {
		ttl = openTTL
	}
	if j.run.ledger.save(j.run.working, j.logID, j.log, ttl) != nil {
		return j.drop
	}
	if j.log.Ended && j.manual.Status.InProgress() {
		j.endpoint.unblockOrdered()
	}
	return j.ack
}
