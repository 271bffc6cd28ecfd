package broker

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// farBucket grants each write after a round trip, once it has dropped some.
type farBucket struct {
	jetstream.KeyValue
	roundTrip time.Duration
	drop      atomic.Int64
}

func (b *farBucket) Create(ctx context.Context, key string, value []byte, _ ...jetstream.KVCreateOpt) (uint64, error) {
	return b.Update(ctx, key, value, 0)
}

func (b *farBucket) Update(ctx context.Context, _ string, _ []byte, revision uint64) (uint64, error) {
	if b.drop.Add(-1) >= 0 {
		return 0, Sleep(ctx, time.Hour)
	}
	return revision + 1, Sleep(ctx, b.roundTrip)
}

type farStream struct{ jetstream.Stream }

func (farStream) Purge(context.Context, ...jetstream.StreamPurgeOpt) error { return nil }

func TestALeaseIsTakenAndKeptWhileTheClusterIsSlow(t *testing.T) {
	for name, c := range map[string]struct {
		roundTrip time.Duration
		dropped   int64
	}{
		"a round trip takes over a second": {1200 * time.Millisecond, 0},
		"an election drops two requests":   {10 * time.Millisecond, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bucket := &farBucket{roundTrip: c.roundTrip}
				bucket.drop.Store(c.dropped)
				b := &Broker{Conn: &nats.Conn{}, cfg: Config{URL: "nats://cluster", Replicas: 3}, leases: bucket, leaseStream: &Stream{Stream: farStream{}}}
				lease, err := b.Acquire(t.Context(), "role", func(err error) { t.Error(err) })
				require.NoError(t, err)
				defer lease.Release()
				for range 600 {
					require.True(t, lease.Held())
					time.Sleep(100 * time.Millisecond)
				}
			})
		})
	}
}
