package broker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// maxEchoBytes is how far a follower may fall behind before it has to read the stream.
const maxEchoBytes = 16 << 20

// FollowOwn is [Stream.Follow] for all messages past a sequence, without their
// Stored times, and in batches of up to 16 MiB. Where this process is the only
// writer, it hands over what NATS has acknowledged instead of reading it back,
// which saves a tenth of a delivery's cost. Any gap is read from the stream.
func (s *Stream) FollowOwn(ctx context.Context, after uint64, linger time.Duration, handle func([]Message) error) error {
	if !s.writer.sole {
		return s.Follow(ctx, Range{After: after, Linger: linger}, handle)
	}
	e := &echo{some: make(chan struct{}, 1)}
	s.writer.echoes.Store(e, nil)
	defer s.writer.echoes.Delete(e)
	for {
		batch, gapEnd := e.take(after)
		if len(batch) > 0 {
			if err := handle(batch); err != nil {
				return err
			}
			after = batch[len(batch)-1].Sequence
		} else {
			if gapEnd == 0 { // A write that failed may still have been stored.
				state, err := s.State(ctx)
				if err != nil {
					return err
				}
				gapEnd = state.LastSeq
			}
			if gapEnd > after {
				if err := s.Follow(ctx, Range{After: after, Through: gapEnd}, handle); err != nil {
					return err
				}
				after = gapEnd
				continue
			}
		}
		if err := e.await(ctx, linger); err != nil {
			return err
		}
	}
}

// echo holds the latest messages that a writer stored, without a gap between them.
type echo struct {
	some chan struct{}

	mu    sync.Mutex
	msgs  []Message
	bytes int
}

func (e *echo) add(msgs []*nats.Msg, acks []Ack) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, m := range msgs {
		if acks[i].Duplicate || acks[i].pending {
			continue
		}
		if n := len(e.msgs); n > 0 && (e.bytes >= maxEchoBytes || e.msgs[n-1].Sequence+1 != acks[i].Sequence) {
			e.msgs, e.bytes = nil, 0
		}
		e.msgs = append(e.msgs, Message{Sequence: acks[i].Sequence, Subject: m.Subject, Header: m.Header, Data: m.Data})
		e.bytes += len(m.Data)
	}
	Signal(e.some)
}

// take returns the messages that directly follow a sequence. If it holds only
// later ones, it keeps them, and returns the end of the gap before them.
func (e *echo) take(after uint64) (batch []Message, gapEnd uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.msgs) > 0 && e.msgs[0].Sequence > after+1 {
		return nil, e.msgs[0].Sequence - 1
	}
	batch, e.msgs, e.bytes = e.msgs, nil, 0
	select {
	case <-e.some:
	default:
	}
	return slices.DeleteFunc(batch, func(m Message) bool { return m.Sequence <= after }), 0
}

// await returns once there are messages and they have lingered, or after a second without any.
func (e *echo) await(ctx context.Context, linger time.Duration) error {
	select {
	case <-e.some:
		if e.isLong() {
			return ctx.Err()
		}
		return Sleep(ctx, linger)
	case <-time.After(time.Second):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *echo) isLong() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.bytes >= maxBatchBytes
}
