package ingest

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// A turn ends at whichever of these it reaches first. One filter or transformation cannot be cut short, and may take a second.
	turnFacts     = 500
	turnBytes     = 2 << 20
	turnFiltering = 20 * time.Millisecond
	// fewFacts of a steady scheme go ahead of the other writes to the record.
	fewFacts = 64
	// steadyFor is how long a turn that left no event waiting counts its scheme as steady.
	steadyFor = time.Second
)

// class is where schemes of one kind wait for a turn, first come first served.
type class struct {
	// seats holds a token for each turn that is making its facts.
	seats chan struct{}
	// writing bounds the facts on their way to the record, which every later one waits behind.
	writing *semaphore.Weighted
}

// newClasses keeps apart what would wait longest behind the other: schemes that keep within
// their turns, bursts, and schemes whose filters and transformations use up their time. The last get a quarter of the threads.
func newClasses() (steady, burst, slow *class) {
	with := func(seats int) *class {
		return &class{make(chan struct{}, seats), semaphore.NewWeighted(turnFacts)}
	}
	cores := runtime.GOMAXPROCS(0)
	return with(4 * cores), with(2 * cores), with(max(1, cores/4))
}

// turns is what one turn of a scheme leaves to the next.
type turns struct {
	// current is the event whose fan-out the turn ended in.
	current *fanOut
	// caughtUp is when a turn last left no event waiting.
	caughtUp time.Time
	slow     bool
	// lastFact is the position in the record of the scheme's last.
	lastFact uint64
}

// turn is the facts that a scheme makes at one go.
type turn struct {
	allowance
	sealing
	msgs      []*nats.Msg
	filtering time.Duration
	// checking is the time spent on schemas. It ends a turn as filtering does, but only a check that fills one alone makes a scheme slow.
	checking time.Duration
	// maxBytes is turnBytes, or less on a disk that is nearly full.
	bytes, maxBytes int
	// finished counts the events whose fan-out is complete, and skipped lists the facts that an earlier run has recorded.
	finished int
	skipped  []uuid.UUID
}

func (t *turn) isOver() bool {
	return len(t.msgs)+len(t.skipped) >= turnFacts || t.bytes >= t.maxBytes || t.filtering+t.checking >= turnFiltering
}

