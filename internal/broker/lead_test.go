package broker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

// lead reports when a copy's work starts and why it ends. The work returns once drained is closed.
func lead(t *testing.T, b *broker.Broker, name string, news chan<- string, drained <-chan struct{}) (resign func()) {
	running, resign := context.WithCancel(t.Context())
	brokertest.Run(t, func(ctx context.Context) error {
		b.Lead(running, "role", func(working context.Context) error {
			news <- name + " started"
			<-working.Done()
			select {
			case <-drained:
			case <-ctx.Done():
			}
			news <- name + " ended: " + context.Cause(working).Error()
			return nil
		})
		<-ctx.Done()
		return nil
	})
	return resign
}

func TestAStandbyTakesOverOnlyOnceTheActiveCopyHasDrained(t *testing.T) {
	t.Parallel()
	s := brokertest.Server(t, server.Options{})
	first, news, drained := brokertest.Connect(t, s), make(chan string, 10), make(chan struct{})
	resign := lead(t, first, "first", news, drained)
	require.Equal(t, "first started", receive(t, news))
	lead(t, brokertest.Connect(t, s), "second", news, drained)

	resign()
	leases, err := first.JS.KeyValue(t.Context(), broker.LeaseBucket)
	require.NoError(t, err)
	renewals, err := leases.Watch(t.Context(), "role")
	require.NoError(t, err)
	for range 10 { // Longer than a lease lasts.
		receive(t, renewals.Updates())
	}
	close(drained)
	require.Equal(t, "first ended: context canceled", receive(t, news))
	require.Equal(t, "second started", receive(t, news))
}

func TestACopyThatLosesNATSStopsAndAnotherTakesOver(t *testing.T) {
	t.Parallel()
	s := brokertest.Server(t, server.Options{})
	first, news, drained := brokertest.Connect(t, s), make(chan string, 10), make(chan struct{})
	close(drained)
	lead(t, first, "first", news, drained)
	require.Equal(t, "first started", receive(t, news))
	lead(t, brokertest.Connect(t, s), "second", news, drained)

	first.Conn.Close()
	require.ElementsMatch(t, []string{"first ended: " + broker.ErrLeadLost.Error(), "second started"}, []string{receive(t, news), receive(t, news)})
}

func TestWorkThatFailsIsStartedAgain(t *testing.T) {
	t.Parallel()
	for _, b := range []*broker.Broker{brokertest.New(t), brokertest.Connect(t, brokertest.Server(t, server.Options{}))} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		var runs int
		b.Lead(ctx, "role", func(context.Context) error {
			if runs++; runs == 2 {
				cancel()
			}
			return errors.New("failed")
		})
		cancel()
		require.Equal(t, 2, runs)
	}
}
