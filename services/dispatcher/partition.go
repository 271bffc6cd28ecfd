package dispatcher

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// checkpointInterval is also how long a finished delivery's message stays in the work queue.
	checkpointInterval = 500 * time.Millisecond
	// stopGrace is how long a partition that is given up waits for NATS once its last receiver has answered.
	stopGrace = 10 * time.Second
	// handoverGrace is how long its attempts in flight may take if it goes to a copy that has
	// joined. Nothing else of the partition is sent meanwhile, so a hung receiver is cut off.
	handoverGrace = 5 * time.Second
)

// partition is one that this copy owns, from its lease until it is given up.
type partition struct {
	*workqueue.Partition
	run   *run
	lease *broker.Lease
	// tenure tells it from the same partition at another time, which began at since.
	tenure uint32
	since  time.Time
	// taking ends when no more work should be begun, sending when requests in flight are cut off, and working when nothing more may be written.
	taking, sending, working context.Context //nolint:containedctx // They are the partition's lifetime.
	stopTaking, cutOff, drop context.CancelFunc
	// work counts the goroutines that the last checkpoint waits for. None is added once taking has ended.
	work sync.WaitGroup
	// unanswered counts the attempts that wait for a receiver.
	unanswered atomic.Int64

	// read is the position in the record through which every request has been taken. It changes under the run's lock, as jobs does.
	read atomic.Uint64
	jobs map[*job]struct{}
	// spaced is the checkpoint's Spaced. It is under the run's lock too.
	spaced map[string]time.Time
}

// newPartition stops taking when ctx ends.
func (r *run) newPartition(ctx context.Context, lease *broker.Lease) *partition {
	r.tenures++
	p := &partition{run: r, lease: lease, tenure: r.tenures, since: time.Now(), jobs: map[*job]struct{}{}, spaced: map[string]time.Time{}}
	p.working, p.drop = context.WithCancel(r.working)
	p.sending, p.cutOff = context.WithCancel(p.working)
	p.taking, p.stopTaking = context.WithCancel(ctx)
	return p
}

func (p *partition) stopped() bool { return p.taking.Err() != nil }

// serve keeps a partition's checkpoints until it stops taking and its work has ended, and then gives it up.
func (p *partition) serve() {
	r, drained := p.run, make(chan struct{})
	context.AfterFunc(p.taking, func() {
		r.locked(func() {}) // Whoever has the lock now may still be adding work.
		go p.limitStop()
		p.work.Wait()
		close(drained)
	})
	for last := false; !last; {
		select {
		case <-drained:
			last = true
		case <-time.After(checkpointInterval - time.Since(r.began)%checkpointInterval): // All at once, to share their writes.
		}
		if p.working.Err() != nil {
			continue
		}
		if err := p.Checkpoint(p.working, p.reading); errors.Is(err, workqueue.ErrFenced) {
			r.abort(err)
		} else if err != nil && p.working.Err() == nil {
			broker.Complain(p.working, r.Log, "save a checkpoint", err)
		}
	}
	p.Wait()
	p.close()
}

// limitStop waits for receivers as long as their timeouts allow, but not for a NATS that is down.
func (p *partition) limitStop() {
	for quiet := time.Now(); time.Since(quiet) < stopGrace && broker.Sleep(p.working, tickInterval) == nil; {
		if p.unanswered.Load() > 0 {
			quiet = time.Now()
		}
	}
	p.drop()
}

// handOver gives the partition up while this copy goes on.
func (p *partition) handOver() {
	p.stopTaking()
	time.AfterFunc(handoverGrace, func() {
		if open := p.unanswered.Load(); open > 0 {
			p.run.Log.Warn().Int64("requests", open).Msg("cut off requests to hand their partition over; the next owner repeats them")
		}
		p.cutOff()
	})
}

// close forgets all that is of the partition. The next owner finds it in the last checkpoint.
func (p *partition) close() {
	r := p.run
	p.stopTaking()
	p.drop()
	r.locked(func() {
		for j := range p.jobs {
			r.release(j)
		}
		for _, w := range r.webhooks {
			if w.partition == p {
				r.forget(w)
			}
		}
		if p.Partition != nil && r.partitions[p.Number] == p {
			r.partitions[p.Number] = nil
			r.Metrics.PartitionsOwned.Dec()
		}
	})
	p.lease.Release()
}

// reading says what only this process's memory has.
func (p *partition) reading() workqueue.Reading {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	maps.DeleteFunc(p.spaced, func(_ string, next time.Time) bool { return next.Before(time.Now()) })
	reading := workqueue.Reading{Read: p.read.Load(), Replay: p.read.Load(), Spaced: maps.Clone(p.spaced)}
	for j := range p.jobs {
		if !j.InQueue() {
			reading.Held = append(reading.Held, j.Origin)
		}
		if from := j.replayFrom.Load(); from != 0 {
			reading.Replay = min(reading.Replay, from-1)
		}
	}
	return reading
}
