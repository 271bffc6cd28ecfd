package workqueue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// purgeTimeout allows for a queue of many millions.
const purgeTimeout = 5 * time.Minute

// Recovery says what the owner must read from the record, to queue what the last one held only in memory.
type Recovery struct {
	// Whole means that the queue is empty, and must be filled from the whole record.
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

// Owes reports whether a request that the replay meets is one that the queue may lack.
func (r *Recovery) Owes(key registry.WebhookKey, position uint64) bool {
	return position > r.read[PartitionOf(key)] && !r.queued[position]
}

// Open takes over every partition. The queue works until ctx ends. Its owner must
// act on the recovery, and then call [Queue.Checkpoint] and [Queue.StartTimers].
func Open(ctx context.Context, cfg Config) (*Queue, *Recovery, error) {
	q := &Queue{cfg: cfg, ctx: ctx, creating: make(chan struct{}, 4)}
	q.items = &outbox{ctx: ctx, stream: cfg.Broker.Retry, cfg: &q.cfg}
	q.states = &outbox{ctx: ctx, stream: cfg.Broker.Progress, cfg: &q.cfg}
	var last broker.Note[checkpoint]
	err := eachPartition(func(i int) (err error) {
		saved := &q.partitions[i].saved
		if *saved, err = broker.Load[checkpoint](ctx, cfg.Broker, checkpointKey(i)); err != nil {
			return err
		}
		if i == 0 {
			last = *saved
		}
		own := saved.Value
		own.Owner = cfg.Run
		return q.store(ctx, i, own)
	})
	if err != nil {
		return nil, nil, err
	}
	q.tenures = last.Value.Tenures
	recovery, err := q.resume(ctx)
	if lost, ok := errors.AsType[lossError](err); ok {
		if recovery, err = (&Recovery{Whole: true}), q.empty(ctx); last.Revision != 0 {
			recovery.Why = string(lost)
		}
	}
	q.tenures = append(q.tenures[max(0, len(q.tenures)+1-maxTenures):], tenure{last.Value.Owner, q.opened})
	return q, recovery, err
}

// lossError says why the queue cannot be trusted.
type lossError string

func (e lossError) Error() string { return string(e) }

// resume returns a [lossError] unless the streams are as the checkpoints left them, or further on.
func (q *Queue) resume(ctx context.Context) (*Recovery, error) {
	r, tail := &Recovery{After: math.MaxUint64, queued: map[uint64]bool{}}, uint64(math.MaxUint64)
	var finished []uint64
	marks := map[broker.Mark]bool{}
	for i := range q.partitions {
		c := q.partitions[i].saved.Value
		if !c.Sound {
			return nil, lossError("the work queue was left half filled")
		}
		r.After, r.Held, r.read[i] = min(r.After, c.Replay), append(r.Held, c.Held...), c.Read
		r.Newest = r.Newest.Later(c.Record)
		tail, finished, marks[c.Record] = min(tail, c.Tail), append(finished, c.Finished...), true
	}
	if err := q.requireRecord(ctx, marks); err != nil {
		return nil, err
	}
	removing := q.removers()
	for _, sequence := range finished {
		removing.Go(func() error { return q.remove(ctx, sequence) })
	}
	if err := errors.Join(removing.Wait(), q.survey(ctx)); err != nil {
		return nil, err
	}
	if err := q.readTail(ctx, tail, r); err != nil {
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
func (q *Queue) survey(ctx context.Context) error {
	queue, err := q.cfg.Broker.Retry.Info(ctx, jetstream.WithSubjectFilter(broker.RetryPrefix+">"))
	if err != nil {
		return fmt.Errorf("read the work queue: %w", err)
	}
	states, err := q.cfg.Broker.Progress.State(ctx)
	if err != nil {
		return err
	}
	q.opened, q.end, q.told, q.statesEnd = queue.State.LastSeq, queue.State.LastSeq, queue.State.LastSeq, states.LastSeq
	q.subjects, q.taken, q.finished = map[registry.WebhookKey][]*subject{}, map[uint64]*Item{}, map[uint64]*removal{}
	for i := range q.partitions {
		q.partitions[i].live, q.partitions[i].timers = 0, map[string]*timer{}
	}
	for name, count := range queue.State.Subjects {
		if sub := q.parse(name); sub != nil {
			if sub.count(int(count)); sub.timer == nil { //nolint:gosec // A count.
				sub.read = 0
			}
			q.partitions[sub.partition].live += sub.live
		}
	}
	return nil
}

// readTail learns what was written since the checkpoints, and checks that nothing is missing before that.
func (q *Queue) readTail(ctx context.Context, after uint64, r *Recovery) error {
	b := q.cfg.Broker
	var newer [Partitions]int
	var replaced []uint64
	var newest broker.Mark
	if after < q.opened {
		err := b.Retry.Follow(ctx, broker.Range{After: after, Through: q.opened}, broker.Each(func(m broker.Message) error {
			label := labelOf(m)
			if sub := q.parse(m.Subject); sub != nil && m.Sequence > q.partitions[sub.partition].saved.Value.End {
				newer[sub.partition]++
			}
			if q.isLate(label, m.Sequence) {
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
	for i := range q.partitions {
		if p := &q.partitions[i]; q.opened < p.saved.Value.End || p.live-newer[i] < p.saved.Value.Live || q.statesEnd < p.saved.Value.StatesEnd {
			return lossError("the work queue has lost messages")
		}
	}
	marks := map[broker.Mark]bool{newest: true}
	err := b.Progress.Pick(ctx, slices.DeleteFunc([]uint64{q.statesEnd}, func(end uint64) bool { return end == 0 }), func(m broker.Message) error {
		marks[labelOf(m).Record] = true
		return nil
	})
	if err = errors.Join(err, q.requireRecord(ctx, marks)); err != nil {
		return err
	}
	slices.Sort(replaced)
	return b.Retry.Pick(ctx, replaced, func(m broker.Message) error {
		if sub := q.parse(m.Subject); sub != nil {
			if it := q.take(sub, m); it != nil {
				q.finish(it)
				q.finished[m.Sequence].inBacklog = false // Those before it have not been taken yet.
			}
		}
		return nil
	})
}

// empty first spoils the checkpoints, so that a crash before the queue is full again starts over.
func (q *Queue) empty(ctx context.Context) error {
	if err := eachPartition(func(i int) error { return q.store(ctx, i, checkpoint{Owner: q.cfg.Run}) }); err != nil {
		return err
	}
	purging, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	if err := errors.Join(q.cfg.Broker.Retry.Purge(purging), q.cfg.Broker.Progress.Purge(purging)); err != nil {
		return fmt.Errorf("empty the work queue: %w", err)
	}
	return q.survey(ctx)
}
