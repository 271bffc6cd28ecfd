package broker

import (
	"cmp"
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
	// Pull, unless zero, is how many messages to ask for at a time, for a reader that may stop early.
	Pull int
	// WithLast adds the stream's last message, whatever its subject, after a second without any. It shows how far there is nothing to read.
	WithLast bool
}

// Follow hands the messages of r to handle, in order and in batches of about
// 1,000 messages or 4 MiB at most. It reads ahead by a few batches, and
// survives reconnects. It returns handle's first error, ctx's, or nil at r.Through.
func (s *Stream) Follow(ctx context.Context, r Range, handle func([]Message) error) error {
	if r.Through != 0 && r.After >= r.Through {
		return nil
	}
	handle = s.syncs.before(handle)
	// The client's ordered consumer would do, but for its pace: after an election it tries again every 10 to 20 s.
	for again := false; ; again = true {
		consumer, err := s.CreateOrUpdateConsumer(ctx, r.consumer())
		switch {
		case err == nil:
			err = s.followWith(ctx, consumer, &r, handle)
			go s.discard(consumer) //nolint:gosec // The clean-up must outlive ctx.
			if !errors.Is(err, errInterrupted) {
				return err
			}
			if found, err := s.passHidden(ctx, &r, handle); err != nil {
				return err
			} else if found {
				continue
			}
		case !again:
			return fmt.Errorf("follow %s: %w", s.name, err)
		case ctx.Err() == nil:
			Complain(ctx, s.broker.cfg.Log, "follow "+s.name, err)
		}
		if s.broker.Conn.IsClosed() {
			return fmt.Errorf("follow %s: %w", s.name, ErrClosed)
		}
		if err := Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// errInterrupted means that a new consumer must go on from the last message handled.
var errInterrupted = errors.New("the consumer is lost, or a message from it")

// consumer has no name, so the client gives it one that cannot be guessed.
func (r Range) consumer() jetstream.ConsumerConfig {
	cfg := jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second}
	if len(r.Subjects) == 1 {
		cfg.FilterSubject = r.Subjects[0]
	} else {
		cfg.FilterSubjects = r.Subjects
	}
	switch {
	case r.After > 0:
		cfg.DeliverPolicy, cfg.OptStartSeq = jetstream.DeliverByStartSequencePolicy, r.After+1
	case !r.Since.IsZero():
		cfg.DeliverPolicy, cfg.OptStartTime = jetstream.DeliverByStartTimePolicy, &r.Since
	}
	return cfg
}

func (s *Stream) discard(consumer jetstream.Consumer) {
	_ = s.DeleteConsumer(context.Background(), consumer.CachedInfo().Name) // Otherwise it expires.
}

// followWith moves r.After past each batch that it has handled.
func (s *Stream) followWith(ctx context.Context, consumer jetstream.Consumer, r *Range, handle func([]Message) error) error {
	// In a cluster the consumer may sit on a replica that is behind. It then
	// starts too early and sees the end too early, so only the leader is believed.
	replicated := s.broker.cfg.Replicas > 1
	in := newIntake()
	defer in.close()
	if replicated || s.public {
		r.After = max(r.After, consumer.CachedInfo().Delivered.Stream)
		in.after = r.After
	}
	isOver := func(atEnd bool) bool {
		return r.Through != 0 && (r.After >= r.Through || (atEnd && (!replicated || s.nothingLeft(ctx, *r))))
	}
	if isOver(consumer.CachedInfo().NumPending == 0) {
		return nil
	}
	reconnects := s.broker.Conn.Stats().Reconnects
	consuming, err := consumer.Consume(in.add, append(s.pullOptions(consumer, r.Pull), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		if errors.Is(err, jetstream.ErrNoHeartbeat) || errors.Is(err, nats.ErrNoResponders) {
			Signal(in.broken)
		}
	}))...)
	if err != nil {
		return errInterrupted
	}
	defer consuming.Stop()

	current, stop := s.UntilBehind(ctx, consumer, time.Second)
	defer stop()
	closed := consuming.Closed() // Each call starts a goroutine that lives as long as the consumer.
	idle := time.NewTicker(time.Second)
	defer idle.Stop()
	for interrupted := false; !interrupted; {
		select {
		case <-current.Done():
			return cmp.Or(ctx.Err(), errInterrupted)
		case <-closed:
			interrupted = true // What came before it is still handled.
		case <-in.broken:
			interrupted = true
		case <-idle.C:
			// A purge can take the message that would have ended a bounded read.
			if r.Through != 0 && s.nothingLeft(ctx, *r) {
				return nil
			}
			if s.broker.Conn.Stats().Reconnects != reconnects {
				return errInterrupted // No later message may come to show a gap.
			}
			if found, err := s.passHidden(ctx, r, handle); found {
				return cmp.Or(err, errInterrupted)
			}
			if err := s.passLast(ctx, r, handle); err != nil {
				return err
			}
			continue
		case <-in.some:
		}
		batch, atEnd := in.take(ctx, r.Linger)
		if len(batch) == 0 {
			continue
		}
		r.After = batch[len(batch)-1].Sequence
		for r.Through != 0 && len(batch) > 0 && batch[len(batch)-1].Sequence > r.Through {
			batch = batch[:len(batch)-1]
		}
		if len(batch) > 0 {
			if err := handle(batch); err != nil {
				return err
			}
		}
		if isOver(atEnd) {
			return nil
		}
		idle.Reset(time.Second)
	}
	return errInterrupted
}

// passLast hands over the stream's last message if r asks for it, and holds none up to there.
func (s *Stream) passLast(ctx context.Context, r *Range, handle func([]Message) error) error {
	if !r.WithLast {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // Messages may be waiting by now.
	defer cancel()
	last, _ := s.GetLastMsgForSubject(ctx, ">") // After a failure, the next pause looks again.
	if last == nil || last.Sequence <= r.After || !s.nothingLeft(ctx, Range{Subjects: r.Subjects, After: r.After, Through: last.Sequence}) {
		return nil
	}
	r.After = last.Sequence
	return handle([]Message{MessageOf(last)})
}

// pullOptions bound what a consumer of s reads ahead, and notice a lost server within two seconds.
func (s *Stream) pullOptions(consumer jetstream.Consumer, messages int) []jetstream.PullConsumeOpt {
	return []jetstream.PullConsumeOpt{
		jetstream.PullMaxMessagesWithBytesLimit(PullCount(consumer, cmp.Or(messages, maxBatchMessages)), s.PullBytes()),
		jetstream.PullExpiry(5 * time.Second),
		jetstream.PullHeartbeat(time.Second),
	}
}

// PullCount lowers the messages of one pull to the server's max_request_batch, which it writes into each consumer.
func PullCount(consumer jetstream.Consumer, wanted int) int {
	if limit := consumer.CachedInfo().Config.MaxRequestBatch; limit > 0 {
		return min(wanted, limit)
	}
	return wanted
}

// PullBytes bounds one pull. It has room for the largest message, which would otherwise never be delivered.
func (s *Stream) PullBytes() int {
	return max(maxBatchBytes, int(s.broker.Conn.MaxPayload())+factOverhead)
}

// nothingLeft reports whether r, which has an end, holds no message.
func (s *Stream) nothingLeft(ctx context.Context, r Range) bool {
	if len(r.Subjects) == 0 {
		next, err := s.atOrAfter(ctx, r.After+1)
		return errors.Is(err, jetstream.ErrMsgNotFound) || (err == nil && next.Sequence > r.Through)
	}
	first, err := s.First(ctx, r)
	return first == nil && err == nil
}
