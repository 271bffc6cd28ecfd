package keyring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/vault"
)

const (
	// moverLease keeps copies from doing the same work twice. Nothing depends on it.
	moverLease = "rotation"
	// settleTime is how long all copies must be seen with the next key. After an
	// outage of NATS, one that lacks it has then had time to announce itself again.
	settleTime     = 3 * time.Second
	remindInterval = 30 * time.Second
)

// Rotation is what a rotation needs of the rest of the server.
type Rotation struct {
	// Reseal is the registry's.
	Reseal func(ctx context.Context, all bool) error
	// CountCopies counts those that run, of any version. Older ones hold no lease.
	CountCopies func(context.Context) (int, error)
	// Finished is called when nothing needs the previous key any more, until it succeeds.
	Finished func() error
	Log      zerolog.Logger
}

// rotator is one run of [Member.Run].
type rotator struct {
	*Member
	Rotation
	// agreed is since when all copies have been seen with the next key.
	agreed   time.Time
	finished bool
	remind   rate.Sometimes
}

// Rotates reports whether the data is, or was, under the previous key. Call it before Run.
func (m *Member) Rotates() bool { return m.stage != unrotated }

// Run does this copy's part in a rotation, until ctx ends. It returns an error
// only if the other copies have moved to a key that this one lacks.
func (m *Member) Run(ctx context.Context, rotation Rotation) error {
	r := &rotator{Member: m, Rotation: rotation, remind: rate.Sometimes{Interval: remindInterval}}
	if m.previous != nil && m.stage == unrotated {
		r.Log.Warn().Msg("--previous-encryption-key is not used: the data is under --encryption-key, and was not moved there from that key. If you meant to rotate, are the two swapped?")
	}
	complain := rate.Sometimes{Interval: remindInterval}
	for broker.Sleep(ctx, broker.LeaseInterval) == nil {
		if !m.broker.Shared() && (r.finished || m.stage == unrotated) {
			break // Nobody else can change the check.
		}
		err := m.refresh(ctx)
		if errors.Is(err, vault.ErrWrongKey) {
			return fmt.Errorf("the other copies have rotated the key while this one was out of reach: %w", err)
		}
		if err == nil {
			err = r.step(ctx)
		}
		if err != nil && ctx.Err() == nil && m.stage != unrotated && !r.finished {
			r.agreed = time.Time{}
			complain.Do(func() { r.Log.Warn().Err(err).Msg("the rotation of the encryption key was interrupted; trying again") })
		}
	}
	return nil
}

func (r *rotator) step(ctx context.Context) error {
	switch {
	case r.stage == waiting:
		return r.begin(ctx)
	case r.stage == moving:
		return r.move(ctx)
	case r.stage == done && !r.finished:
		return r.finish(ctx)
	}
	return nil
}

// begin ends the waiting, once every copy has the next key.
func (r *rotator) begin(ctx context.Context) error {
	if r.broker.Shared() {
		all, given, _, err := r.census(ctx)
		if err != nil {
			return err
		}
		running, err := r.CountCopies(ctx)
		if err != nil {
			return err
		}
		if lacking := max(all, running) - given; lacking > 0 || given == 0 {
			r.agreed = time.Time{}
			r.remind.Do(func() {
				r.Log.Info().Int("copies", lacking).Msg("the rotation of the encryption key waits for copies that lack the new key; restart them with both keys")
			})
			return nil
		}
		if r.agreed.IsZero() {
			r.agreed = time.Now()
		}
		if time.Since(r.agreed) < settleTime {
			return nil
		}
	}
	return r.advance(ctx, moving)
}

// move writes both buckets anew, so that JetStream also drops the files that hold what the previous key opens.
func (r *rotator) move(ctx context.Context) error {
	if all, _, sealing, err := r.census(ctx); err != nil || sealing < all {
		return err
	}
	lease, err := r.broker.Acquire(ctx, moverLease, func(error) {})
	if broker.IsConflict(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer lease.Release()
	r.Log.Info().Msg("moving everything to the new encryption key")
	for _, bucket := range r.buckets() {
		if err := r.broker.EndBlock(ctx, bucket.KeyValue); err != nil {
			return err
		}
		if err := bucket.reseal(ctx, true); err != nil {
			return err
		}
	}
	// The check was written anew too. Should a read not show that yet, the next step moves all again.
	if err := r.refresh(ctx); err != nil || r.stage != moving {
		return err
	}
	return r.advance(ctx, done)
}

// finish also moves what a copy that was frozen through the rotation may have stored since.
func (r *rotator) finish(ctx context.Context) error {
	for _, bucket := range r.buckets() {
		if err := bucket.reseal(ctx, false); err != nil {
			return err
		}
	}
	if err := r.Finished(); err != nil {
		return err
	}
	r.finished = true
	r.Log.Info().Msg("the rotation of the encryption key is done: the previous key is no longer needed, and --previous-encryption-key can be removed")
	return nil
}
