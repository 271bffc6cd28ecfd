package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/puback"
)

const (
	// maxBatchMessages is JetStream's default limit on an atomic batch.
	maxBatchMessages = 1000
	maxBatchBytes    = 4 << 20
	// maxGroup bounds the messages of the writes that share a batch. More save no CPU, and keep the next write waiting.
	// Half as many share one that follows a batch of first writes.
	maxGroup = 512
	// maxQueuedBytes bounds what TryWrite lets pile up behind a slow disk.
	maxQueuedBytes = 32 << 20
	// A busy stream's next batch waits gatherTime to grow. A very busy one's waits
	// gatherEach for each message of the last, up to longestGather.
	gatherTime    = 10 * time.Millisecond
	gatherEach    = 250 * time.Microsecond
	longestGather = 30 * time.Millisecond
	writeTimeout  = 5 * time.Second
)

// ErrBusy is returned by [Stream.TryWrite] while writes arrive faster than they are stored.
var ErrBusy = errors.New("writes are arriving faster than they can be stored")

// Ack says where a message was stored.
type Ack struct {
	Sequence uint64
	// Duplicate is set when the stream already held the message's Nats-Msg-Id.
	Duplicate bool
	// Conflict is set, and nothing was stored, when the message's subject was not at the sequence that it expected.
	Conflict bool
	pending  bool
}

// Pending is for [puback.Settle]. No write returns such an Ack.
func (a Ack) Pending() bool { return a.pending }

// Write stores msgs in order and returns once they are durable. Concurrent
// writes share a batch, and so an fsync. After an error any of the messages
// may still have been stored.
func (s *Stream) Write(ctx context.Context, msgs ...*nats.Msg) ([]Ack, error) {
	return s.write(ctx, write{msgs: msgs})
}

// WriteFirst is Write for a few messages that should not wait behind a burst.
func (s *Stream) WriteFirst(ctx context.Context, msgs ...*nats.Msg) ([]Ack, error) {
	return s.write(ctx, write{msgs: msgs, first: true})
}

// TryWrite is Write for callers that can push back: it returns [ErrBusy], having
// stored nothing, rather than join a long queue.
func (s *Stream) TryWrite(ctx context.Context, msgs ...*nats.Msg) ([]Ack, error) {
	if s.broker.Full.Load() {
		return nil, ErrFull
	}
	done, err := s.broker.Room.admitEvents(dataBytes(msgs))
	if err != nil {
		return nil, err
	}
	defer done()
	return s.write(ctx, write{msgs: msgs, mayRefuse: true})
}

// WritePatiently is Write that waits out failures, until ctx ends. A message
// without a Nats-Msg-Id may be stored twice. One that is a copy of a request also waits for room.
func (s *Stream) WritePatiently(ctx context.Context, msgs ...*nats.Msg) (acks []Ack, err error) {
	if s == s.broker.Retry || s == s.broker.Dead {
		done, err := s.broker.Room.Admit(ctx, ForCopies, dataBytes(msgs))
		if err != nil {
			return nil, err
		}
		defer done()
	}
	err = Insist(ctx, s.broker.cfg.Log, "write to "+s.name, func() error {
		acks, err = s.Write(ctx, msgs...)
		return err
	})
	return acks, err
}

// write waits for an id that is in process here and not in the writer, where it would hold up other writes.
func (s *Stream) write(ctx context.Context, w write) ([]Ack, error) {
	if len(w.msgs) == 0 {
		return nil, nil
	}
	return puback.Settle(ctx, w.msgs, func(msgs []*nats.Msg) ([]Ack, error) {
		try := &write{msgs: msgs, first: w.first, mayRefuse: w.mayRefuse, done: make(chan struct{})}
		w.mayRefuse = false // ErrBusy says that nothing was stored.
		return s.submit(ctx, try)
	})
}

func (s *Stream) submit(ctx context.Context, w *write) ([]Ack, error) {
	for _, m := range w.msgs {
		// Found now, a message that is too large fails its own write and not a shared batch.
		if int64(m.Size()+batchHeaderBytes) > s.broker.Conn.MaxPayload() {
			return nil, fmt.Errorf("write to %s: %w", s.name, nats.ErrMaxPayload)
		}
		w.bytes += len(m.Data)
	}
	if err := s.writer.enqueue(w); err != nil {
		return nil, err
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if w.err != nil {
		return nil, fmt.Errorf("write to %s: %w", s.name, markFull(w.err))
	}
	return w.acks, nil
}

type write struct {
	msgs             []*nats.Msg
	first, mayRefuse bool
	bytes            int
	done             chan struct{}
	acks             []Ack
	err              error
}

type writerConfig struct {
	js     jetstream.JetStream
	atomic bool
	syncs  syncs
	// interactive means that callers wait for an answer before they write again.
	interactive bool
	// sole means that nobody else writes to the stream.
	sole bool
	// gapless means that no message may be stored after one that was lost, as an election
	// or a reconnect can cause. Written again, the lost one would be out of order.
	gapless bool
}

// writer commits one batch at a time. What arrives meanwhile forms the next,
// so batches grow with load and an idle stream adds no delay.
type writer struct {
	writerConfig
	// echoes has an *echo as a key for each caller that is in [Stream.FollowOwn].
	echoes sync.Map
	// gathered is signalled once the queue is as long as gather wants it.
	gathered chan struct{}
	wake     chan struct{}
	done     chan struct{}

	// quickest is about the least that a batch has taken lately. It and passed belong to run.
	quickest time.Duration
	// passed is set when the last batch held first writes alone, and left a burst waiting.
	passed bool

	mu           sync.Mutex
	first, queue []*write
	queuedBytes  int
	queuedMsgs   int
	wanted       int
	stopped      bool
}

func startWriter(cfg writerConfig) *writer {
	w := &writer{writerConfig: cfg, gathered: make(chan struct{}, 1), wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.run()
	return w
}

func (w *writer) enqueue(next *write) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.stopped:
		return ErrClosed
	case next.mayRefuse && w.queuedBytes > maxQueuedBytes:
		return ErrBusy
	}
	if next.first {
		w.first = append(w.first, next)
	} else {
		w.queue = append(w.queue, next)
	}
	w.queuedBytes += next.bytes
	w.queuedMsgs += len(next.msgs)
	Signal(w.wake)
	if w.hasEnough() {
		Signal(w.gathered)
	}
	return nil
}

