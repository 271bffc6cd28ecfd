package external

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// oldest is the first nats-server with atomic batches. Messages' own TTLs came in 2.11.
	oldest = "2.12"
	// streamsNeeded counts five streams and three buckets.
	streamsNeeded = 8
	// consumersNeeded is the work queue's timers, and some for short reads.
	consumersNeeded = workqueue.MaxTimers + 52
)

// Survey is what a client can learn of a server without changing anything on it.
type Survey struct {
	Version string
	// Cluster is empty for a single server.
	Cluster string
	// Replicas and DedupeWindow are those of the streams, and zero where there are none yet.
	Replicas     int
	DedupeWindow time.Duration
	// Warnings name what may get in the way later.
	Warnings []string
}

// Inspect refuses a server that is too old, a user or an account that lacks
// something, and streams that a newer Hookline wrote.
func (f *Flags) Inspect(ctx context.Context) (s Survey, err error) {
	unlisted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	err = f.Use(ctx, Optional{Subject: userInfo, Denied: giveUp}, func(ctx context.Context, js jetstream.JetStream) error {
		defer context.AfterFunc(ctx, giveUp)()
		s = Survey{Version: js.Conn().ConnectedServerVersion(), Cluster: js.Conn().ConnectedClusterName()}
		if Older(s.Version, oldest) {
			return fmt.Errorf("the NATS server has version %s; Hookline needs %s or later, for atomic batches and messages' own TTLs", s.Version, oldest)
		}
		if err := s.checkRights(unlisted, js.Conn()); err != nil {
			return err
		}
		return s.readStreams(ctx, js, f.Replicas)
	})
	return s, err
}

// Older compares two versions of nats-server by their first two numbers.
func Older(version, than string) bool {
	rank := func(version string) int {
		var major, minor int
		_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What cannot be read counts as oldest.
		return major<<16 + minor
	}
	return rank(version) < rank(than)
}

func (s *Survey) readStreams(ctx context.Context, js jetstream.JetStream, replicas int) error {
	// A cluster without a leader does not answer at all.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return fmt.Errorf("ask NATS for the account's limits, which needs JetStream on for the server and the account: %w", err)
	}
	if _, err := ReadFormat(ctx, js); err != nil {
		return err
	}
	for _, name := range []string{events.EventsStream, events.LogStream, broker.RetryStream} {
		stream, err := js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			continue
		} else if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		config := stream.CachedInfo().Config
		if s.Replicas = max(s.Replicas, config.Replicas); name == events.EventsStream {
			s.DedupeWindow = config.Duplicates
		}
	}
	if replicas > 1 && s.Cluster == "" {
		return fmt.Errorf("--replicas is %d, but the NATS server is in no cluster", replicas)
	}
	return s.checkLimits(account, max(replicas, s.Replicas))
}

func (s *Survey) checkLimits(account *jetstream.AccountInfo, replicas int) error {
	tier := account.Tier
	if len(account.Tiers) > 0 {
		var ok bool
		if tier, ok = account.Tiers[fmt.Sprintf("R%d", replicas)]; !ok {
			return fmt.Errorf("the NATS account has no tier for streams of %d replicas; add one, or change --replicas", replicas)
		}
	}
	limits := tier.Limits
	switch {
	case limits.MaxStore == 0:
		return errors.New("the NATS account may keep nothing on disk; raise its max_file")
	case limits.MaxBytesRequired:
		return errors.New("the NATS account has max_bytes_required, and Hookline's streams set no size; turn it off and use max_file")
	case limits.MaxStreams > 0 && s.Replicas == 0 && limits.MaxStreams < streamsNeeded:
		return fmt.Errorf("the NATS account's max_streams is %d; Hookline needs %d, and one more for --source", limits.MaxStreams, streamsNeeded)
	case limits.MaxAckPending > 0 && limits.MaxAckPending < contract.MaxWaiting:
		return fmt.Errorf("the NATS account's max_ack_pending is %d; Hookline needs %d, for a webhook's waiting retries", limits.MaxAckPending, contract.MaxWaiting)
	case limits.MaxConsumers > 0 && limits.MaxConsumers < consumersNeeded:
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"the NATS account's max_consumers is %d; Hookline may need %d, and past the limit retries stand still", limits.MaxConsumers, consumersNeeded))
	}
	return nil
}

// Durability says what an accepted event survives, as far as a client can tell.
func Durability(replicas int) string {
	const unknown = "; it is fsynced only if the servers have sync_interval: always, which a client cannot confirm"
	if replicas < 3 {
		return fmt.Sprintf("an accepted event is written on %d NATS server(s), and Hookline stops while one of them is down", replicas) + unknown
	}
	return fmt.Sprintf("an accepted event is written on at least %d of %d NATS servers, and survives the loss of %d",
		replicas/2+1, replicas, (replicas-1)/2) + unknown
}
