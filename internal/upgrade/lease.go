package upgrade

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	leaseKey = "upgrade"
	// leaseTTL is the one that format 1 gives its bucket of leases.
	leaseTTL      = 3 * time.Second
	leaseInterval = 250 * time.Millisecond
)

// withLease runs work under the upgrade's lease, and again if the lease was lost. Work calls
// confirm just before a step that is safe only if nobody else has held the lease since work began.
func withLease(ctx context.Context, js jetstream.JetStream, replicas int, work func(ctx context.Context, confirm func() error) error) error {
	leases, err := js.KeyValue(ctx, broker.LeaseBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) { // A backup does not hold it.
		leases, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: broker.LeaseBucket, TTL: leaseTTL, Replicas: replicas})
	}
	if err != nil {
		return fmt.Errorf("open bucket %s: %w", broker.LeaseBucket, err)
	}
	for {
		if err := leaseOnce(ctx, leases, work); !broker.IsConflict(err) {
			return err
		}
		if err := broker.Sleep(ctx, leaseInterval); err != nil {
			return err
		}
	}
}

func leaseOnce(ctx context.Context, leases jetstream.KeyValue, work func(ctx context.Context, confirm func() error) error) error {
	revision, err := leases.Create(ctx, leaseKey, nil)
	if err != nil {
		return fmt.Errorf("take the upgrade's lease: %w", err)
	}
	var mu sync.Mutex
	renew := func() error {
		mu.Lock()
		defer mu.Unlock()
		renewed, err := leases.Update(ctx, leaseKey, nil, revision)
		if err != nil {
			return fmt.Errorf("renew the upgrade's lease: %w", err)
		}
		revision = renewed
		return nil
	}
	working, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for broker.Sleep(working, leaseInterval) == nil {
			_ = renew() // Work learns of a lost lease when it confirms.
		}
	})
	err = work(ctx, renew)
	stop()
	renewing.Wait()
	// After a failure the lease is left to expire, since a request may still be on its way.
	if err == nil {
		_ = leases.Delete(ctx, leaseKey, jetstream.LastRevision(revision))
	}
	return err
}
