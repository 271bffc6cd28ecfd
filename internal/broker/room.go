package broker

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Use is a kind of write that can fill the disk. Each stops at a level of its own, and so leaves room
// for those after it. What has no Use is small, and never waits: outcomes, settings and checkpoints.
type Use int

const (
	// ForEvents is new work: published events and manual retries.
	ForEvents Use = iota
	// ForRequests is fan-out.
	ForRequests
	// ForCopies is a request's way into the work queue, a dead letter or a carried log.
	ForCopies
	// ForViews comes last, because retention removes nothing that they have not read.
	ForViews
	uses
)

const (
	// requestOverhead stands for a request's outcomes, and for its rows beside the payload.
	requestOverhead = 1 << 10
	// With less than tightRoom free, payloads are written a tightPortion at a time.
	tightRoom, tightPortion = 256 << 20, 512 << 10
	// A measurement counts for this long while room is tight, and otherwise.
	tightMeasureLife, measureLife = time.Millisecond, 50 * time.Millisecond
	roomInterval                  = 20 * time.Millisecond
)

// Space is a disk's, in bytes.
type Space struct {
	Free int64
	// Borrowed is the part of Free that the reserve has given up.
	Borrowed int64
	// Floor is where events are refused.
	Floor int64
}

// Level returns what a use must leave free.
func (s Space) Level(use Use) int64 {
	return s.Floor / [uses]int64{ForEvents: 1, ForRequests: 3, ForCopies: 6, ForViews: 32}[use]
}

// Room shares out the embedded server's disk. The zero value is boundless.
//
// A request takes most of its room after it was written, as each [Reader] comes to it. So it is owed
// from [Room.Claim] until that reader's [Room.Settle], and fan-out stops while there is still room for all that.
type Room struct {
	mu       sync.Mutex
	measure  func() Space
	space    Space
	measured time.Time
	// writing is what has been admitted, and may not show in space yet.
	writing int64
	// claimed is the requests that are on their way to the record, and so in no ledger yet.
	claimed int64
	ledgers [readers]ledger
	// lent opens the reserve to fan-out, but for the bytes kept, until the next settlement.
	lent    bool
	kept    int64
	waiting [uses]int
}

// Watch bounds the room.
func (r *Room) Watch(measure func() Space) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.measure, r.measured = measure, time.Time{}
}

// Expect keeps room from now on for a reader's copy of each request.
func (r *Room) Expect(reader Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledgers[reader].open = true
}

// Owe keeps room for what an expected reader is behind by.
func (r *Room) Owe(reader Reader, behind Debt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledgers[reader].add(behind)
}

// now needs the lock.
func (r *Room) now() Space {
	if r.measure == nil {
		return Space{Free: math.MaxInt64}
	}
	if age := time.Since(r.measured); age > measureLife || (age > tightMeasureLife && r.space.Free < tightRoom) {
		r.space, r.measured = r.measure(), time.Now()
	}
	return r.space
}

// spare is what a use may still take. It needs the lock.
func (r *Room) spare(use Use) int64 {
	space := r.now()
	free := space.Free - r.writing
	switch {
	case use == ForEvents:
		return free - space.Borrowed - r.owed() - space.Level(use)
	case use == ForRequests && r.lent:
		return free - r.copies() - space.Level(ForCopies) - r.kept
	case use == ForRequests:
		return free - space.Borrowed - r.copies() - space.Level(use)
	}
	return free - space.Level(use)
}

// owed counts each request once that some reader has yet to copy. It needs the lock.
func (r *Room) owed() int64 {
	return r.claimed + max(r.ledgers[Dispatcher].bytes, r.ledgers[Projector].bytes)
}

// copies is the most that requests may yet take. It needs the lock.
func (r *Room) copies() int64 {
	bytes := r.claimed
	for reader, l := range r.ledgers {
		if l.open {
			bytes += copiesBy[reader] * (r.claimed + l.bytes)
		}
	}
	return bytes
}

// Spare returns what a use may still take, or how far the disk is past its level.
func (r *Room) Spare(use Use) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spare(use)
}

// Tight reports that room is short enough to be worth small steps, and giving back at once.
func (r *Room) Tight() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now().Free < tightRoom
}

