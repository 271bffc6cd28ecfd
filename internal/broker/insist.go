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
		Complain(log, step, err)
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Complain logs a step that failed and will be tried again, but only a few a second: in an outage thousands fail at once.
func Complain(log zerolog.Logger, step string, err error) {
	sampled := log.Sample(complaints)
	sampled.Warn().Err(err).Msgf("could not %s; trying again", step)
}

var complaints = &zerolog.BurstSampler{Burst: 5, Period: 5 * time.Second}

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
