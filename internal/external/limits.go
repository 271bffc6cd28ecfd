package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// streamsNeeded counts six streams and three buckets.
	streamsNeeded = 9
	// bucketWindow is the window for duplicates that the NATS client gives a bucket.
	bucketWindow = 2 * time.Minute
)

// The refusals that a limit causes.
const (
	noPeers          jetstream.ErrorCode = 10005
	tooManyConsumers jetstream.ErrorCode = 10026
	tooManyStreams   jetstream.ErrorCode = 10027
	noStorage        jetstream.ErrorCode = 10047
	invalidStream    jetstream.ErrorCode = 10052
	tooManyPending   jetstream.ErrorCode = 10121
)

// checkLimits judges the account's limits. The server's own are shown to no client.
func (s *Survey) checkLimits(account *jetstream.AccountInfo, replicas int) error {
	streams, consumers := account.Tier, account.Tier
	if len(account.Tiers) > 0 {
		var ok bool
		if streams, ok = account.Tiers[fmt.Sprintf("R%d", replicas)]; !ok {
			return fmt.Errorf("the NATS account has no tier for streams of %d replicas; add one, or change --replicas", replicas)
		}
		if consumers, ok = account.Tiers["R1"]; !ok {
			return errors.New("the NATS account has no tier R1; Hookline needs one for its consumers, which have one replica and use no storage")
		}
	}
	// A stream may allow no more consumers than its own tier does.
	s.MaxConsumers = cmp.Or(max(consumers.Limits.MaxConsumers, 0), max(streams.Limits.MaxConsumers, 0))
	switch maxStreams, maxPending := streams.Limits.MaxStreams, consumers.Limits.MaxAckPending; {
	case streams.Limits.MaxStore == 0:
		return errors.New("the NATS account may keep nothing on disk; raise its max_file")
	case streams.Limits.MaxBytesRequired:
		return errors.New("the NATS account has max_bytes_required, and Hookline's streams set no size; turn it off and use max_file")
	case maxStreams > 0 && s.Replicas == 0 && maxStreams < streams.Streams+streamsNeeded:
		return fmt.Errorf("the NATS account's max_streams is %d and it has %d; Hookline needs %d, and one more for --source",
			maxStreams, streams.Streams, streams.Streams+streamsNeeded)
	case maxPending > 0 && maxPending < contract.MaxWaiting:
		return fmt.Errorf("the NATS account's max_ack_pending is %d; Hookline needs %d, for a webhook's waiting retries", maxPending, contract.MaxWaiting)
	case s.MaxConsumers > 0 && s.MaxConsumers < workqueue.FewestConsumers:
		return fmt.Errorf("the NATS account's max_consumers is %d; Hookline needs %d, and can use %d", s.MaxConsumers, workqueue.FewestConsumers, workqueue.MostConsumers)
	case s.MaxConsumers > 0 && s.MaxConsumers < workqueue.MostConsumers:
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"the NATS account's max_consumers is %d; with less than %d, retries share fewer timers and reads may have to wait", s.MaxConsumers, workqueue.MostConsumers))
	}
	return nil
}

// checkSubscriptions tries as many as there may be consumers to read from. The limit can be the server's, the account's or the user's.
func checkSubscriptions(conn *nats.Conn) error {
	inbox, unused := conn.NewInbox(), make(chan *nats.Msg)
	for conn.NumSubscriptions() < workqueue.MostConsumers {
		if _, err := conn.ChanSubscribe(inbox, unused); err != nil {
			return err
		}
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	if errors.Is(conn.LastError(), nats.ErrMaxSubscriptionsExceeded) {
		return fmt.Errorf("max_subscriptions of the NATS server, account or user is too low; Hookline needs %d", workqueue.MostConsumers)
	}
	return nil
}

// CheckTimers refuses a server that would refuse the work queue's timers. They are made only
// once a retry waits, so it asks for a consumer like them.
func CheckTimers(ctx context.Context, b *broker.Broker) error {
	consumer, err := b.Retry.CreateConsumer(ctx, jetstream.ConsumerConfig{
		AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: contract.MaxWaiting, MemoryStorage: true, Replicas: 1,
	})
	switch code, _ := refusalOf(err); {
	case err == nil:
		_ = b.Retry.DeleteConsumer(ctx, consumer.CachedInfo().Name) // Otherwise it expires.
		return nil
	case code == tooManyConsumers:
		return nil // NATS checks this last, and the dispatcher removes the timers of its last run.
	case code == tooManyPending:
		return fmt.Errorf("%w; Hookline needs max_ack_pending: %d in the NATS server's jetstream limits, for a webhook's waiting retries", err, contract.MaxWaiting)
	}
	return fmt.Errorf("create a consumer of %s: %w", broker.RetryStream, err)
}

// NameLimit adds the limit and the value needed to the refusal of a stream, and returns
// any other error as it is. window is how long event ids are to be remembered.
func NameLimit(err error, window time.Duration) error {
	switch code, description := refusalOf(err); {
	case code == invalidStream && strings.Contains(description, "duplicates window can not be larger then server limit"):
		return fmt.Errorf("%w; Hookline needs duplicate_window: %s in the NATS server's jetstream limits, which is its --dedupe-window, but at least %s",
			err, policy.Duration(max(window, bucketWindow)), policy.Duration(bucketWindow))
	case code == noPeers && strings.Contains(description, "miscellaneous"):
		// NATS says the same of a server that it has not yet heard from, so this is still worth waiting for.
		return fmt.Errorf("%w; if all NATS servers are up, max_ha_assets in their jetstream limits is reached: Hookline needs %d, and one more for --source", err, streamsNeeded)
	case code == tooManyStreams:
		return fmt.Errorf("%w; Hookline needs %d of the NATS account's max_streams, and one more for --source", err, streamsNeeded)
	case code == noStorage:
		return fmt.Errorf("%w; raise the NATS server's max_file_store, or the account's max_file", err)
	}
	return err
}
