package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// replicationTime is how long a replica may lack a message that its leader has.
const replicationTime = time.Second

var errBehind = errors.New("the consumer is on a NATS replica that is behind")

// UntilBehind returns a context that ends once a consumer of s should be made anew. It looks after a second, and then at each interval.
//
// NATS puts a consumer on any of the stream's servers, and one that was cut off can take minutes
// to catch up. A consumer there sends its heartbeats, and takes its replica's end for the stream's.
func (s *Stream) UntilBehind(ctx context.Context, consumer jetstream.Consumer, interval time.Duration) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if name := consumer.CachedInfo().Name; s.CachedInfo().Config.Replicas > 1 {
		go func() {
			for wait := replicationTime; Sleep(ctx, wait) == nil; wait = interval {
				if lacked := s.lacks(ctx, name); lacked != 0 && Sleep(ctx, replicationTime) == nil && s.lacks(ctx, name) == lacked {
					cancel(errBehind)
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}

// lacks returns the position of the leader's next message for a consumer that knows of none. It is zero if there is none, or no answer.
func (s *Stream) lacks(ctx context.Context, name string) uint64 {
	consumer, err := s.Consumer(ctx, name)
	if err != nil || consumer.CachedInfo().NumPending > 0 {
		return 0
	}
	info := consumer.CachedInfo()
	unread := Range{Subjects: info.Config.FilterSubjects, After: info.Delivered.Stream}
	if info.Config.FilterSubject != "" {
		unread.Subjects = []string{info.Config.FilterSubject}
	}
	if next, _ := s.First(ctx, unread); next != nil {
		return next.Sequence
	}
	return 0
}
