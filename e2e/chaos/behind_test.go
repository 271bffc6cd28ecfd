package chaos_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

// idleWrite changes nothing, but takes an entry in its stream's Raft log.
var idleWrite = []byte(`{"filter":"nothing"}`)

// leaveBehind has n lead the streams, take writes while it is cut off, and come back.
// It drops one of them every two seconds or so, and stores nothing new until all are gone.
func (w *world) leaveBehind(n *node, streams []string) {
	const writes = 100
	for _, stream := range streams {
		harness.Until(w.t, n.name+" to lead "+stream, func() bool {
			if w.leader(stream) == n {
				return true
			}
			_, _ = w.js.Conn().Request("$JS.API.STREAM.LEADER.STEPDOWN."+stream, fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, n.name), time.Second)
			return false
		})
	}
	alone, aloneJS := harness.Connect(w.t, harness.ServicesURL(n.NATS))
	mend := n.routes.cut(w.t)
	defer mend()
	for range writes {
		for _, stream := range streams {
			require.NoError(w.t, alone.PublishRequest("$JS.API.STREAM.PURGE."+stream, alone.NewInbox(), idleWrite))
		}
		time.Sleep(10 * time.Millisecond) // Writes that come together share an entry.
	}

	other := w.nodes[(slices.Index(w.nodes, n)+1)%len(w.nodes)]
	rest, _ := harness.Connect(w.t, harness.ServicesURL(other.NATS))
	for _, stream := range streams {
		for range writes {
			harness.Until(w.t, "a write to "+stream, func() bool {
				answer, err := rest.Request("$JS.API.STREAM.PURGE."+stream, idleWrite, time.Second)
				return err == nil && bytes.Contains(answer.Data, []byte(`"success":true`))
			})
		}
		harness.Until(w.t, n.name+" to give up leading "+stream, func() bool {
			s, err := aloneJS.Stream(w.t.Context(), stream)
			return err == nil && s.CachedInfo().Cluster.Leader == ""
		})
	}
}

func TestAReplicaThatStaysBehindHoldsNothingUp(t *testing.T) {
	w, first := openBroker(t)
	first.Close()
	w.js = w.connect("hookline", harness.ServicesPassword)
	behind, streams := w.nodes[0], append([]string{"KV_" + broker.StateBucket, "KV_" + broker.ConfigBucket}, busyStreams...)
	w.leaveBehind(behind, streams)
	url := harness.ServicesURL(behind.NATS)
	var b *broker.Broker
	harness.Until(t, "the node to be back", func() bool {
		b, _ = broker.Open(t.Context(), broker.Config{URL: url, Replicas: 3})
		return b != nil
	})
	defer b.Close()
	harness.Until(t, "a replica that is back and behind", func() bool {
		return slices.ContainsFunc(streams, func(stream string) bool {
			group := w.replicas(stream)
			return group != nil && slices.ContainsFunc(group.Replicas, func(r *jetstream.PeerInfo) bool {
				return r.Name == behind.name && r.Active < time.Second && r.Lag > 0 && !r.Current
			})
		})
	})
	var stored uint64
	harness.Until(t, "a key and a message to be stored", func() bool {
		_, err := b.State.PutString(t.Context(), "test.a", "1")
		ack, _ := b.JS.Publish(t.Context(), broker.ProgressPrefix+"test", nil)
		if ack != nil {
			stored = ack.Sequence
		}
		return err == nil && ack != nil
	})

	// Left to itself, NATS gives the replica one read in three, and one consumer in three.
	const tries = 20
	t.Run("keys", func(t *testing.T) {
		for range tries {
			harness.Until(t, "an answer", func() bool {
				values, err := b.Values(t.Context(), "test.")
				require.True(t, err != nil || string(values["test.a"]) == "1", "read %q", values)
				return err == nil
			})
		}
	})

	t.Run("leases", func(t *testing.T) {
		for range tries {
			harness.Until(t, "an answer while a lease is held", func() bool {
				lease, err := b.Acquire(t.Context(), "test.a", func(error) {})
				if err != nil {
					return false
				}
				defer lease.Release()
				keys, err := b.Leases(t.Context(), "test.")
				answered := err == nil && lease.Held()
				require.True(t, !answered || slices.Equal(keys, []string{"a"}), "listed %q", keys)
				return answered
			})
		}
	})

	t.Run("followers", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		var followers errgroup.Group
		var reached atomic.Int64
		for range tries {
			followers.Go(func() error {
				return broker.Insist(ctx, zerolog.Nop(), "follow", func() error {
					return b.Progress.Follow(ctx, broker.Range{Through: stored}, func(batch []broker.Message) error {
						if batch[len(batch)-1].Sequence == stored {
							reached.Add(1)
						}
						return nil
					})
				})
			})
		}
		require.NoError(t, followers.Wait())
		require.EqualValues(t, tries, reached.Load())
	})

	t.Run("deliveries and their retries", func(t *testing.T) {
		s := harness.Start(t, harness.Flag("nats-url", url), harness.Flag("replicas", "3"))
		receiver := harness.NewReceiver(t, harness.ByAttempt(500, 200))
		for partition := range workqueue.Partitions {
			s.AddWebhook(receiver.URL, harness.Object{"id": idIn(partition), "policy": retryPolicy})
		}
		s.Publish("a", "1")
		s.AwaitLogs(workqueue.Partitions, "status==delivered")
	})
}
