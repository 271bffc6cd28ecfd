package brokertest

import (
	"cmp"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
)

// Server starts a stock nats-server on loopback, on a free port and in a new
// directory unless opts name them, and stops it when the test ends.
func Server(t testing.TB, opts server.Options) *server.Server {
	t.Helper()
	opts.Host, opts.Port, opts.StoreDir = "127.0.0.1", cmp.Or(opts.Port, server.RANDOM_PORT), cmp.Or(opts.StoreDir, t.TempDir())
	opts.JetStream, opts.NoSigs, opts.NoLog = true, true, true
	s, err := server.NewServer(&opts)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(t, s.ReadyForConnections(time.Minute))
	return s
}

// Connect opens one more broker on s, as another copy of Hookline would.
func Connect(t testing.TB, s *server.Server) *broker.Broker {
	t.Helper()
	b, err := broker.Open(t.Context(), broker.Config{URL: s.ClientURL(), DedupeWindow: time.Hour, AtomicBatches: true, Log: zerolog.Nop()})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}
