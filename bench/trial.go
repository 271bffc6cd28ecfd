package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

const (
	maxBackupHold    = time.Second
	maxFirstDelivery = 5 * time.Second
)

// trial is a fresh server with a healthy scheme, on which one load is run.
type trial struct {
	*bench
	server  *server
	healthy healthy
	// name names the profiles.
	name string
	// calm is the share of a core that the healthy scheme's traffic takes alone.
	calm float64
}

// startServer is a way to start one: on the embedded NATS server, or on a cluster.
type startServer func(*bench, context.Context) (*server, error)

func (b *bench) startEmbedded(ctx context.Context) (*server, error) { return b.start(ctx, "disk") }

func (b *bench) startTrial(ctx context.Context, name string, start startServer) (t *trial, err error) {
	t = &trial{bench: b, name: name}
	if err := t.healthy.listen(&t.healthy); err != nil {
		return nil, err
	}
	if t.server, err = start(b, ctx); err != nil {
		t.healthy.close()
		return nil, err
	}
	if err := t.server.webhook(ctx, t.healthy.url, timedType); err != nil {
		t.stop()
		return nil, err
	}
	return t, nil
}

func (t *trial) stop() {
	t.server.stop()
	t.healthy.close()
}

// populate creates the load's webhooks, lets the server get over that, and learns what calm is.
func (t *trial) populate(ctx context.Context, schemes, perScheme int, describe func(i int) webhook) (*population, error) {
	start := time.Now()
	webhooks, err := t.server.populate(ctx, schemes, perScheme, describe)
	if err != nil {
		return nil, fmt.Errorf("set-up: %w", err)
	}
	progress("  created %d webhooks in %s", schemes*perScheme, seconds(time.Since(start)))
	if _, err := t.server.quiet(ctx, 0); err != nil {
		return nil, fmt.Errorf("set-up: %w", err)
	}
	defer t.healthy.publish(ctx, t.server)()
	calm, err := t.server.watch(ctx, 3*time.Second)
	t.calm = calm.share
	return webhooks, err
}

// phase is the time in which a load acts: from its start until the server's CPU is back to calm.
type phase struct {
	start, end time.Time
	healthy    timings
	// cpu includes the healthy scheme's share.
	cpu time.Duration
}

// act runs a load beside the healthy scheme's traffic. The quiet seconds that show its end are left out, since they would flatter the p99.
func (t *trial) act(ctx context.Context, step string, load func() error) (phase, error) {
	t.profile(ctx, t.server, t.name+"-"+step)
	before, err := t.server.usage()
	if err != nil {
		return phase{}, err
	}
	start := time.Now()
	defer t.healthy.publish(ctx, t.server)()
	if err := load(); err != nil {
		return phase{}, fmt.Errorf("%s: %w", step, err)
	}
	quiet, events, err := t.settle(ctx, start)
	if err != nil {
		return phase{}, fmt.Errorf("%s: %w", step, err)
	}
	return phase{start, quiet.start, events, quiet.before.cpu - before.cpu}, nil
}

// settle waits until the server is quiet, and returns the healthy events up to then.
// A stalled server is quiet too, so it waits on if one of those was still held.
func (t *trial) settle(ctx context.Context, start time.Time) (quiet interval, events timings, err error) {
	for deadline := time.Now().Add(patience); ; {
		if quiet, err = t.server.quiet(ctx, t.calm); err != nil {
			return interval{}, nil, err
		}
		events, err = t.healthy.collect(ctx, start, quiet.start)
		held := slices.ContainsFunc(events, func(e timing) bool { return e.received.Sub(quiet.start) > maxHealthyP99 })
		if err != nil || !held || time.Now().After(deadline) {
			return quiet, events, err
		}
	}
}

// disrupt takes a backup, kills the server and starts it again, and reports on both. It returns the higher peak of the two processes.
func (t *trial) disrupt(ctx context.Context, title string) (peakMiB float64, err error) {
	if err := t.backup(ctx, title); err != nil {
		return 0, err
	}
	killed, err := t.server.usage()
	if err != nil {
		return 0, err
	}
	if err := t.crash(ctx, title); err != nil {
		return 0, err
	}
	started, err := t.server.usage()
	return max(killed.peak, started.peak), err
}

func (t *trial) backup(ctx context.Context, title string) error {
	var took time.Duration
	during, err := t.act(ctx, "backup", func() error {
		start := time.Now()
		err := t.server.run(ctx, "backup", "--out", filepath.Join(t.server.dir, "backup.tar.gz"))
		took = time.Since(start)
		return err
	})
	if err == nil {
		t.report.add(title+": the healthy scheme during a backup", fmt.Sprintf("%s; the backup took %s", during.healthy, seconds(took)),
			fmt.Sprint("none over ", maxBackupHold), during.healthy.latency(1) <= maxBackupHold)
	}
	return err
}

func (t *trial) crash(ctx context.Context, title string) error {
	t.server.profiling.Wait()
	// The kill comes amid traffic, so that the next start has work to recover.
	stop := t.healthy.publish(ctx, t.server)
	err := sleep(ctx, 500*time.Millisecond)
	stop()
	if err != nil {
		return err
	}
	kill(t.server.cmd)

	start := time.Now()
	if err := t.server.launch(ctx); err != nil {
		return fmt.Errorf("restart: %w", err)
	}
	var first time.Time
	after, err := t.act(ctx, "restart", func() (err error) {
		first, err = t.healthy.firstReceipt(ctx, start)
		return err
	})
	if err == nil {
		t.report.add(title+": from the start after `kill -9` to the first healthy delivery",
			fmt.Sprintf("%s; settled at %s, with %s", seconds(first.Sub(start)), seconds(after.end.Sub(start)), after.healthy),
			fmt.Sprint("within ", maxFirstDelivery), first.Sub(start) <= maxFirstDelivery)
	}
	return err
}
