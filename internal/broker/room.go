package broker

import (
	"context"
	"iter"
	"math"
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
	// requestCopies is how often a request may be stored: in the record, the views, the work queue and a dead letter.
	requestCopies = 4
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
// A request takes most of its room after it was written, as the dispatcher and the projector come to it. So it
// is owed from [Room.Claim] until [Room.Settle], and fan-out stops while there is still room for all that.
type Room struct {
	mu       sync.Mutex
	measure  func() Space
	space    Space
	measured time.Time
	// writing is what has been admitted, and may not show in space yet.
	writing int64
	// owed includes written, which is the part that is in the record.
	owed    int64
	written Debt
	// lent opens the reserve to fan-out, but for the bytes kept, until the next settlement.
	lent    bool
	kept    int64
	waiting [uses]int
}

// Debt is some bytes of requests, of which none lies past the position Through of the record.
type Debt struct {
	Bytes   int64
	Through uint64
}

// Watch bounds the room. before is what an earlier process has left owing.
func (r *Room) Watch(measure func() Space, before Debt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.measure, r.measured, r.owed, r.written = measure, time.Time{}, before.Bytes, before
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
		return free - space.Borrowed - r.owed - space.Level(use)
	case use == ForRequests && r.lent:
		return free - requestCopies*r.owed - space.Level(ForCopies) - r.kept
	case use == ForRequests:
		return free - space.Borrowed - requestCopies*r.owed - space.Level(use)
	}
	return free - space.Level(use)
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
	if err := r.await(ctx, ForRequests, 1, &r.owed, bytes); err != nil {
		return nil, err
	}
	return func(acks []Ack) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.written.Bytes += bytes; len(acks) > 0 {
			r.written.Through = max(r.written.Through, acks[len(acks)-1].Sequence)
		}
	}, nil
}

// Owed returns the bytes of the requests that are claimed and not settled.
func (r *Room) Owed() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owed
}

// Written returns the requests that are in the record, and still owed.
func (r *Room) Written() Debt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.written
}

// Settle takes what [Room.Written] returned, once the record's readers have made their copies of it.
func (r *Room) Settle(paid Debt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owed, r.written.Bytes, r.lent, r.measured = r.owed-paid.Bytes, r.written.Bytes-paid.Bytes, false, time.Time{}
}

// Lend lets fan-out use the reserve for one round, for when retention has nothing else to remove.
// It keeps back what a work queue of this size needs to go on: a delivery that moves there is written before it is removed.
func (r *Room) Lend(queueBytes uint64) {
	const blockAndAHalf = 12 << 20 // JetStream frees a block by copying what is left of it, once that is under half.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lent, r.kept = true, int64(min(queueBytes, blockAndAHalf))
}

func dataBytes(msgs []*nats.Msg) (bytes int) {
	for _, m := range msgs {
		bytes += len(m.Data)
	}
	return bytes
}
