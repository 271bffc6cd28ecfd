package dispatcher

import (
	"slices"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// A job waits in memory for its webhook's limits for longestWait, or for shortWait if no job of the webhook has started in that time.
	shortWait, longestWait = 100 * time.Millisecond, 500 * time.Millisecond

	// drainers is how many backlogs are read at once.
	drainers = 16
	// A read is twice the size of the last if that lasted under readLife, and otherwise half, up to largestRead.
	readLife    = 250 * time.Millisecond
	largestRead = 256
	// webhookBytes is how much of its backlogs a webhook may hold in memory, and tightWebhookBytes the same past tightBytes.
	webhookBytes, tightWebhookBytes = 16 << 20, 1 << 20
)

// backlogs is the dispatcher's side of all backlogs.
type backlogs struct {
	// unqueued holds the webhooks that may have jobs in line which are in no backlog.
	unqueued map[*webhook]struct{}
	toDrain  fifo[*webhook]
	draining int
}

// backlog is a webhook's side of its backlogs.
type backlog struct {
	// stalled sends new jobs straight to them, until the webhook has room to spare.
	stalled bool
	// draining is set from when the webhook waits for a read until that has ended, and during a poll's turn.
	draining bool
	next     workqueue.Backlog
	readSize int
	// lastRead is when that ended: a slow NATS is a reason for larger reads, not for smaller ones.
	lastRead time.Time
}

// inBacklog tells a job that is safe to keep in line from one that should not wait there long.
func (j *job) inBacklog() bool { return j.InQueue() && !j.Asleep() }

// join puts a job in one of its webhook's lines, and on into the backlog if it has no hope of starting soon.
func (r *run) join(j *job, line workqueue.Backlog) {
	w, hook := j.webhook, j.webhook.settings()
	r.setStarted(j, false)
	r.setWaiting(j, true)
	if w.lines[line].push(j); !j.inBacklog() {
		r.backlogs.unqueued[w] = struct{}{}
		broker.Signal(r.tickWanted)
		overfull := len(w.lines[line]) > 1 && w.scheme.fresh.reaches(schemeOverfull)
		hopeless := w.backlog.stalled || r.paused(hook) || overfull || (line == workqueue.First && ordered(hook) && w.hasFirstAttemptsQueued())
		if hopeless && !polled(hook) {
			r.enqueue(w, line)
		}
	}
	r.reconsider(w)
}

func (w *webhook) hasFirstAttemptsQueued() bool {
	status := w.partition.Status(w.key)
	return status.Unread[workqueue.First] || status.Writing[workqueue.First] > 0 || (w.backlog.draining && status.Live[workqueue.First] > 0)
}

// enqueue moves a line's jobs to its backlog, in order. Waiting there uses no attempts.
func (r *run) enqueue(w *webhook, line workqueue.Backlog) {
	w.lines[line] = slices.DeleteFunc(w.lines[line], func(j *job) bool {
		if j.inBacklog() {
			return false
		}
		w.partition.Enqueue(j.Item, line, func() { r.locked(func() { r.release(j) }) })
		return true
	})
}

// queueTheLate finds the jobs that their webhook's or their scheme's limits have kept waiting. One that only waits for its turn stays.
func (r *run) queueTheLate() {
	for w := range r.backlogs.unqueued {
		var waited time.Duration
		for _, line := range w.lines {
			if at := slices.IndexFunc(line, func(j *job) bool { return !j.inBacklog() }); at >= 0 {
				waited = max(waited, time.Since(line[at].waitingSince), 1)
			}
		}
		if waited == 0 {
			delete(r.backlogs.unqueued, w)
		} else if !w.ready && !polled(w.settings()) && (waited > longestWait || min(waited, time.Since(w.started)) > shortWait) {
			w.backlog.stalled = true
			for line := range workqueue.Sleeping {
				r.enqueue(w, line)
			}
		}
	}
	if len(r.backlogs.unqueued) > 0 {
		broker.Signal(r.tickWanted)
	}
}

func (r *run) reconsiderBacklog(w *webhook, hook *registry.Webhook) {
	if w.backlog.stalled && w.inLine() == 0 && w.hasRoom(hook) && len(w.scheme.heldBack) == 0 {
		w.backlog.stalled = false
	}
	if !w.backlog.draining {
		if _, w.backlog.draining = w.drainable(hook); w.backlog.draining {
			r.backlogs.toDrain.push(w)
		}
	}
	if polled(hook) {
		r.reconsiderPolled(w, hook)
	}
}

// drainable returns a backlog whose line is running short. The backlogs take turns.
func (w *webhook) drainable(hook *registry.Webhook) (from workqueue.Backlog, ok bool) {
	if w.partition.stopped() {
		return 0, false
	}
	unread := w.partition.Status(w.key).Unread
	for i := range workqueue.Sleeping + 1 {
		switch from = (w.backlog.next + i) % (workqueue.Sleeping + 1); {
		case !unread[from]:
		case from == workqueue.Sleeping:
			if w.held.count-w.inLine() < maxEnding+w.inFlight {
				return from, true
			}
		case w.run.paused(hook), polled(hook), from == workqueue.First && ordered(hook) && w.awaitsRetry():
		case len(w.lines[from]) == 0 && w.running == 0, len(w.lines[from]) <= w.backlog.readSize/2 && w.spareBytes() > 0:
			return from, true
		}
	}
	return 0, false
}

func (w *webhook) inLine() (jobs int) {
	for _, line := range w.lines {
		jobs += len(line)
	}
	return jobs
}

func (w *webhook) spareBytes() int {
	if w.run.held.bytes > tightBytes {
		return tightWebhookBytes - w.held.bytes
	}
	return webhookBytes - w.held.bytes
}

func (r *run) startDrains() {
	for b := &r.backlogs; b.draining < drainers && len(b.toDrain) > 0 && !r.queue.Congested(); {
		w := b.toDrain.pop()
		from, ok := w.drainable(w.settings())
		if w.backlog.draining = ok; !ok {
			continue
		}
		size := w.backlog.readSize / 2
		if time.Since(w.backlog.lastRead) < readLife {
			size = w.backlog.readSize * 2
		}
		count, bytes := min(max(size, 1), largestRead), max(w.spareBytes(), 1)
		w.backlog.next, w.backlog.readSize = from+1, count
		b.draining++
		w.partition.work.Go(func() { r.drain(w, from, count, bytes) })
	}
}

// drain reads the front of a backlog into its line.
func (r *run) drain(w *webhook, from workqueue.Backlog, count, bytes int) {
	var items []*workqueue.Item
	p := w.partition
	_ = broker.Insist(p.taking, r.Log, "read a backlog", func() (err error) { // It fails only when the partition stops taking.
		items, err = p.Drain(p.taking, w.key, from, count, bytes)
		return err
	})
	deliveries := make([]*delivery.Delivery, len(items))
	for i, item := range items {
		if from == workqueue.Sleeping {
			p.wake(item)
		} else {
			deliveries[i] = p.decodeItem(item)
		}
	}
	r.locked(func() {
		for i, d := range deliveries {
			if d != nil {
				w.lines[from].push(p.hold(items[i], d))
			}
		}
		r.backlogs.draining--
		w.backlog.draining, w.backlog.lastRead = false, time.Now()
		r.reconsider(w)
	})
}