// Portion returns how many bytes to write at one go, where there would be room for the usual.
func (r *Room) Portion(usual int) int {
	if r.Tight() {
		return min(usual, tightPortion)
	}
	return usual
}

// Portions leaves msgs whole unless room is tight.
func (r *Room) Portions(msgs []*nats.Msg) iter.Seq[[]*nats.Msg] {
	return func(yield func([]*nats.Msg) bool) {
		for rest := msgs; len(rest) > 0; {
			n := 0
			for left := r.Portion(math.MaxInt); n < len(rest) && left > 0; n++ {
				left -= len(rest[n].Data)
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Waits reports whether a write of this use is waiting for room.
func (r *Room) Waits(use Use) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiting[use] > 0
}

// await returns once a use can spare some bytes, which it then adds to a count.
func (r *Room) await(ctx context.Context, use Use, needed int64, count *int64, bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.spare(use) < needed {
		r.waiting[use]++
		r.mu.Unlock()
		err := Sleep(ctx, roomInterval)
		r.mu.Lock()
		if r.waiting[use]--; err != nil {
			return err
		}
	}
	*count += bytes
	return nil
}

// Admit waits until a use has room for some bytes. The caller must call done once it has written them.
func (r *Room) Admit(ctx context.Context, use Use, bytes int) (done func(), err error) {
	if err := r.await(ctx, use, int64(bytes), &r.writing, int64(bytes)); err != nil {
		return nil, err
	}
	return func() { r.wrote(bytes) }, nil
}

// admitEvents does not wait. It stops a flood that is quicker than [Broker.Full], a quarter below the floor.
func (r *Room) admitEvents(bytes int) (done func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spare(ForEvents) < int64(bytes)-r.space.Floor/4 {
		return nil, ErrFull
	}
	r.writing += int64(bytes)
	return func() { r.wrote(bytes) }, nil
}

func (r *Room) wrote(bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing -= int64(bytes)
}

// Claim waits until there is room for more requests, and for all that follows from
// them. The caller must then call written with their acknowledgments, even if there are none.
func (r *Room) Claim(ctx context.Context, requests []*nats.Msg) (written func([]Ack), err error) {
	if len(requests) == 0 {
		return func([]Ack) {}, nil
	}
	// Any room will do, or a portion that is larger than all there can be would wait for ever.
	bytes := int64(dataBytes(requests) + len(requests)*requestOverhead)
	if err := r.await(ctx, ForRequests, 1, &r.claimed, bytes); err != nil {
		return nil, err
	}
	return func(acks []Ack) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.claimed -= bytes
		for i, ack := range acks {
			if ack.Duplicate || ack.Sequence == 0 {
				continue
			}
			for reader := range readers {
				r.ledgers[reader].add(Debt{Bytes: int64(len(requests[i].Data) + requestOverhead), After: ack.Sequence - 1, Through: ack.Sequence})
			}
		}
	}, nil
}

// Owed returns the bytes of the requests that are claimed, and not settled by every reader.
func (r *Room) Owed() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owed()
}

// OwedBy returns the bytes that a reader has yet to copy, and a position that none of them lies past.
func (r *Room) OwedBy(reader Reader) (bytes int64, through uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledgers[reader].bytes, r.ledgers[reader].through
}

// Settle notes that a reader has made its copies through the position read, but for those at the positions held.
func (r *Room) Settle(reader Reader, read uint64, held ...uint64) {
	held = slices.Sorted(slices.Values(held))
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &r.ledgers[reader]
	before := l.bytes
	if l.settle(read, held); l.bytes < before {
		r.lent, r.measured = false, time.Time{}
	}
}

// Lend lets fan-out use the reserve for one round, for when retention has nothing else to remove.
// It keeps back what a work queue of this size needs to go on: a delivery that moves there is written before it is removed.
func (r *Room) Lend(queueBytes uint64) {
	const blockAndAHalf = 12 << 20 // JetStream frees a block by copying what is left of it, once that is under half.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lent, r.kept = true, int64(min(queueBytes, blockAndAHalf)) //nolint:gosec // It is bounded.
}

func dataBytes(msgs []*nats.Msg) (bytes int) {
	for _, m := range msgs {
		bytes += len(m.Data)
	}
	return bytes
}