// takeTurns fans out a batch of one scheme's events. It stops early if between returns an error.
func (r *run) takeTurns(ctx context.Context, in *inbox, batch []broker.Message, behind bool, between func() error) error {
	for len(batch) > 0 {
		allowed, err := r.awaitAllowance(ctx, in, &batch[0], behind)
		if err != nil {
			return err
		}
		finished, err := r.takeTurn(ctx, in, batch, allowed)
		if batch, in.caughtUp = batch[finished:], (time.Time{}); len(batch) == 0 && !behind {
			in.caughtUp = time.Now()
		}
		if err == nil {
			err = between()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeTurn waits for a turn, records its facts, and returns how many events of the batch it has finished.
func (r *run) takeTurn(ctx context.Context, in *inbox, batch []broker.Message, allowed allowance) (int, error) {
	c := r.burst
	if in.slow {
		c = r.slow
	} else if time.Since(in.caughtUp) < steadyFor {
		c = r.steady
	}
	if err := r.pace.Await(ctx, func(p broker.Pace) bool { return slices.Contains(p.Full, in.scheme) }); err != nil {
		return 0, err
	}
	t, weight, err := r.sit(ctx, c, in, batch, allowed)
	if err != nil {
		return 0, err
	}
	defer c.writing.Release(weight)
	return t.finished, r.record(ctx, c, in, t, batch)
}

// sit makes a turn's facts, and returns once there is room to write them.
func (r *run) sit(ctx context.Context, c *class, in *inbox, batch []broker.Message, allowed allowance) (t *turn, weight int64, err error) {
	if err := broker.TakeSlot(ctx, c.seats); err != nil {
		return nil, 0, err
	}
	defer func() { <-c.seats }()
	if err := r.pace.Await(ctx, func(p broker.Pace) bool { return p.Crowded && c != r.steady }); err != nil {
		return nil, 0, err
	}
	if t, err = r.makeFacts(in, batch, allowed); err != nil {
		return nil, 0, err
	}
	in.slow = t.filtering >= turnFiltering
	weight = int64(min(max(len(t.msgs), t.bytes/(turnBytes/turnFacts)), turnFacts))
	return t, weight, c.writing.Acquire(ctx, weight)
}

func (r *run) makeFacts(in *inbox, batch []broker.Message, allowed allowance) (*turn, error) {
	t := &turn{allowance: allowed, maxBytes: r.Broker.Room.Portion(turnBytes)}
	for t.finished < len(batch) && !t.isOver() {
		if m := batch[t.finished]; in.current == nil || in.current.message.Sequence != m.Sequence {
			if !r.allows(t, in, &batch[t.finished]) {
				break
			}
			requested := uuid.Nil
			if in.Begun == m.Sequence { // Only this goroutine writes those.
				requested = in.Requested
			}
			in.current = newFanOut(&r.Config, m, requested)
			if took := in.current.checking; took < turnFiltering {
				t.checking += took
			} else {
				t.filtering += took
			}
		}
		f := in.current
		for !f.done() && !t.isOver() {
			fact, wanted, filtering := f.next()
			if t.filtering += filtering; !wanted {
				continue
			}
			if err := r.add(t, f, fact); err != nil {
				return nil, err
			}
		}
		if !f.done() {
			break
		}
		if t.finished, in.current = t.finished+1, nil; f.requested == uuid.Nil {
			if err := r.add(t, f, f.undeliverable()); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (r *run) add(t *turn, of *fanOut, fact events.Fact) error {
	r.mu.Lock()
	written := r.written[fact.ID]
	r.mu.Unlock()
	if written {
		t.skipped = append(t.skipped, fact.ID)
		return nil
	}
	if of.protect(t, fact) {
		t.addSealed(fact)
		return nil
	}
	msg, err := broker.FactMsg(fact)
	t.msgs, t.bytes = append(t.msgs, msg), t.bytes+len(msg.Data)
	return err
}

// record writes a turn's facts, and moves the scheme's cursor past them.
func (r *run) record(ctx context.Context, c *class, in *inbox, t *turn, batch []broker.Message) error {
	r.mu.Lock()
	in.writing, in.writingFrom, in.payloadsFrom = true, r.recordEnd, r.payloadsEnd
	r.mu.Unlock()
	if err := r.storePayloads(ctx, t); err != nil {
		return err
	}
	// Only now, so that a burst makes its facts while the dispatchers read its last ones.
	if err := r.pace.Await(ctx, func(p broker.Pace) bool { return c != r.steady && p.Read < in.lastFact }); err != nil {
		return err
	}
	written, err := r.Broker.Room.Claim(ctx, t.msgs)
	if err != nil {
		return err
	}
	write := r.Broker.Log.Write
	if c == r.steady && len(t.msgs) <= fewFacts {
		write = r.Broker.Log.WriteFirst
	}
	// A shutdown lets the write end, so that the checkpoint can cover it.
	acks, err := write(context.WithoutCancel(ctx), t.msgs...)
	if written(acks); err != nil {
		return err
	}
	r.Metrics.Accepted.Add(float64(t.finished))

	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(acks); n > 0 {
		in.lastFact = acks[n-1].Sequence
		r.newest, r.recordEnd = r.newest.Later(broker.MarkOf(in.lastFact, t.msgs[n-1].Data)), max(r.recordEnd, in.lastFact)
	}
	r.spend(in, t)
	for _, id := range t.skipped {
		delete(r.written, id)
	}
	if in.writing, in.Begun, in.Requested = false, 0, uuid.Nil; in.current != nil {
		in.Begun, in.Requested = in.current.message.Sequence, in.current.requested
	}
	if t.finished > 0 {
		in.After, in.Waiting = batch[t.finished-1].Sequence, in.Waiting-min(in.Waiting, uint64(t.finished))
	}
	return ctx.Err()
}