func (w *writer) hasEnough() bool {
	return len(w.queue) >= w.wanted || w.queuedMsgs >= maxGroup || w.queuedBytes >= maxBatchBytes
}

func (w *writer) stop() {
	w.mu.Lock()
	if !w.stopped {
		w.stopped = true
		for _, waiting := range append(w.first, w.queue...) {
			waiting.err = ErrClosed
			close(waiting.done)
		}
		w.first, w.queue = nil, nil
		close(w.wake)
	}
	w.mu.Unlock()
	<-w.done
}

func (w *writer) run() {
	defer close(w.done)
	for range w.wake {
		for group := w.take(); len(group) > 0; group = w.take() {
			began := time.Now()
			stored, took := w.commit(group), time.Since(began)
			if w.quickest = min(took, cmp.Or(w.quickest+w.quickest/64, took)); w.passed {
				w.makeWay(took)
			} else if (w.atomic || w.syncs.Syncer != nil) && stored >= minAtomicBatch {
				w.gather(len(group), stored, took)
			}
		}
	}
}

// makeWay holds a burst back, and commits only first writes, after a batch of those was slow.
// So small a batch is slow only on a machine that has no CPU to spare, where each of a delivery's
// many steps waits as long. And all of a burst's work comes through here, as requests and as outcomes.
func (w *writer) makeWay(took time.Duration) {
	const fsyncsInABatch, weight, longest = 4, 6, 200 * time.Millisecond
	excess := took - fsyncsInABatch*w.quickest - time.Millisecond
	if excess <= 0 {
		return
	}
	for over := time.After(min(weight*excess, longest)); ; {
		select {
		case <-over:
			return
		case _, open := <-w.wake:
			if !open {
				return
			}
		}
		w.mu.Lock()
		group := w.fill(nil, &w.first, maxGroup)
		w.mu.Unlock()
		if len(group) > 0 {
			w.commit(group)
		}
	}
}

// gather lets the next batch grow, after one that shows the stream to be busy.
// Whatever its size, an atomic batch costs the server about a millisecond of CPU.
func (w *writer) gather(answered, stored int, took time.Duration) {
	limit := min(max(gatherTime, time.Duration(stored)*gatherEach), longestGather)
	w.mu.Lock()
	w.wanted = maxBatchMessages
	if w.interactive {
		// Nobody else will come once those who were just answered are back.
		w.wanted, limit = len(w.queue)+answered, min(took, gatherTime)
	}
	select {
	case <-w.gathered:
	default:
	}
	enough := w.hasEnough()
	w.mu.Unlock()
	if !enough {
		select {
		case <-w.gathered:
		case <-time.After(limit):
		}
	}
}

// take returns the writes that fit one batch, or a single one that does not. Behind a burst the
// first writes get a small batch of their own, and the burst gets the next, so that neither starves.
func (w *writer) take() (group []*write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.passed {
		w.passed = false
		return w.fill(nil, &w.queue, maxGroup/2)
	}
	burst := len(w.queue) > 0 && (w.queuedMsgs > maxGroup/2 || w.queuedBytes > maxBatchBytes)
	group = w.fill(nil, &w.first, maxGroup)
	if w.passed = burst && len(group) > 0; w.passed {
		return group
	}
	return w.fill(group, &w.queue, maxGroup)
}

// fill moves writes from a queue to a group, while they fit. The caller holds the lock.
func (w *writer) fill(group []*write, from *[]*write, limit int) []*write {
	for messages, bytes := 0, 0; len(*from) > 0; (*from)[0], *from = nil, (*from)[1:] {
		next := (*from)[0]
		if messages > 0 && (messages+len(next.msgs) > limit || bytes+next.bytes > maxBatchBytes) {
			break
		}
		group, messages, bytes = append(group, next), messages+len(next.msgs), bytes+next.bytes
		w.queuedMsgs, w.queuedBytes = w.queuedMsgs-len(next.msgs), w.queuedBytes-next.bytes
	}
	return group
}

// commit returns the number of messages in the group.
func (w *writer) commit(group []*write) int {
	var msgs []*nats.Msg
	for _, each := range group {
		msgs = append(msgs, each.msgs...)
	}
	acks, err := w.publish(msgs)
	if err == nil {
		err = w.syncs.through(slices.MaxFunc(acks, func(a, b Ack) int { return cmp.Compare(a.Sequence, b.Sequence) }).Sequence)
	}
	for follower := range w.echoes.Range {
		if e, ok := follower.(*echo); ok && err == nil {
			e.add(msgs, acks)
		}
	}
	for _, each := range group {
		if each.err = err; err == nil {
			each.acks, acks = acks[:len(each.msgs)], acks[len(each.msgs):]
		}
		close(each.done)
	}
	return len(msgs)
}
