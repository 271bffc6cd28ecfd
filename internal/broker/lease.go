package broker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// leaseTTL is how long a killed copy's lease stays taken.
	leaseTTL = 3 * time.Second
	// LeaseInterval is how often a lease is renewed, and so how often it is worth asking for one.
	LeaseInterval = 500 * time.Millisecond
	// leaseLife is how long after asking for it a copy counts on its lease, and so how long an answer is worth waiting for.
	leaseLife = leaseTTL - LeaseInterval

	leaseSubjectPrefix = "$KV." + LeaseBucket + "."
)

// ErrLeadLost is the cause of a context ending when another copy may
// already have taken over. Work should then stop at once, without draining.
var ErrLeadLost = errors.New("this copy no longer holds the role")

// Lease is a key that one copy holds at a time, and that expires unless it is renewed.
// The embedded server has no other copies, so there it is always granted and never lost.
type Lease struct {
	// expires is nil for one that is never lost. It is a little earlier than the key's end.
	expires           atomic.Pointer[time.Time]
	release, released chan struct{}
}

// Acquire fails with what [IsConflict] knows if the lease is taken. It renews it until
// [Lease.Release], which must be called, and calls lost with [ErrLeadLost] if it cannot.
func (b *Broker) Acquire(ctx context.Context, key string, lost func(error)) (*Lease, error) {
	l := &Lease{}
	if !b.Shared() {
		return l, nil
	}
	holder, asked := []byte(b.Conn.NewInbox()), time.Now()
	// A request that is given up may still take the key, which then keeps every copy out until it expires.
	asking, cancel := context.WithTimeout(ctx, leaseLife)
	defer cancel()
	revision, err := hedge(asking, b, func(ctx context.Context) (uint64, error) { return b.leases.Create(ctx, key, holder) })
	if err != nil {
		return nil, err
	}
	l.extend(asked)
	l.release, l.released = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(l.released)
		// The lease outlives ctx, so that nobody takes over while work drains.
		if err := l.keep(context.WithoutCancel(ctx), b, key, holder, revision, asked); err != nil {
			lost(ErrLeadLost)
		}
	}()
	return l, nil
}

func (l *Lease) extend(asked time.Time) { l.expires.Store(new(asked.Add(leaseLife))) }

func (l *Lease) keep(ctx context.Context, b *Broker, key string, holder []byte, revision uint64, asked time.Time) error {
	for {
		select {
		case <-l.release:
			releasing, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			// The bucket's own Delete would leave a marker, which would be listed. If this fails, the key expires.
			_ = b.leaseStream.Purge(releasing, jetstream.WithPurgeSubject(leaseSubjectPrefix+key), jetstream.WithPurgeSequence(revision+1))
			return nil
		case <-time.After(time.Until(asked.Add(LeaseInterval))):
		}
		asked = time.Now()
		renewing, cancel := context.WithDeadline(ctx, *l.expires.Load())
		renewed, err := b.leases.Update(renewing, key, holder, revision)
		if cancel(); err == nil {
			revision = renewed
			l.extend(asked)
		} else if !l.Held() {
			return err
		}
	}
}

// Held goes by the clock, so a process that has been frozen past the lease knows before it is told.
func (l *Lease) Held() bool {
	expires := l.expires.Load()
	return expires == nil || time.Now().Before(*expires)
}

// Release returns once the lease is free, or will be by itself.
func (l *Lease) Release() {
	if l.release != nil {
		close(l.release)
		<-l.released
	}
}

// Leases returns the keys below a prefix that are held, sorted and without the prefix. It takes one round trip however many there are.
func (b *Broker) Leases(ctx context.Context, prefix string) ([]string, error) {
	if !b.Shared() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, leaseLife)
	defer cancel()
	return b.leaseStream.below(ctx, leaseSubjectPrefix+prefix)
}
