// Command bench measures the real binary, as its own process, against a
// baseline taken in the same run. docs/performance.md explains the method.
package main

import (
	"context"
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
	{"batches", (*bench).batches},
	{"nats", (*bench).nats},
	{"latency", (*bench).latency},
	{"hung", (*bench).hung},
	{"retries", (*bench).retries},
	{"sustained", (*bench).sustained},
	{"queries", (*bench).queries},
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
	flag.StringVar(&b.profiles, "profiles", "", "write a CPU and a heap profile of each rate measure to this folder")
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
	for _, m := range measures {
		if slices.Contains(wanted, m.name) {
			progress("%s", m.name)
			if err := m.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	return nil
}

func (b *bench) count(n int) int { return max(1, int(float64(n)*b.scale)) }

func (b *bench) duration(d time.Duration) time.Duration { return time.Duration(float64(d) * b.scale) }

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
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
