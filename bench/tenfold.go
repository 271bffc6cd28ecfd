package main

import (
	"context"
	"fmt"
	"time"
)

const maxGrowth = 12

// cost is what a load on some number of webhooks took from the server.
type cost struct {
	title   string
	cpu     time.Duration
	peakMiB float64
}

// tenfold makes a measure that runs a load at a tenth of its size and then whole, and compares their costs.
func tenfold[Load any](run func(*bench, context.Context, Load) (cost, error), load Load) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		tenth := &bench{binary: b.binary, scale: b.scale / 10, receiver: b.receiver}
		small, err := run(tenth, ctx, load)
		// The small run's own rows matter only where they miss a target.
		for _, each := range tenth.report.rows {
			if each.verdict == unmet {
				b.report.rows = append(b.report.rows, each)
			}
		}
		if err != nil {
			return fmt.Errorf("at a tenth: %w", err)
		}
		large, err := run(b, ctx, load)
		if err != nil {
			return err
		}
		cpu, memory := large.cpu.Seconds()/small.cpu.Seconds(), large.peakMiB/small.peakMiB
		b.report.add(large.title+": against a tenth as many",
			fmt.Sprintf("%.1f times the CPU (%s against %s), %.1f times the peak memory (%.0f against %.0f MiB)",
				cpu, seconds(large.cpu), seconds(small.cpu), memory, large.peakMiB, small.peakMiB),
			fmt.Sprintf("both at most %d times", maxGrowth), cpu <= maxGrowth && memory <= maxGrowth)
		return nil
	}
}
