package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	hedgeInterval = 700 * time.Millisecond
	// hedgeTimeout is the client's own limit on a request without a deadline.
	hedgeTimeout = 5 * time.Second
)

// hedge returns the first answer to a request that is safe to repeat. A cluster
// drops what it is asked during an election, so there the request is sent again
// and again. The earlier ones stay open, in case the link is only slow.
func hedge[Answer any](ctx context.Context, b *Broker, ask func(context.Context) (Answer, error)) (Answer, error) {
	if b.cfg.Replicas == 1 {
		return ask(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, hedgeTimeout)
	defer cancel()
	type result struct {
		answer Answer
		err    error
	}
	results := make(chan result, 1)
	for {
		go func() {
			answer, err := ask(ctx)
			select {
			case results <- result{answer, err}:
			default:
			}
		}()
		select {
		case first := <-results:
			return first.answer, first.err
		case <-time.After(hedgeInterval):
		}
	}
}

// Info is JetStream's, hedged, and only ever the leader's: a replica that knows of none answers too, however far behind it is.
func (s *Stream) Info(ctx context.Context, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	return hedge(ctx, s.broker, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		info, err := s.Stream.Info(ctx, options...)
		if err == nil && info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
			return nil, fmt.Errorf("the stream has no leader: %w", jetstream.ErrNoStreamResponse)
		}
		return info, err
	})
}

// GetMsg is JetStream's, hedged.
func (s *Stream) GetMsg(ctx context.Context, sequence uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return hedge(ctx, s.broker, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetMsg(ctx, sequence, options...)
	})
}

// GetLastMsgForSubject is JetStream's, hedged.
func (s *Stream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return hedge(ctx, s.broker, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

// CreateOrUpdateConsumer is JetStream's, hedged. Each request makes a consumer of its own unless config names one.
func (s *Stream) CreateOrUpdateConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return hedge(ctx, s.broker, func(ctx context.Context) (jetstream.Consumer, error) {
		return s.Stream.CreateOrUpdateConsumer(ctx, config)
	})
}

// CreateConsumer is JetStream's, hedged. config must name the consumer.
func (s *Stream) CreateConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return hedge(ctx, s.broker, func(ctx context.Context) (jetstream.Consumer, error) { return s.Stream.CreateConsumer(ctx, config) })
}

// DeleteConsumer is JetStream's, hedged. It may so report as missing a consumer that it has deleted.
func (s *Stream) DeleteConsumer(ctx context.Context, name string) error {
	_, err := hedge(ctx, s.broker, func(ctx context.Context) (struct{}, error) { return struct{}{}, s.Stream.DeleteConsumer(ctx, name) })
	return err
}

type hedgedBucket struct {
	jetstream.KeyValue
	broker *Broker
}

// Get is JetStream's, hedged.
func (b hedgedBucket) Get(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	return hedge(ctx, b.broker, func(ctx context.Context) (jetstream.KeyValueEntry, error) { return b.KeyValue.Get(ctx, key) })
}
