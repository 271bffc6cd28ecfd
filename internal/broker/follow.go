package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Message is a stored message.
type Message struct {
	Sequence uint64
	// Stored is when the stream took it.
	Stored  time.Time
	Subject string
	Header  nats.Header
	Data    []byte
}

// Range selects messages of a stream. The zero Range selects all, for ever.
type Range struct {
	// Subjects are filters that do not overlap.
	Subjects []string
	// After is the last sequence to leave out.
	After uint64
	// Since leaves out what was stored earlier. It counts only if After is zero.
	Since time.Time
	// Through, unless zero, is the last sequence to read. It must not lie past the stream's end.
	Through uint64
	// Linger is how long a batch that is not full may wait for more.
	Linger time.Duration
}

// Follow hands the messages of r to handle, in order and in batches of about
// 1,000 messages or 4 MiB at most. It reads ahead by a few batches, and
// survives reconnects. It returns handle's first error, ctx's, or nil at r.Through.
func (s *Stream) Follow(ctx context.Context, r Range, handle func([]Message) error) error {
	if r.Through != 0 && r.After >= r.Through {
		return nil
	}
	cfg := jetstream.OrderedConsumerConfig{FilterSubjects: r.Subjects, InactiveThreshold: 10 * time.Second}
	switch {
	case r.After > 0:
		cfg.DeliverPolicy, cfg.OptStartSeq = jetstream.DeliverByStartSequencePolicy, r.After+1
	case !r.Since.IsZero():
		cfg.DeliverPolicy, cfg.OptStartTime = jetstream.DeliverByStartTimePolicy, &r.Since
	}
	consumer, err := s.OrderedConsumer(ctx, cfg)
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.name, err)
	}
	if r.Through != 0 && consumer.CachedInfo().NumPending == 0 {
		return nil
	}

	in := newIntake()
	defer in.close()
	consuming, err := consumer.Consume(in.add, s.PullOptions()...)
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.name, err)
	}
	defer consuming.Stop()

	closed := consuming.Closed() // Each call starts a goroutine that lives as long as the consumer.
	last := r.After
	idle := time.NewTicker(time.Second)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-closed:
			return fmt.Errorf("follow %s: %w", s.name, ErrClosed)
		case <-idle.C:
			// A purge can take the message that would have ended a bounded read.
			if r.Through != 0 && s.nothingBetween(ctx, r, last) {
				return nil
			}
			continue
		case <-in.some:
		}
		batch, atEnd := in.take(ctx, r.Linger)
		if len(batch) == 0 {
			continue
		}
		last = batch[len(batch)-1].Sequence
		for r.Through != 0 && len(batch) > 0 && batch[len(batch)-1].Sequence > r.Through {
			batch = batch[:len(batch)-1]
		}
		if len(batch) > 0 {
			if err := handle(batch); err != nil {
				return err
			}
		}
		if r.Through != 0 && (atEnd || last >= r.Through) {
			return nil
		}
		idle.Reset(time.Second)
	}
}

// PullOptions bound what a consumer of s reads ahead, and notice a lost server within two seconds.
func (s *Stream) PullOptions() []jetstream.PullConsumeOpt {
	// A pull must have room for the largest message, or that one is never delivered.
	bytes := max(maxBatchBytes, int(s.broker.Conn.MaxPayload())+factOverhead)
	return []jetstream.PullConsumeOpt{
		jetstream.PullMaxMessagesWithBytesLimit(maxBatchMessages, bytes),
		jetstream.PullExpiry(5 * time.Second),
		jetstream.PullHeartbeat(time.Second),
	}
}

// nothingBetween reports whether r holds no message after last.
func (s *Stream) nothingBetween(ctx context.Context, r Range, last uint64) bool {
	subjects := r.Subjects
	if len(subjects) == 0 {
		subjects = []string{">"}
	}
	for _, subject := range subjects {
		next, err := s.GetMsg(ctx, last+1, jetstream.WithGetMsgSubject(subject))
		beyond := err == nil && next.Sequence > r.Through
		if !beyond && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return false
		}
	}
	return true
}
