package broker

import (
	"context"
	"errors"
)

// Lead runs work while this process is the one copy that holds role, and
// stands by otherwise. It starts work again after an error or a lost lease,
// and returns when ctx has ended and work has returned.
//
// A frozen process can overlap its successor for a moment. Every role tolerates that as it does a crash: with repeats.
func (b *Broker) Lead(ctx context.Context, role string, work func(context.Context) error) {
	b.Repeat(ctx, role, func(ctx context.Context) error {
		working, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		lease, err := b.Acquire(ctx, role, stop)
		if err != nil {
			return err
		}
		defer lease.Release()
		if b.Shared() {
			b.cfg.Log.Info().Str("service", role).Msg("this copy is now the active one")
		}
		if err = work(working); errors.Is(context.Cause(working), ErrLeadLost) {
			return ErrLeadLost // It is the cause of whatever work returns.
		}
		return err
	})
}

// Repeat runs a service's work, and starts it again whenever it returns, until ctx ends.
func (b *Broker) Repeat(ctx context.Context, service string, work func(context.Context) error) {
	log := b.cfg.Log.With().Str("service", service).Logger()
	for {
		err := work(ctx)
		if ctx.Err() != nil {
			return
		}
		if !IsConflict(err) {
			CountFailure(ctx)
			sampled := log.Sample(complaints)
			sampled.Warn().Err(err).Msg("stopped; starting again")
		}
		if Sleep(ctx, LeaseInterval) != nil {
			return
		}
	}
}
