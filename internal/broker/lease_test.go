package broker_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

func TestLeasesAreListedInOneRequest(t *testing.T) {
	t.Parallel()
	s := brokertest.Server(t, server.Options{})
	holder, asker := brokertest.Connect(t, s), brokertest.Connect(t, s)
	keys, err := asker.Leases(t.Context(), "some.")
	require.NoError(t, err)
	require.Empty(t, keys)

	for _, key := range []string{"some.b", "some.released", "some.a", "other.c"} {
		lease, err := holder.Acquire(t.Context(), key, func(error) {})
		require.NoError(t, err)
		if key == "some.released" {
			lease.Release()
		} else {
			defer lease.Release()
		}
	}
	sent := asker.Conn.Stats().OutMsgs
	keys, err = asker.Leases(t.Context(), "some.")
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, keys)
	require.Equal(t, sent+1, asker.Conn.Stats().OutMsgs, "on a slow link, one for each would outlast the time allowed")
}

func TestAReleaseSparesASuccessorsLease(t *testing.T) {
	t.Parallel()
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{}))
	leases, err := b.JS.UpdateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: broker.LeaseBucket}) // No key expires now.
	require.NoError(t, err)
	lease, err := b.Acquire(t.Context(), "some.a", func(error) {})
	require.NoError(t, err)
	_, err = leases.PutString(t.Context(), "some.a", "successor")
	require.NoError(t, err)

	lease.Release()
	held, err := leases.Get(t.Context(), "some.a")
	require.NoError(t, err)
	require.Equal(t, "successor", string(held.Value()))
}

func TestAClusterRefusesAKeyThatIsBeingWrittenAsAConflict(t *testing.T) {
	for _, code := range []jetstream.ErrorCode{jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant} {
		require.True(t, broker.IsConflict(fmt.Errorf("nats: %w", &jetstream.APIError{Code: 400, ErrorCode: code})), code)
	}
}
