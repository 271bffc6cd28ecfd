package broker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// intake gathers the next batch while the last is being handled.
type intake struct {
	// some and full each hold a signal once the batch has reached that state.
	some, full chan struct{}
	// broken holds one once a message is missing. None is taken after that.
	broken chan struct{}
	// after is the last position to leave out. It and delivered belong to add.
	after, delivered uint64

	mu     sync.Mutex
	room   sync.Cond
	batch  []Message
	bytes  int
	atEnd  bool
	closed bool
}

func newIntake() *intake {
	in := &intake{some: make(chan struct{}, 1), full: make(chan struct{}, 1), broken: make(chan struct{}, 1)}
	in.room.L = &in.mu
	return in
}

func (in *intake) isFull() bool {
	return len(in.batch) >= maxBatchMessages || in.bytes >= maxBatchBytes
}

// add blocks while the batch is full, which stops the consumer's pulls.
func (in *intake) add(msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil || meta.Sequence.Consumer != in.delivered+1 {
		Signal(in.broken)
		return
	}
	if in.delivered++; meta.Sequence.Stream <= in.after {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.isFull() && !in.closed {
		in.room.Wait()
	}
	if in.closed {
		return
	}
	in.batch = append(in.batch, Delivered(msg, meta))
	in.bytes += len(msg.Data())
	in.atEnd = in.atEnd || meta.NumPending == 0
	if len(in.batch) == 1 {
		Signal(in.some)
	}
	if in.isFull() {
		Signal(in.full)
	}
}

// take returns the batch, and whether the stream held nothing more at some message up to its last.
func (in *intake) take(ctx context.Context, linger time.Duration) (batch []Message, atEnd bool) {
	if linger > 0 {
		select {
		case <-in.full:
		case <-time.After(linger):
		case <-ctx.Done():
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	batch, in.batch, in.bytes = in.batch, make([]Message, 0, len(in.batch)), 0
	select {
	case <-in.full:
	default:
	}
	in.room.Signal()
	return batch, in.atEnd
}

func (in *intake) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.room.Signal()
}
