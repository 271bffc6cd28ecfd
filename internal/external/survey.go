package external

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// Survey is what a client can learn of a server without changing anything on it.
type Survey struct {
	Version string
	// Cluster is empty for a single server.
	Cluster string
	// Replicas and DedupeWindow are those of the streams, and zero where there are none yet.
	Replicas     int
	DedupeWindow time.Duration
	// MaxConsumers is the account's limit for each stream, and zero where it has none.
	MaxConsumers int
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
		if err := s.checkVersion(); err != nil {
			return err
		}
		if err := s.checkRights(unlisted, js.Conn()); err != nil {
			return err
		}
		if err := s.readStreams(ctx, js, f.Replicas); err != nil {
			return err
		}
		return checkSubscriptions(js.Conn())
	})
	return s, err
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

// Durability says what an accepted event survives, as far as a client can tell.
func Durability(replicas int) string {
	const unknown = "; it is fsynced only if the servers have sync_interval: always, which a client cannot confirm"
	if replicas < 3 {
		return fmt.Sprintf("an accepted event is written on %d NATS server(s), and Hookline stops while one of them is down", replicas) + unknown
	}
	return fmt.Sprintf("an accepted event is written on at least %d of %d NATS servers, and survives the loss of %d",
		replicas/2+1, replicas, (replicas-1)/2) + unknown
}
