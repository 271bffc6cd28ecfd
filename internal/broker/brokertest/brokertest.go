// Package brokertest gives a test its own nats-server with Hookline's streams.
package brokertest

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/natsd"
)

// New starts a server without a port, and stops it when the test ends.
func New(t testing.TB) *broker.Broker { return embedded(t, true) }

// NewUnbatched is New without atomic batches, as under --durability os.
func NewUnbatched(t testing.TB) *broker.Broker { return embedded(t, false) }

func embedded(t testing.TB, atomicBatches bool) *broker.Broker {
	t.Helper()
	server, err := natsd.Start(natsd.Config{Dir: t.TempDir(), PublisherPassword: "publisher", AuditorPassword: "auditor", Log: zerolog.Nop()})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	b, err := broker.Open(t.Context(), broker.Config{Options: server.ClientOptions(), DedupeWindow: time.Hour, AtomicBatches: atomicBatches, Log: zerolog.Nop()})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

// Run runs a service until the test ends or the returned function is called,
// and waits for it to return.
func Run(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); ctx.Err() == nil {
			t.Errorf("the service stopped by itself: %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// Facts returns all that the record holds now.
func Facts(t testing.TB, b *broker.Broker) []events.Fact {
	t.Helper()
	state, err := b.Log.State(context.Background())
	require.NoError(t, err)
	if state.Msgs == 0 {
		return nil
	}
	var facts []events.Fact
	require.NoError(t, b.Log.Follow(context.Background(), broker.Range{Through: state.LastSeq}, func(batch []broker.Message) error {
		for _, m := range batch {
			fact, err := events.Decode(m.Data)
			if err != nil {
				return err
			}
			facts = append(facts, fact)
		}
		return nil
	}))
	return facts
}
