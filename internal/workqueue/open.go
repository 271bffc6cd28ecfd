package workqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// purgeTimeout allows for a queue of many millions.
const purgeTimeout = 5 * time.Minute

// Recovery says what the owner must read from the record, to queue what the last one held only in memory.
type Recovery struct {
	// Partitions holds those that were opened, by number.
	Partitions [Partitions]*Partition
	// Whole means that they are empty, and must be filled from the whole record.
	Whole bool
	// Why is set if that is because something was lost.
	Why string
	// Held are the positions of the requests that the last owner had read and not queued, rising.
	Held []uint64
	// After is where in the record the replay begins.
	After uint64
	// Newest is the last fact that the checkpoints depend on.
	Newest broker.Mark

	read   [Partitions]uint64
	queued map[uint64]bool
}

// Owes reports whether a request that the replay meets is one that the opened partitions may lack.
func (r *Recovery) Owes(key registry.WebhookKey, position uint64) bool {
	number := PartitionOf(key)
	return r.Partitions[number] != nil && position > r.read[number] && !r.queued[position]
}

// Open takes over partitions, by their numbers. Each works until its context ends. The owner must
// act on the recovery, and then call [Partition.Checkpoint] and [Partition.StartTimers] for each.
func (q *Queue) Open(ctx context.Context, lifetimes map[int]context.Context) (*Recovery, error) {
	o := &opening{Queue: q}
	for number, lifetime := range lifetimes {
		p := &Partition{Queue: q, Number: number, ctx: lifetime, run: rand.Text()[:8]}
		o.all, o.byNumber[number] = append(o.all, p), p
	}
	var last [Partitions]checkpoint
	err := o.each(func(p *Partition) (err error) {
		last[p.Number], err = p.claim(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	recovery, err := o.resume(ctx)
	if lost, ok := errors.AsType[lossError](err); ok {
		recovery, err = &Recovery{Whole: true}, o.empty(ctx)
		if slices.ContainsFunc(last[:], func(c checkpoint) bool { return c.Owner != "" }) {
			recovery.Why = string(lost)
		}
	}
	if err != nil {
		return nil, err
	}
	// Where the last owner's messages end is stored before anything is queued in place of its late ones, since this recovery may fail.
	err = o.each(func(p *Partition) error {
		if recovery.Whole {
			return p.endTenures(ctx, 0) // A late message may have landed between the purge and the survey.
		}
		return p.endTenures(ctx, p.opened)
	})
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range o.all {
		q.open[p.Number] = p
	}
	recovery.Partitions = o.byNumber
	return recovery, nil
}

// opening is partitions that are taken over together, so that they share one read of each stream.
type opening struct {
	*Queue
	all      []*Partition
	byNumber [Partitions]*Partition
	// queueEnd and lastState are the streams' last positions at the survey.
	queueEnd, lastState uint64
}

func (o *opening) each(do func(*Partition) error) error {
	var group errgroup.Group
	for _, p := range o.all {
		group.Go(func() error { return do(p) })
	}
	return group.Wait()
}

// filters match the partitions' subjects.
func (o *opening) filters() (filters []string) {
	if len(o.all) == Partitions {
		return []string{broker.RetryPrefix + ">"}
	}
	for _, p := range o.all {
		filters = append(filters, subjectsOf(p.Number))
	}
	return filters
}

// parse returns nils for a subject that is not of these partitions.
func (o *opening) parse(name string) (*Partition, *subject) {
	token, _, _ := strings.Cut(strings.TrimPrefix(name, broker.RetryPrefix), ".")
	if number, err := strconv.ParseUint(token, 10, 8); err == nil && number < Partitions && o.byNumber[number] != nil {
		p := o.byNumber[number]
		p.mu.Lock()
		defer p.mu.Unlock()
		if sub := p.parse(name); sub != nil {
			return p, sub
		}
	}
	return nil, nil
}

// lossError says why the queue cannot be trusted.
type lossError string

func (e lossError) Error() string { return string(e) }

// resume returns a [lossError] unless the streams are as the checkpoints left them, or further on.
func (o *opening) resume(ctx context.Context) (*Recovery, error) {
	r, tail := &Recovery{After: math.MaxUint64, queued: map[uint64]bool{}}, uint64(math.MaxUint64)
	var finished []uint64
	marks := map[broker.Mark]bool{}
	for _, p := range o.all {
		c := p.saved.Value
		if !c.Sound {
			return nil, lossError("the work queue was left half filled")
		}
		r.After, r.Held, r.read[p.Number] = min(r.After, c.Replay), append(r.Held, c.Held...), c.Read
		r.Newest = r.Newest.Later(c.Record)
		tail, finished, marks[c.Record] = min(tail, c.Tail), append(finished, c.Finished...), true
	}
	if err := o.requireRecord(ctx, marks); err != nil {
		return nil, err
	}
	var removing errgroup.Group
	for _, sequence := range finished {
		o.goRemove(&removing, func() error { return o.remove(ctx, sequence) })
	}
	if err := errors.Join(removing.Wait(), o.survey(ctx)); err != nil {
		return nil, err
	}
	if err := o.readTail(ctx, tail, r); err != nil {
		return nil, err
	}
	r.Held = slices.DeleteFunc(r.Held, func(position uint64) bool { return r.queued[position] })
	slices.Sort(r.Held)
	return r, nil
}

func (q *Queue) requireRecord(ctx context.Context, marks map[broker.Mark]bool) error {
	for mark := range marks {
		if lost, err := q.cfg.Broker.Lost(ctx, mark); err != nil {
			return err
		} else if lost {
			return lossError("the record has lost its tail")
		}
	}
	return nil
}

// survey counts what each subject holds.
func (o *opening) survey(ctx context.Context) error {
	for _, p := range o.all {
		p.live, p.timers, p.subjects = 0, map[string]*timer{}, map[registry.WebhookKey][]*subject{}
		p.taken, p.finished = map[uint64]*Item{}, map[uint64]*removal{}
	}
	for i, filter := range o.filters() {
		queue, err := o.cfg.Broker.Retry.Info(ctx, jetstream.WithSubjectFilter(filter))
		if err != nil {
			return fmt.Errorf("read the work queue: %w", err)
		}
		o.queueEnd = queue.State.LastSeq
		o.mu.Lock()
		o.end = max(o.end, o.queueEnd)
		o.mu.Unlock()
		// The count and the position must be of one moment, or a late write would be counted and then dropped, or the reverse.
		for _, p := range o.all {
			if len(o.all) == Partitions || p == o.all[i] {
				p.opened = o.queueEnd
			}
		}
		for name, count := range queue.State.Subjects {
			if p, sub := o.parse(name); sub != nil {
				if sub.count(int(count)); sub.timer == nil { //nolint:gosec // A count.
					sub.read = 0
				}
				p.live += sub.live
			}
		}
	}
	states, err := o.cfg.Broker.Progress.State(ctx)
	o.lastState = states.LastSeq
	o.mu.Lock()
	defer o.mu.Unlock()
	o.statesEnd = max(o.statesEnd, o.lastState)
	return err
}

// readTail learns what was written since the checkpoints, and checks that nothing is missing before that.
func (o *opening) readTail(ctx context.Context, after uint64, r *Recovery) error {
	b := o.cfg.Broker
	var newer [Partitions]int
	var replaced []uint64
	var newest broker.Mark
	if after < o.queueEnd {
		err := b.Retry.Follow(ctx, broker.Range{After: after, Through: o.queueEnd, Subjects: o.filters()}, broker.Each(func(m broker.Message) error {
			label := labelOf(m)
			p, _ := o.parse(m.Subject)
			if p == nil || m.Sequence > p.opened {
				return nil
			}
			if m.Sequence > p.saved.Value.End {
				newer[p.Number]++
			}
			if p.isLate(label, m.Sequence) {
				return nil
			}
			if r.queued[label.Origin], newest = true, newest.Later(label.Record); label.Replaces != 0 {
				replaced = append(replaced, label.Replaces)
			}
			return nil
		}))
		if err != nil {
			return err
		}
	}
	for _, p := range o.all {
		if c := p.saved.Value; p.opened < c.End || p.live-newer[p.Number] < c.Live || o.lastState < c.StatesEnd {
			return lossError("the work queue has lost messages")
		}
	}
	marks := map[broker.Mark]bool{newest: true}
	var err error
	if slices.ContainsFunc(o.all, func(p *Partition) bool { return o.lastState > p.statesFrom }) {
		err = b.Progress.Pick(ctx, []uint64{o.lastState}, func(m broker.Message) error {
			marks[labelOf(m).Record] = true
			return nil
		})
	}
	if err = errors.Join(err, o.requireRecord(ctx, marks)); err != nil {
		return err
	}
	slices.Sort(replaced)
	return b.Retry.Pick(ctx, replaced, func(m broker.Message) error {
		if p, sub := o.parse(m.Subject); sub != nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			if it := p.take(sub, m); it != nil {
				p.finish(it)
				p.finished[m.Sequence].inBacklog = false // Those before it have not been taken yet.
			}
		}
		return nil
	})
}

// empty first spoils the checkpoints, so that a crash before the partitions are full again starts over.
func (o *opening) empty(ctx context.Context) error {
	if err := o.each(func(p *Partition) error { return p.store(ctx, checkpoint{Owner: p.run, Tenures: p.tenures}) }); err != nil {
		return err
	}
	purging, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	var err error
	if b := o.cfg.Broker; len(o.all) == Partitions {
		err = errors.Join(b.Retry.Purge(purging), b.Progress.Purge(purging))
	} else {
		err = o.each(func(p *Partition) error {
			return b.Retry.Purge(purging, jetstream.WithPurgeSubject(subjectsOf(p.Number)))
		})
	}
	if err != nil {
		return fmt.Errorf("empty the work queue: %w", err)
	}
	err = o.survey(ctx)
	for _, p := range o.all {
		p.statesFrom = o.lastState
	}
	return err
}
