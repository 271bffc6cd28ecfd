// Command bench measures the real binary, as its own process, against a
// baseline taken in the same run. docs/performance.md explains the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is what the measures share.
type bench struct {
	binary   string
	profiles string
	// runner is that of each server that is started.
	runner []string
	// scale multiplies every count and duration. Only 1 gives the stated method.
	scale    float64
	receiver *receiver
	report   report
}

var measures = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"idle", (*bench).idle},
	{"rest", (*bench).rest},
	{"svix", (*bench).svix},
	{"batches", (*bench).batches},
	{"nats", (*bench).nats},
	{"slowdisk", (*bench).slowDisk},
	{"latency", (*bench).latency},
	{"hung", (*bench).hung},
	{"backlog", (*bench).backlog},
	{"retries", (*bench).retries},
	{"sustained", (*bench).sustained},
	{"queries", (*bench).queries},
	{"platform", (*bench).platform},
	{"https", (*bench).https},
	{"many", tenfold((*bench).failing, manyFailing)},
	{"paused", tenfold((*bench).waiting, pausedLoad)},
	{"ordered", tenfold((*bench).waiting, orderedLoad)},
	{"limited", tenfold((*bench).waiting, limitedLoad)},
	{"stuck", tenfold((*bench).waiting, stuckLoad)},
	{"schedules", tenfold((*bench).waiting, schedulesLoad)},
	{"fanout", tenfold((*bench).fanout, 2500)},
	{"wide", (*bench).wide},
	{"sealed", (*bench).sealed},
	{"transform", (*bench).transform},
	{"erasure", (*bench).erasure},
	{"pollers", (*bench).pollers},
	{"burst", once((*bench).busy, burstLoad)},
	{"busy", once((*bench).busy, busyLoad)},
	{"filters", once((*bench).busy, filtersLoad)},
	{"cluster", tenfold((*bench).failing, clusterFailing)},
	{"copies", (*bench).copies},
	{"ceilings", (*bench).ceilings},
}

// once makes a measure that runs a load at its one size.
func once[Load any](run func(*bench, context.Context, Load) error, load Load) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error { return run(b, ctx, load) }
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	b := &bench{}
	flag.StringVar(&b.binary, "binary", "bin/hookline", "the server to measure")
	flag.StringVar(&b.profiles, "profiles", "", "write a CPU and a heap profile of each load to this folder")
	flag.Float64Var(&b.scale, "scale", 1, "multiply counts and durations, for a quick look")
	only := flag.String("only", strings.Join(names, ","), "the measures to run")
	flag.Parse()
	wanted := strings.Split(*only, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%q is not a measure; choose from %s", name, strings.Join(names, ","))
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if b.receiver, err = startReceiver(); err != nil {
		return err
	}
	defer b.receiver.close()
	defer b.report.print(os.Stdout)
	var failures []error
	for _, m := range measures {
		if slices.Contains(wanted, m.name) && ctx.Err() == nil {
			failures = append(failures, b.measure(ctx, m.name, m.run))
		}
	}
	return errors.Join(failures...)
}

// measure gives a failure a row too, so that the table of a long run shows what it lacks.
func (b *bench) measure(ctx context.Context, name string, run func(*bench, context.Context) error) error {
	progress("%s", name)
	limit := max(time.Hour, b.duration(time.Hour))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not done in %s", limit))
	defer cancel()
	err := run(b, ctx)
	if err == nil {
		return nil
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	b.report.add("`"+name+"`", "failed: "+reason, "runs to its end", false)
	return fmt.Errorf("%s: %w", name, errors.Join(err, context.Cause(ctx)))
}

func (b *bench) count(n int) int { return max(1, int(float64(n)*b.scale)) }

func (b *bench) duration(d time.Duration) time.Duration { return time.Duration(float64(d) * b.scale) }

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}
