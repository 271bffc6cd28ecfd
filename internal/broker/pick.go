package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// denseGap is where following a stream and skipping becomes cheaper than asking for each message.
	denseGap = 8
	// minFetch is the fewest messages that are worth a consumer, which costs as much as asking for some ten.
	minFetch = 16
	// maxAsks bounds the messages that are asked for at once. More of the largest would make the connection a slow consumer.
	maxAsks = 4
)

// Pick hands the messages at some positions to handle, in the order given. It leaves out those that are gone.
func (s *Stream) Pick(ctx context.Context, positions []uint64, handle func(Message) error) error {
	for len(positions) > 0 {
		n := 1
		for n < len(positions) && positions[n] > positions[n-1] && positions[n] <= positions[0]+uint64(n+minFetch)*denseGap {
			n++
		}
		pick := s.pickFollowing
		if n < 4*minFetch {
			n, pick = min(len(positions), maxAsks), s.pickAsking
		}
		if err := pick(ctx, positions[:n], handle); err != nil {
			return err
		}
		positions = positions[n:]
	}
	return nil
}

func (s *Stream) pickFollowing(ctx context.Context, rising []uint64, handle func(Message) error) error {
	return s.Follow(ctx, Range{After: rising[0] - 1, Through: rising[len(rising)-1]}, Each(func(m Message) error {
		if _, wanted := slices.BinarySearch(rising, m.Sequence); !wanted {
			return nil
		}
		return handle(m)
	}))
}

func (s *Stream) pickAsking(ctx context.Context, positions []uint64, handle func(Message) error) error {
	var asking errgroup.Group
	found := make([]Message, len(positions))
	for i, position := range positions {
		asking.Go(func() error {
			m, err := s.GetWritten(ctx, position)
			if err == nil {
				found[i] = MessageOf(m)
			} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
				return fmt.Errorf("read %s at %d: %w", s.name, position, err)
			}
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	return Each(handle)(slices.DeleteFunc(found, func(m Message) bool { return m.Sequence == 0 }))
}

// Each turns a handler of messages into one of batches.
func Each(handle func(Message) error) func([]Message) error {
	return func(batch []Message) error {
		for _, m := range batch {
			if err := handle(m); err != nil {
				return err
			}
		}
		return nil
	}
}

// MessageOf converts what JetStream answers when it is asked for one message.
func MessageOf(m *jetstream.RawStreamMsg) Message {
	return Message{Sequence: m.Sequence, Stored: m.Time, Subject: m.Subject, Header: m.Header, Data: m.Data}
}

// Delivered converts what a consumer delivers.
func Delivered(msg jetstream.Msg, meta *jetstream.MsgMetadata) Message {
	return Message{Sequence: meta.Sequence.Stream, Stored: meta.Timestamp, Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()}
}

// Count returns how many messages r holds. It ignores r.Through.
func (s *Stream) Count(ctx context.Context, r Range) (uint64, error) {
	consumer, err := s.CreateOrUpdateConsumer(ctx, r.consumer())
	if err != nil {
		return 0, fmt.Errorf("count in %s: %w", s.name, err)
	}
	go s.discard(consumer) //nolint:gosec // The clean-up must outlive ctx.
	return consumer.CachedInfo().NumPending, nil
}

// Next returns the messages on a subject that directly follow a position: about bytes of them, up
// to count, and at least one. It returns none only if the stream's leader has none.
func (s *Stream) Next(ctx context.Context, subject string, after uint64, count, bytes int) ([]Message, error) {
	r := Range{Subjects: []string{subject}, After: after}
	if count >= minFetch {
		if batch := s.fetch(ctx, r, count, bytes); len(batch) > 0 {
			return batch, nil
		}
	}
	m, err := s.First(ctx, r)
	if m == nil {
		return nil, err
	}
	return []Message{MessageOf(m)}, nil
}

// fetch returns as much of the start of r as arrives. Its consumer may sit on a replica that is behind.
func (s *Stream) fetch(ctx context.Context, r Range, count, bytes int) (batch []Message) {
	consumer, err := s.CreateOrUpdateConsumer(ctx, r.consumer())
	if err != nil {
		return nil
	}
	defer func() { go s.discard(consumer) }()
	if count = int(min(uint64(count), consumer.CachedInfo().NumPending)); count == 0 { //nolint:gosec // A small count.
		return nil
	}
	fetched, err := consumer.Fetch(PullCount(consumer, count), jetstream.FetchMaxBytes(bytes), jetstream.FetchMaxWait(time.Second))
	if err != nil {
		return nil
	}
	var delivered uint64
	for msg := range fetched.Messages() {
		meta, err := msg.Metadata()
		if delivered++; err != nil || meta.Sequence.Consumer != delivered {
			break
		}
		if meta.Sequence.Stream > r.After {
			batch = append(batch, Delivered(msg, meta))
		}
	}
	return batch
}
