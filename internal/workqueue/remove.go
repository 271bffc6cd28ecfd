package workqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// maxFinished bounds the messages that wait for removal, and so a checkpoint's size.
	maxFinished = 20_000
	// minPurge is how many messages make a purge cheaper than removing each, which costs an fsync.
	minPurge = 8
)

// removal is a finished message.
type removal struct {
	partition int
	subject   string
	// inBacklog is set where messages are taken in order, and purgeable once all before this one are finished too.
	inBacklog, purgeable bool
	// allowed is set once a checkpoint lists the message.
	allowed bool
	// then, unless nil, is called once it is removed. It must not wait.
	then func()
}

func (sub *subject) removal() *removal {
	return &removal{partition: sub.partition, subject: sub.name, inBacklog: sub.timer == nil}
}

// Congested reports that messages are finished faster than they can be removed. The owner should then take no more.
func (q *Queue) Congested() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.finished) > maxFinished
}

// markPurgeable needs the lock, as the checkpoint that lists the finished messages is made.
func (q *Queue) markPurgeable() {
	oldestTaken := map[string]uint64{}
	for sequence, it := range q.taken {
		if oldest := oldestTaken[it.subject.name]; oldest == 0 || sequence < oldest {
			oldestTaken[it.subject.name] = sequence
		}
	}
	for sequence, r := range q.finished {
		if oldest := oldestTaken[r.subject]; !r.allowed {
			r.purgeable = r.inBacklog && (oldest == 0 || sequence < oldest)
		}
	}
}

func (q *Queue) allowRemoval(sequences []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, sequence := range sequences {
		if r := q.finished[sequence]; r != nil {
			r.allowed = true
		}
	}
	if len(sequences) > 0 && !q.removing {
		q.removing = true
		q.background.Go(func() {
			for q.removeAllowed() {
			}
		})
	}
}

// removeAllowed reports whether there may be more to remove.
func (q *Queue) removeAllowed() bool {
	// Those under no subject are removed one by one.
	bySubject := map[string][]uint64{}
	q.mu.Lock()
	for sequence, r := range q.finished {
		switch {
		case r.allowed && r.purgeable:
			bySubject[r.subject] = append(bySubject[r.subject], sequence)
		case r.allowed:
			bySubject[""] = append(bySubject[""], sequence)
		}
	}
	more := len(bySubject) > 0 && q.ctx.Err() == nil
	q.removing = more
	q.mu.Unlock()
	if !more {
		return false
	}

	removing := q.removers()
	remove := func(sequences []uint64, request func() error) {
		removing.Go(func() error {
			err := broker.Insist(q.ctx, q.cfg.Log, "remove a finished delivery from the work queue", request)
			if err == nil {
				q.forget(sequences)
			}
			return err
		})
	}
	var singles []uint64
	for _, subject := range slices.Sorted(maps.Keys(bySubject)) {
		sequences := bySubject[subject]
		if subject == "" || len(sequences) < minPurge {
			singles = append(singles, sequences...)
			continue
		}
		remove(sequences, func() error {
			return q.cfg.Broker.Retry.Purge(q.ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(slices.Max(sequences)+1))
		})
	}
	slices.Sort(singles) // Neighbours share the blocks that the server has to load.
	for one := range slices.Chunk(singles, 1) {
		remove(one, func() error { return q.remove(q.ctx, one[0]) })
	}
	return removing.Wait() == nil
}

// removers runs few requests at once. One server syncs each removal, and has only a worker a core for all requests.
func (q *Queue) removers() *errgroup.Group {
	var group errgroup.Group
	if group.SetLimit(1); q.cfg.Broker.Shared() {
		group.SetLimit(8)
	}
	return &group
}

func (q *Queue) forget(sequences []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, sequence := range sequences {
		r := q.finished[sequence]
		if !r.inBacklog {
			q.removed.Add(sequence)
		}
		if r.then != nil {
			r.then()
		}
		delete(q.finished, sequence)
	}
}

// remove takes a message that is gone already for a success.
func (q *Queue) remove(ctx context.Context, sequence uint64) error {
	err := q.cfg.Broker.Retry.DeleteMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
		if _, gone := q.cfg.Broker.Retry.GetMsg(ctx, sequence); errors.Is(gone, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("remove message %d: %w", sequence, err)
	}
	return nil
}
