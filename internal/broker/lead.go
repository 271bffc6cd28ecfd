package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// leaseTTL is how long a killed copy's role stays empty.
	leaseTTL      = 3 * time.Second
	leaseInterval = 500 * time.Millisecond
)

// ErrLeadLost is the cause of a role's context ending when another copy may
// already have taken over. Work should then stop at once, without draining.
var ErrLeadLost = errors.New("this copy no longer holds the role")

// Lead runs work while this process is the one copy that holds role, and
// stands by otherwise. It starts work again after an error or a lost lease,
// and returns when ctx has ended and work has returned.
//
// The lease is a key that expires, so a frozen process can overlap its
// successor for a moment. Every role tolerates that as it does a crash: with repeats.
func (b *Broker) Lead(ctx context.Context, role string, work func(context.Context) error) {
	log := b.cfg.Log.With().Str("service", role).Logger()
	for {
		err := b.leadOnce(ctx, role, work)
		if ctx.Err() != nil {
			return
		}
		if !errors.Is(err, jetstream.ErrKeyExists) {
			CountFailure(ctx)
			sampled := log.Sample(complaints)
			sampled.Warn().Err(err).Msg("stopped; starting again")
		}
		if Sleep(ctx, leaseInterval) != nil {
			return
		}
	}
}

func (b *Broker) leadOnce(ctx context.Context, role string, work func(context.Context) error) error {
	if !b.Shared() {
		return work(ctx)
	}
	holder := []byte(b.Conn.NewInbox())
	asking, cancel := context.WithTimeout(ctx, leaseTTL/3)
	revision, err := b.leases.Create(asking, role, holder)
	cancel()
	if err != nil {
		return err
	}
	b.cfg.Log.Info().Str("service", role).Msg("this copy is now the active one")

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := make(chan error, 1)
	go func() { done <- work(working) }()

	// The lease outlives ctx, so that nobody takes over while work drains.
	ctx = context.WithoutCancel(ctx)
	expires := time.Now().Add(leaseTTL - leaseInterval)
	ticker := time.NewTicker(leaseInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			releasing, cancel := context.WithTimeout(ctx, time.Second)
			_ = b.leases.Delete(releasing, role, jetstream.LastRevision(revision)) // Otherwise it expires.
			cancel()
			return err
		case <-ticker.C:
		}
		asked := time.Now()
		renewing, cancel := context.WithDeadline(ctx, expires)
		renewed, err := b.leases.Update(renewing, role, holder, revision)
		cancel()
		switch {
		case err == nil:
			revision, expires = renewed, asked.Add(leaseTTL-leaseInterval)
		case time.Now().After(expires):
			stop(ErrLeadLost)
			<-done //nolint:errcheck // The lost lease is the cause of whatever work returns.
			return errors.Join(ErrLeadLost, err)
		}
	}
}
