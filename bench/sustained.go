package main

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"
)

func (b *bench) idle(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	if err := sleep(ctx, b.duration(5*time.Second)); err != nil {
		return err
	}
	used, err := s.usage()
	if err == nil {
		b.report.add("Memory when idle", fmt.Sprintf("%.0f MiB", used.residentMiB), "60 MiB", used.residentMiB <= 60)
	}
	return err
}

// sustained keeps a backlog in front of the server for ten minutes.
func (b *bench) sustained(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	if err := s.webhook(ctx, b.receiver.url+"/ok", benchType); err != nil {
		return err
	}

	loading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var published atomic.Int64
	published.Store(b.receiver.received.Load())
	go func() {
		// Accepting is faster than delivering. Unchecked, the publishers would spend the cores on filling the disk.
		const backlog = 20_000
		stop(flatOut(loading, math.MaxInt, func(ctx context.Context, _ int) error {
			if err := until(ctx, "room", 100*time.Millisecond, func() (bool, error) { return published.Load()-b.receiver.received.Load() < backlog, nil }); err != nil {
				return err
			}
			published.Add(batchSize)
			return post(ctx, s.URL+"/api/Event/Batch", batch(0, oneType))
		}))
	}()

	var rates []float64
	for minute := b.duration(time.Minute); len(rates) < 10; {
		since := time.Now().UTC().Format(time.RFC3339Nano)
		if sleep(loading, minute) != nil {
			return context.Cause(loading)
		}
		// A minute's own events, so that views which fall ever further behind lower the later rates.
		count, err := s.logs(ctx, "status==delivered,createdDate>="+since)
		if err != nil {
			return err
		}
		rates = append(rates, float64(count)/minute.Seconds())
		progress("  minute %d: %.0f/s", len(rates), rates[len(rates)-1])
	}
	used, err := s.usage()
	if err == nil {
		first, last := rates[0], rates[len(rates)-1]
		b.report.add("Last minute's rate against the first's, over ten at full load",
			fmt.Sprintf("%.2f (%.0f/s, then %.0f/s; peak %.0f MiB)", last/first, first, last, used.peak),
			fmt.Sprintf("0.8, in %d MiB", maxPeakMiB), last >= 0.8*first && used.peak <= maxPeakMiB)
	}
	return err
}
