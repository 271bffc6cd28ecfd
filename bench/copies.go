package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// copyShare is how much of a core each dispatcher may use, so that two cores can stand in for several machines.
	copyShare                = 0.2
	copyWebhooks, copyEvents = 1200, 120_000
	copyWindow               = 15 * time.Second
	partitions               = 12
)

// copies compares three dispatchers with one.
func (b *bench) copies(ctx context.Context) error {
	one, _, err := b.dispatchers(ctx, 1)
	if err != nil {
		return err
	}
	three, rebalanced, err := b.dispatchers(ctx, 3)
	if err != nil {
		return err
	}
	b.report.add("Three dispatchers against one, each held to a fifth of a core", fmt.Sprintf("%.2f times: %.0f/s against %.0f/s", three/one, three, one), "2.5", three/one >= 2.5)
	b.report.add("From a copy's start or kill -9 until the shares are even", seconds(rebalanced)+" at most", "10 s", rebalanced <= 10*time.Second)
	return nil
}

// dispatchers returns the rate of count copies while work waits for them, and the longest that they took to share the partitions out.
func (b *bench) dispatchers(ctx context.Context, count int) (perSecond float64, rebalanced time.Duration, err error) {
	c := &cluster{}
	if c.dir, err = os.MkdirTemp("", "hookline-bench-nats-"); err != nil {
		return 0, 0, err
	}
	defer c.stop()
	url, err := c.startSingle(ctx)
	if err != nil {
		return 0, 0, err
	}
	api, err := b.startCopy(ctx, url, "ingest,projector,query")
	if err != nil {
		return 0, 0, err
	}
	defer api.stop()
	if err := api.awaitReady(ctx); err != nil {
		return 0, 0, err
	}
	numbered, err := b.numberedWebhooks(ctx, api, copyWebhooks)
	if err != nil {
		return 0, 0, err
	}

	var copies []*server
	rebalance := func(since time.Time) error {
		defer func() { rebalanced = max(rebalanced, time.Since(since)) }()
		return awaitShares(ctx, copies)
	}
	for range count {
		began := time.Now()
		s, err := b.startCopy(ctx, url, "dispatcher")
		if err != nil {
			return 0, 0, err
		}
		defer s.stop()
		copies = append(copies, s)
		if err := rebalance(began); err != nil {
			return 0, 0, err
		}
	}
	if perSecond, err = b.throttledRate(ctx, copies, func(n int) error { return publishBatches(ctx, api, n, numbered) }); err != nil || count == 1 {
		return perSecond, rebalanced, err
	}
	kill(copies[0].cmd)
	copies = copies[1:]
	err = rebalance(time.Now())
	return perSecond, rebalanced, err
}

func (b *bench) startCopy(ctx context.Context, natsURL, services string, flags ...string) (*server, error) {
	return b.startWith(ctx, append(flags, "--nats-url", natsURL, "--services", services, "--encryption-key", "the key of every copy in the bench")...)
}

// numberedWebhooks makes healthy ones, and returns the event type that sends the ith event to one after the other.
func (b *bench) numberedWebhooks(ctx context.Context, api *server, count int) (eventType func(i int) string, err error) {
	eventType = func(i int) string { return "order.t" + strconv.Itoa(i%count) }
	return eventType, flatOut(ctx, count, func(ctx context.Context, i int) error { return api.webhook(ctx, b.receiver.url+"/ok", eventType(i)) })
}

func awaitShares(ctx context.Context, copies []*server) error {
	return until(ctx, "even shares", 50*time.Millisecond, func() (bool, error) {
		for _, s := range copies {
			if owned, err := s.metric(ctx, "hookline_partitions_owned"); err != nil || owned != partitions/len(copies) {
				return false, err
			}
		}
		return true, nil
	})
}

// throttledRate counts deliveries once all events are published, for a window in which they must not run out.
func (b *bench) throttledRate(ctx context.Context, copies []*server, publish func(n int) error) (perSecond float64, err error) {
	var throttles sync.WaitGroup
	defer throttles.Wait()
	throttling, release := context.WithCancel(ctx)
	defer release()
	for _, s := range copies {
		throttles.Go(func() { s.throttle(throttling) })
	}
	n, before := b.wholeBatches(copyEvents), b.receiver.received.Load()
	if err := publish(n); err != nil {
		return 0, err
	}
	b.profile(ctx, copies[0], fmt.Sprint("copies-", len(copies)))
	first, start := b.receiver.received.Load(), time.Now()
	if err := sleep(ctx, b.duration(copyWindow)); err != nil {
		return 0, err
	}
	last := b.receiver.received.Load()
	if last-before >= int64(n) {
		return 0, fmt.Errorf("%d dispatchers ran out of their %d events", len(copies), n)
	}
	return float64(last-first) / time.Since(start).Seconds(), nil
}

// throttle stops the process whenever it has used more than its share, until ctx ends. Unlike a cgroup, that needs no rights.
func (s *server) throttle(ctx context.Context) {
	const step, mostSaved = 10 * time.Millisecond, 20 * time.Millisecond
	defer s.cmd.Process.Signal(syscall.SIGCONT) //nolint:errcheck // It may have ended.
	before, err := s.usage()
	for credit, last := time.Duration(0), time.Now(); err == nil && sleep(ctx, step) == nil; {
		var now usage
		now, err = s.usage()
		credit = min(credit+time.Duration(copyShare*float64(time.Since(last)))-(now.cpu-before.cpu), mostSaved)
		before, last = now, time.Now()
		signal := syscall.SIGCONT
		if credit < 0 {
			signal = syscall.SIGSTOP
		}
		_ = s.cmd.Process.Signal(signal) // The next look shows that it has ended.
	}
}
