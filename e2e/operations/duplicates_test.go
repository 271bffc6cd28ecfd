package operations_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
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

	ways := map[string]func(context.Context, []client.Event) ([]client.Receipt, error){"rest": rest.PublishBatch, "nats": direct.PublishBatch}
	event := func(id string) client.Event { return client.Event{ID: id, Type: "a", Data: []byte("1")} }
	for way, publish := range ways {
		for _, pairs := range []int{1, 50} {
			var batch []client.Event
			var want []client.Receipt
			for i := range 2 * pairs {
				id := fmt.Sprint(way, "-", pairs, "-", i/2)
				batch, want = append(batch, event(id)), append(want, client.Receipt{ID: id, Duplicate: i%2 == 1})
			}
			receipts, err := publish(t.Context(), batch)
			require.NoError(t, err, way)
			require.Equal(t, want, receipts)
		}
	}

	var fresh atomic.Int32
	var all sync.WaitGroup
	for way, publish := range ways {
		all.Go(func() {
			for round := range 10 {
				var batch []client.Event
				for i := range 10 {
					batch = append(batch, event(fmt.Sprint("both-", round, "-", i)))
				}
				receipts, err := publish(t.Context(), batch)
				assert.NoError(t, err, way)
				for _, receipt := range receipts {
					if !receipt.Duplicate {
						fresh.Add(1)
					}
				}
			}
		})
	}
	all.Wait()
	require.EqualValues(t, 100, fresh.Load())
}
