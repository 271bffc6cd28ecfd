package operations_test

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
)

func TestOnAClusterARepeatThatComesBeforeTheCommitIsADuplicate(t *testing.T) {
	t.Parallel()
	nodes, natsURL := harness.StartCluster(t)
	server := harness.Start(t, harness.Flag("nats-url", natsURL), harness.Flag("replicas", "3"))
	// A second try would find the first committed.
	rest, err := client.New(client.Config{URL: server.URL(), Token: server.Token, PublishAttempts: 1})
	require.NoError(t, err)
	conn, err := nats.Connect(harness.NATSURL("publisher", harness.PublisherPassword, nodes[0].Address()))
	require.NoError(t, err)
	defer conn.Close()
	direct, err := client.NewNATSPublisher(conn, client.NATSConfig{PublishAttempts: 1})
	require.NoError(t, err)

	for way, publisher := range map[string]client.Publisher{"REST": rest, "NATS": direct} {
		var receipts, want []client.Receipt
		// An election may fail a try, so each has ids of its own.
		harness.Until(t, "a batch of pairs to be accepted over "+way, func() bool {
			var batch []client.Event
			try := uuid.NewString()
			want = nil
			for i := range 20 {
				id := fmt.Sprint(try, "-", i/2)
				batch = append(batch, client.Event{ID: id, Type: "a", Data: []byte("1")})
				want = append(want, client.Receipt{ID: id, Duplicate: i%2 == 1})
			}
			receipts, err = publisher.PublishBatch(t.Context(), batch)
			return err == nil
		})
		require.Equal(t, want, receipts, way)
	}
}
