package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// maxHidden bounds a batch of hidden messages, which are read one by one.
const maxHidden = 100

// passHidden hands over the hidden messages that r begins with, moves r.After past
// them, and reports whether there were any. The NATS client takes a message with a
// Status header and no body for one of the server's own, and shows it to no consumer.
// Anybody who may publish can store one, and every later message would wait behind it.
func (s *Stream) passHidden(ctx context.Context, r *Range, handle func([]Message) error) (found bool, err error) {
	var batch []Message
	for s.public && len(batch) < maxHidden {
		m, _ := s.First(ctx, *r) // After a failure, the next interruption looks again.
		if m == nil || len(m.Data) > 0 || m.Header.Get("Status") == "" {
			break
		}
		batch, r.After = append(batch, MessageOf(m)), m.Sequence
	}
	if len(batch) == 0 {
		return false, nil
	}
	return true, handle(batch)
}

// First returns the first message of r, or nil if r holds none. It ignores r.Since.
func (s *Stream) First(ctx context.Context, r Range) (first *jetstream.RawStreamMsg, err error) {
	subjects := r.Subjects
	if len(subjects) == 0 {
		subjects = []string{">"}
	}
	for _, subject := range subjects {
		next, err := s.GetMsg(ctx, r.After+1, jetstream.WithGetMsgSubject(subject))
		switch {
		case errors.Is(err, jetstream.ErrMsgNotFound):
		case err != nil:
			return nil, err
		case r.Through == 0 || next.Sequence <= r.Through:
			first, r.Through = next, next.Sequence
		}
	}
	return first, nil
}
