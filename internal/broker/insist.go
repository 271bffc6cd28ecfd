package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

// Insist calls try until it succeeds, ctx ends or the connection is closed for
// good. It waits 50 ms after the first failure and up to a second after later ones.
func Insist(ctx context.Context, log zerolog.Logger, step string, try func() error) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrClosed), errors.Is(err, nats.ErrConnectionClosed):
			return fmt.Errorf("%s: %w", step, err)
		}
		Complain(ctx, log, step, err)
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Complain counts a step that failed and will be tried again. It logs only a few a second: in an outage thousands fail at once.
func Complain(ctx context.Context, log zerolog.Logger, step string, err error) {
	CountFailure(ctx)
	sampled := log.Sample(complaints)
	sampled.Warn().Err(err).Msgf("could not %s; trying again", step)
}

var complaints = &zerolog.BurstSampler{Burst: 5, Period: 5 * time.Second}

type failuresKey struct{}

// WithFailures returns a service's context, under which [CountFailure] calls count.
func WithFailures(ctx context.Context, count func()) context.Context {
	return context.WithValue(ctx, failuresKey{}, count)
}

// CountFailure counts a failed step against the service that ctx belongs to, if any.
func CountFailure(ctx context.Context) {
	if count, ok := ctx.Value(failuresKey{}).(func()); ok {
		count()
	}
}

// Sleep waits for d, or returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Signal wakes the receiver of c, which has room for one, and never waits.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// TakeSlot waits for room in a channel that serves as a semaphore. Receiving from it frees the slot.
func TakeSlot(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
