package dispatcher

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// pollRoom bounds the bytes of backlogs that all polls together hold in memory. A scheme gets half of what is free.
	pollRoom = 64 << 20
	// maxSorted is how many retries are put in order at a time, when their webhook becomes a polled one.
	maxSorted = 1000
)

// polled reports that a webhook's receiver fetches its messages. None of its jobs starts: all go to its backlogs and stay there.
func polled(hook *registry.Webhook) bool { return !closed(hook) && hook.Kind() == events.KindPoll }

// polling is what a webhook has while it is polled.
type polling struct {
	// announced is set from when pollers are told of messages until there are none for them.
	announced bool
	// expiry is nil unless a look for expired messages is planned or under way.
	expiry *time.Timer
}

// reconsiderPolled follows any change to a polled webhook.
func (r *run) reconsiderPolled(w *webhook, hook *registry.Webhook) {
	if w.partition.stopped() {
		return
	}
	r.emptyLines(w)
	ready := w.readable(hook)
	if ready && !w.polling.announced {
		poll.Announce(r.Broker, w.key)
	}
	if w.polling.announced = ready; ready && hook.Policy.Window > 0 && w.polling.expiry == nil {
		r.expireIn(w, expiryInterval)
	}
}

// emptyLines moves a polled webhook's jobs to its backlogs. Those that had begun their way
// to an earlier URL are older than its first attempts. They are gathered, and go to the backlog of retries, oldest first.
func (r *run) emptyLines(w *webhook) {
	r.enqueue(w, workqueue.First)
	r.enqueueLine(w, workqueue.Manual)
	retries := &w.lines[workqueue.Retry]
	asleep := w.partition.Status(w.key).Live[workqueue.Sleeping]
	for _, j := range *retries {
		if j.Asleep() {
			asleep--
		}
	}
	gathered := asleep == 0 && w.automatic == 0 && !w.backlog.draining
	if gathered {
		*retries, w.lines[workqueue.First] = append(*retries, w.lines[workqueue.First]...), nil
	}
	if gathered || len(*retries) >= maxSorted || w.spareBytes() <= 0 {
		slices.SortFunc(*retries, func(a, b *job) int { return cmp.Compare(a.Origin, b.Origin) })
		r.enqueueLine(w, workqueue.Retry)
	}
}

// enqueueLine is [run.enqueue] for all of a line, even the jobs that came from a backlog.
func (r *run) enqueueLine(w *webhook, line workqueue.Backlog) {
	for _, j := range w.lines[line] {
		w.partition.Enqueue(j.Item, line, func() { r.locked(func() { r.release(j) }) })
	}
	w.lines[line] = nil
}

// readable reports whether a poll may find messages now. It may not while older ones are still on their way to the backlogs.
func (w *webhook) readable(hook *registry.Webhook) bool {
	status := w.partition.Status(w.key)
	moving := status.Live[workqueue.Sleeping] + status.Writing[workqueue.Retry] + w.automatic + w.inLine()
	return polled(hook) && !w.run.paused(hook) && moving == 0 && slices.Contains(status.Unread[:workqueue.Sleeping], true)
}

// pollTurn is one reader's turn at a polled webhook's backlogs.
type pollTurn struct {
	*webhook
	hook *registry.Webhook
	// room is what it holds of [pollRoom].
	room int
}

// withBacklogs calls use while nothing else reads the webhook's backlogs, unless that is no longer polled.
func (p *partition) withBacklogs(ctx context.Context, key registry.WebhookKey, use func(*pollTurn) error) error {
	r, turn := p.run, &pollTurn{room: poll.PageBytes}
	if err := r.pollRoom.Take(ctx, key.Scheme, turn.room); err != nil {
		return err
	}
	defer func() { r.pollRoom.Release(key.Scheme, turn.room) }()
	err := r.await(ctx, func() bool {
		if w := p.webhook(key); !w.backlog.draining && !r.queue.Congested() {
			w.backlog.draining, turn.webhook = true, w
		}
		return turn.webhook != nil
	})
	if turn.webhook == nil {
		return err
	}
	defer r.locked(func() {
		turn.backlog.draining = false
		r.reconsider(turn.webhook)
	})
	if turn.hook = turn.settings(); !polled(turn.hook) {
		return nil
	}
	return use(turn)
}

// pollInput is a step's input as if the webhook were still as it was when the turn began, and not paused:
// no passing state may keep a message out of a page whose cursor would then acknowledge it.
func (t *pollTurn) pollInput(d *delivery.Delivery) delivery.Input {
	in, _ := t.run.input(d, true)
	if in.Polled, in.Slot = true, true; in.Webhook == delivery.Paused || in.Webhook == delivery.Disabled {
		in.Webhook = delivery.Active
	}
	return in
}

// conclude ends deliveries that have been taken from the backlogs. Each that is still open gets one attempt, which result describes.
func (t *pollTurn) conclude(items []*workqueue.Item, result func(*job, events.Attempt) *delivery.Result) error {
	r, p, size := t.run, t.partition, 0
	var ending sync.WaitGroup
	for _, item := range items {
		if d := p.decodeItem(item); d != nil {
			r.mu.Lock()
			j := p.hold(item, d)
			r.mu.Unlock()
			size += len(item.Fact)
			ending.Go(func() { t.concludeJob(j, result) })
		}
	}
	if spare := t.room - size; spare > 0 { // The rest is waiting for the disk, which others need not wait for.
		t.room -= spare
		r.pollRoom.Release(t.key.Scheme, spare)
	}
	ending.Wait()
	return p.working.Err()
}

// concludeJob is [run.deliver] for a job whose attempt has been made already.
func (t *pollTurn) concludeJob(j *job, result func(*job, events.Attempt) *delivery.Result) {
	r := t.run
	j.log.Lock()
	defer j.log.Unlock()
	open, err := r.loadState(j)
	if err != nil {
		return
	} else if !open {
		r.locked(func() { r.release(j) })
		return
	}
	content, err := r.prepare(j)
	if err != nil {
		return
	}
	in := t.pollInput(j.Delivery)
	if in.Gone == "" && j.Request.Sealed != nil && content == nil {
		in.Gone = delivery.Lost
	}
	now := time.Now()
	state, commands := delivery.Step(j.log.state, in, now)
	if commands[0].Action == delivery.Send {
		in.Result = result(j, j.newAttempt(state, t.hook, now))
		in.Result.Run = r.id
		state, commands = delivery.Step(state, in, now)
	}
	r.carryOutAll(j, state, commands, t.hook, in.Result != nil)
}
