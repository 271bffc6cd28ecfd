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
	subject string
	// inBacklog is set where messages are taken in order, and purgeable once all before this one are finished too.
	inBacklog, purgeable bool
	// allowed is set once a checkpoint lists the message.
	allowed bool
	// then, unless nil, is called once it is removed. It must not wait.
	then func()
}

func (sub *subject) removal() *removal {
	return &removal{subject: sub.name, inBacklog: sub.timer == nil}
}

// Congested reports that messages are finished faster than they can be removed. The owner should then take no more.
func (q *Queue) Congested() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	finished := 0
	for _, p := range q.open {
		if p != nil && p.ctx.Err() == nil {
			finished += len(p.finished)
		}
	}
	return finished > maxFinished
}

// markPurgeable needs the lock, as the checkpoint that lists the finished messages is made.
func (p *Partition) markPurgeable() {
	oldestTaken := map[string]uint64{}
	for sequence, it := range p.taken {
		if oldest := oldestTaken[it.subject.name]; oldest == 0 || sequence < oldest {
			oldestTaken[it.subject.name] = sequence
		}
	}
	for sequence, r := range p.finished {
		if oldest := oldestTaken[r.subject]; !r.allowed {
			r.purgeable = r.inBacklog && (oldest == 0 || sequence < oldest)
		}
	}
}

func (p *Partition) allowRemoval(sequences []uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sequence := range sequences {
		if r := p.finished[sequence]; r != nil {
			r.allowed = true
		}
	}
	if len(sequences) > 0 && !p.removing {
		p.removing = true
		p.background.Go(func() {
			for p.removeAllowed() {
			}
		})
	}
}

// removeAllowed reports whether there may be more to remove.
func (p *Partition) removeAllowed() bool {
	// Those under no subject are removed one by one.
	bySubject := map[string][]uint64{}
	p.mu.Lock()
	for sequence, r := range p.finished {
		switch {
		case r.allowed && r.purgeable:
			bySubject[r.subject] = append(bySubject[r.subject], sequence)
		case r.allowed:
			bySubject[""] = append(bySubject[""], sequence)
		}
	}
	more := len(bySubject) > 0 && p.ctx.Err() == nil
	p.removing = more
	p.mu.Unlock()
	if !more {
		return false
	}

	var removing errgroup.Group
	remove := func(sequences []uint64, request func() error) {
		p.goRemove(&removing, func() error {
			err := broker.Insist(p.ctx, p.cfg.Log, "remove a finished delivery from the work queue", request)
			if err == nil {
				p.forget(sequences)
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
			return p.cfg.Broker.Retry.Purge(p.ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(slices.Max(sequences)+1))
		})
	}
	slices.Sort(singles) // Neighbours share the blocks that the server has to load.
	for one := range slices.Chunk(singles, 1) {
		remove(one, func() error { return p.remove(p.ctx, one[0]) })
	}
	return removing.Wait() == nil
}

// goRemove runs a request in a group, once few enough are running.
func (q *Queue) goRemove(group *errgroup.Group, request func() error) {
	q.removers <- struct{}{}
	group.Go(func() error {
		defer func() { <-q.removers }()
		return request()
	})
}

func (p *Partition) forget(sequences []uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sequence := range sequences {
		r := p.finished[sequence]
		if !r.inBacklog {
			p.removed.Add(sequence)
		}
		if r.then != nil {
			r.then()
		}
		delete(p.finished, sequence)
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
