package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const timedType = "order.timed"

// timed sends 100 a second for ten seconds, and returns each one's time to receipt.
func (b *bench) timed(ctx context.Context, send func(context.Context) error) (samples []time.Duration, err error) {
	n := b.count(1000)
	if err := paced(ctx, n, 100, send); err != nil {
		return nil, err
	}
	err = until(ctx, "timed deliveries", 10*time.Millisecond, func() (bool, error) {
		samples = b.receiver.take(&b.receiver.latencies, n)
		return samples != nil, nil
	})
	return samples, err
}

func (b *bench) timedThrough(ctx context.Context, s *server) ([]time.Duration, error) {
	return b.timed(ctx, func(ctx context.Context) error { return post(ctx, s.URL+"/api/Event", event(nil, timedType)) })
}

// calm starts a server with one healthy webhook, and times that.
func (b *bench) calm(ctx context.Context) (s *server, samples []time.Duration, err error) {
	if s, err = b.start(ctx, "disk"); err != nil {
		return nil, nil, err
	}
	if err = s.webhook(ctx, b.receiver.url+"/timed", timedType); err == nil {
		samples, err = b.timedThrough(ctx, s)
	}
	if err != nil {
		s.stop()
	}
	return s, samples, err
}

func (b *bench) latency(ctx context.Context) error {
	direct, err := b.timed(ctx, func(ctx context.Context) error { return post(ctx, b.receiver.url+"/timed", payload(nil)) })
	if err != nil {
		return err
	}
	s, through, err := b.calm(ctx)
	if err != nil {
		return err
	}
	s.stop()
	p50, base := percentile(through, .5), percentile(direct, .5)
	b.report.add("Publish to receipt at 100 a second, `disk`", fmt.Sprintf("p50 %s against %s; p99 %s", ms(p50), ms(base), ms(percentile(through, .99))),
		"p50 within 3 ms", p50-base <= 3*time.Millisecond)
	return nil
}

func (b *bench) hung(ctx context.Context) error {
	s, calm, err := b.calm(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	const webhooks = 100
	for range webhooks {
		if err := s.webhook(ctx, b.receiver.url+"/hung", benchType); err != nil {
			return err
		}
	}
	var peaks []float64
	published := 0
	for _, backlog := range []int{100_000, 1_000_000} {
		more := b.wholeBatches(backlog/webhooks) - published
		if err := publishBatches(ctx, s, more, oneType); err != nil {
			return err
		}
		published += more
		b.profile(ctx, s, "hung")
		if err := until(ctx, "the backlog", time.Second, func() (bool, error) {
			count, err := s.logs(ctx, "eventType=="+benchType)
			return count >= published*webhooks, err
		}); err != nil {
			return err
		}
		// This event is behind the whole backlog, so its arrival shows that the backlog is in the work queue.
		if err := post(ctx, s.URL+"/api/Event", event(nil, timedType)); err != nil {
			return err
		}
		if err := until(ctx, "the work queue", 10*time.Millisecond, func() (bool, error) { return b.receiver.take(&b.receiver.latencies, 1) != nil, nil }); err != nil {
			return err
		}
		used, err := s.usage()
		if err != nil {
			return err
		}
		peaks = append(peaks, used.peak)
	}
	beside, err := b.timedThrough(ctx, s)
	if err != nil {
		return err
	}
	p99, calmP99 := percentile(beside, .99), percentile(calm, .99)
	b.report.add(fmt.Sprintf("A healthy webhook's p99, beside 100 hung ones that hold %d deliveries", published*webhooks),
		fmt.Sprintf("%s against %s when calm", ms(p99), ms(calmP99)), "twice calm, plus 10 ms", p99 <= 2*calmP99+10*time.Millisecond)
	b.report.add("Peak memory with a tenth of that backlog, and with all of it", fmt.Sprintf("%.0f MiB, %.0f MiB", peaks[0], peaks[1]),
		fmt.Sprintf("both within %d MiB", maxPeakMiB), slices.Max(peaks) <= maxPeakMiB)
	return nil
}

func (b *bench) retries(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	// 200 events a second, each refused five times.
	const wait, retries, perSecond = time.Second, 4, 200
	failing := webhook{URL: b.receiver.url + "/failing", EventTypes: []string{benchType}, Policy: retryAfter(wait, wait, wait, wait)}
	if _, err := s.addWebhook(ctx, defaultScheme, failing); err != nil {
		return err
	}
	n := b.count(20 * perSecond)
	b.profile(ctx, s, "retries")
	if err := paced(ctx, n, perSecond, func(ctx context.Context) error { return post(ctx, s.URL+"/api/Event", event(nil, benchType)) }); err != nil {
		return err
	}
	var gaps []time.Duration
	if err := until(ctx, "retries", 100*time.Millisecond, func() (bool, error) {
		gaps = b.receiver.take(&b.receiver.gaps, n*retries)
		return gaps != nil, nil
	}); err != nil {
		return err
	}
	late, earliest := percentile(gaps, .99)-wait, slices.Min(gaps)-wait
	b.report.add("Lateness of retries, at 1,000 failures a second", fmt.Sprintf("p99 %s; least %s", ms(late), ms(earliest)),
		"p99 under 250 ms, none early", late < 250*time.Millisecond && earliest >= 0)
	return nil
}
