package dispatcher

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/workqueue"
)

// job is a delivery in this process's memory, from [partition.hold] until [run.release].
type job struct {
	*workqueue.Item
	*delivery.Delivery
	partition *partition
	webhook   *webhook
	log       *log
	// waitingSince is zero while the job is not waiting for a slot or for the work queue. started is set from when it gets a slot.
	waitingSince time.Time
	started      bool
	// replayFrom is zero until the job records a fact. Then it is a position in the record no later than that fact's.
	replayFrom atomic.Uint64
}

// log is what the jobs of one log share: its automatic attempts and any manual ones.
type log struct {
	// jobs is under the run's lock.
	jobs int

	// The mutex is held while a job is stepped, so that attempts take turns and see each other's outcome.
	sync.Mutex
	state delivery.State
	// loaded is set once state includes what the work queue has saved, and kept says for how long that is.
	loaded bool
	kept   workqueue.Keep
}

// load weighs jobs.
type load struct{ count, bytes int }

// add counts a sealed payload too, which the job holds while it is sent.
func (l *load) add(j *job, sign int) {
	if l.count, l.bytes = l.count+sign, l.bytes+sign*len(j.Fact); j.Request.Sealed != nil {
		l.bytes += sign * j.Request.Sealed.Bytes
	}
}

func (l load) reaches(limit load) bool { return l.count >= limit.count || l.bytes >= limit.bytes }

// hold makes a job, which waits.
func (p *partition) hold(item *workqueue.Item, d *delivery.Delivery) *job {
	r := p.run
	j := &job{Item: item, Delivery: d, partition: p, webhook: p.webhook(item.Key), log: r.logs[d.LogID]}
	if j.log == nil {
		j.log = &log{loaded: !item.InQueue() && d.Manual == nil} // A log that has just begun has no state to load.
		r.logs[d.LogID] = j.log
	}
	j.log.jobs++
	p.jobs[j] = struct{}{}
	r.held.add(j, 1)
	j.webhook.held.add(j, 1)
	r.setWaiting(j, true)
	return j
}

// release lets go of a job that has ended, or that the work queue now holds.
func (r *run) release(j *job) {
	if _, held := j.partition.jobs[j]; !held {
		return // Its partition was given up while the work queue stored it.
	}
	r.setWaiting(j, false)
	r.setStarted(j, false)
	j.webhook.held.add(j, -1)
	r.held.add(j, -1)
	delete(j.partition.jobs, j)
	if j.log.jobs--; j.log.jobs == 0 {
		delete(r.logs, j.LogID)
	}
	r.reconsider(j.webhook)
}

func sign(on bool) int {
	if on {
		return 1
	}
	return -1
}

// setWaiting keeps the counts that slow a job's source down.
func (r *run) setWaiting(j *job, waiting bool) {
	if waiting != j.waitingSince.IsZero() {
		return
	}
	if j.waitingSince = (time.Time{}); waiting {
		j.waitingSince = time.Now()
	}
	switch s := j.webhook.scheme; {
	case j.Asleep():
		r.woken.add(j, sign(waiting))
	case !j.InQueue():
		wasFull, wasCrowded := len(r.full), r.fresh.reaches(crowded)
		r.fresh.add(j, sign(waiting))
		if s.fresh.add(j, sign(waiting)); s.fresh.reaches(schemeFull) {
			r.full[s.id] = struct{}{}
		} else {
			delete(r.full, s.id)
		}
		if wasFull != len(r.full) || wasCrowded != r.fresh.reaches(crowded) {
			broker.Signal(r.paced)
		}
	}
}

func (r *run) setStarted(j *job, started bool) {
	if started == j.started {
		return
	}
	j.started, r.running = started, r.running+sign(started)
	j.webhook.scheme.running += sign(started)
	if j.webhook.running += sign(started); j.Manual == nil {
		j.webhook.automatic += sign(started)
	}
}
