package main

import (
	"context"
	"fmt"
	"time"
)

// patience is how long the server may make no progress before a measure gives up.
const patience = 2 * time.Minute

// reach polls a count until it is want or more, for as long as it keeps growing.
func reach(ctx context.Context, what string, want int, every time.Duration, count func() (int, error)) error {
	for most, grew := 0, time.Now(); ; {
		got, err := count()
		switch {
		case err != nil:
			return fmt.Errorf("count %s: %w", what, err)
		case got >= want:
			return nil
		case got > most:
			most, grew = got, time.Now()
		case time.Since(grew) > patience:
			return fmt.Errorf("%d of %d %s, and no more in %s", got, want, what, patience)
		}
		if err := sleep(ctx, every); err != nil {
			return fmt.Errorf("%d of %d %s: %w", got, want, what, err)
		}
	}
}

// until polls done until it is true, for at most ten minutes.
func until(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
