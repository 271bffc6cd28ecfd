package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// deposedTime is how long a leader that was cut off may still answer once it is back, beside its successor. It lacks the newest messages.
const deposedTime = 2 * time.Second

// GetWritten is [Stream.GetMsg] for a message that was stored, where much depends on whether it is really gone.
// In a cluster it believes that only of a server that has a later one, or that says so again after deposedTime.
func (s *Stream) GetWritten(ctx context.Context, sequence uint64) (*jetstream.RawStreamMsg, error) {
	m, err := s.GetMsg(ctx, sequence)
	if !errors.Is(err, jetstream.ErrMsgNotFound) || s.broker.cfg.Replicas <= 1 {
		return m, err
	}
	if m, err = s.atOrAfter(ctx, sequence); err == nil && m.Sequence != sequence {
		return nil, jetstream.ErrMsgNotFound
	}
	return m, err
}

// atOrAfter returns the first message from a position that has been used.
func (s *Stream) atOrAfter(ctx context.Context, sequence uint64) (*jetstream.RawStreamMsg, error) {
	m, err := s.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(">"))
	if !errors.Is(err, jetstream.ErrMsgNotFound) || s.broker.cfg.Replicas <= 1 {
		return m, err
	}
	if err := Sleep(ctx, deposedTime); err != nil {
		return nil, err
	}
	return s.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(">"))
}
