package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	benchType  = "order.created"
	rateEvents = 200_000
	maxPeakMiB = 400
	// maxRatePeakMiB is for a server that keeps up.
	maxRatePeakMiB = 300
)

func oneType(int) string { return benchType }

// baseline is the rate of the same driver posting the same bodies straight to the receiver.
func (b *bench) baseline(ctx context.Context) (perSecond float64, err error) {
	n, start := b.count(rateEvents), time.Now()
	err = flatOut(ctx, n, func(ctx context.Context, _ int) error { return post(ctx, b.receiver.url+"/ok", payload(nil)) })
	return float64(n) / time.Since(start).Seconds(), err
}

// throughput is a run of deliveries, from the first publish until the last log can be queried as delivered.
type throughput struct {
	perSecond float64
	// cpu is the server's, for each delivery.
	cpu  time.Duration
	peak float64
}

func (t throughput) String() string {
	return fmt.Sprintf("%.0f/s, %d µs of CPU each, peak %.0f MiB", t.perSecond, t.cpu.Microseconds(), t.peak)
}

// deliver times publish, which must cause n deliveries to /ok, on a server that has made before.
func (b *bench) deliver(ctx context.Context, s *server, before, n int, publish func() error) (t throughput, err error) {
	idle, err := s.usage()
	if err != nil {
		return t, err
	}
	received, start := b.receiver.received.Load(), time.Now()
	if err := publish(); err != nil {
		return t, err
	}
	if err := until(ctx, "deliveries", 5*time.Millisecond, func() (bool, error) { return b.receiver.received.Load()-received >= int64(n), nil }); err != nil {
		return t, err
	}
	var asked time.Time
	if err := until(ctx, "logs", 100*time.Millisecond, func() (bool, error) {
		asked = time.Now()
		count, err := s.logs(ctx, "status==delivered")
		return count >= before+n, err
	}); err != nil {
		return t, err
	}
	used, err := s.usage()
	return throughput{float64(n) / asked.Sub(start).Seconds(), (used.cpu - idle.cpu) / time.Duration(n), used.peak}, err
}

// oneWebhook measures one way of publishing, on a fresh server, between two baselines.
func (b *bench) oneWebhook(ctx context.Context, name, durability string, publish func(s *server, n int) error) (t throughput, share float64, err error) {
	first, err := b.baseline(ctx)
	if err != nil {
		return t, 0, err
	}
	if t, err = b.freshRate(ctx, name, durability, publish); err != nil {
		return t, 0, err
	}
	second, err := b.baseline(ctx)
	return t, t.perSecond / ((first + second) / 2), err
}

// freshRate is [bench.oneWebhook] without the baselines.
func (b *bench) freshRate(ctx context.Context, name, durability string, publish func(s *server, n int) error) (t throughput, err error) {
	s, err := b.start(ctx, durability)
	if err != nil {
		return t, err
	}
	defer s.stop()
	if err := s.webhook(ctx, b.receiver.url+"/ok", benchType); err != nil {
		return t, err
	}
	n := b.wholeBatches(rateEvents)
	b.profile(ctx, s, name)
	return b.deliver(ctx, s, 0, n, func() error { return publish(s, n) })
}

func (b *bench) wholeBatches(n int) int { return b.count(n/batchSize) * batchSize }

func (b *bench) reportRate(measure string, t throughput, share, target float64) {
	result := fmt.Sprintf("%.2f of %.0f/s (%s)", share, t.perSecond/share, t)
	b.report.add(measure, result, fmt.Sprintf("%.2f, in %d MiB", target, maxRatePeakMiB), share >= target && t.peak <= maxRatePeakMiB)
}

func (b *bench) rest(ctx context.Context) error {
	for _, kind := range []struct {
		name, measure string
		body          func(i int) []byte
	}{
		{"rest", "One event a request over REST, `disk`", func(int) []byte { return event(nil, benchType) }},
		{"rest-ids", "The same, each with an id", func(i int) []byte {
			return append(payload(fmt.Appendf(nil, `{"id":"order-%d","type":%q,"data":`, i, benchType)), '}')
		}},
	} {
		t, share, err := b.oneWebhook(ctx, kind.name, "disk", func(s *server, n int) error {
			return flatOut(ctx, n, func(ctx context.Context, i int) error { return post(ctx, s.URL+"/api/Event", kind.body(i)) })
		})
		if err != nil {
			return err
		}
		b.reportRate(kind.measure, t, share, 0.16)
	}
	return nil
}

func publishBatches(ctx context.Context, s *server, n int, eventType func(int) string) error {
	return flatOut(ctx, n/batchSize, func(ctx context.Context, i int) error {
		return post(ctx, s.URL+"/api/Event/Batch", batch(i*batchSize, eventType))
	})
}

func (b *bench) batches(ctx context.Context) error {
	one, share, err := b.oneWebhook(ctx, "batches", "disk", func(s *server, n int) error { return publishBatches(ctx, s, n, oneType) })
	if err != nil {
		return err
	}
	b.reportRate("Batches of 100 over REST, `disk`", one, share, 0.25)

	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	const defined, busy = 10_000, 1000
	numbered := func(i int) string { return "order.t" + strconv.Itoa(i) }
	if err := flatOut(ctx, defined, func(ctx context.Context, i int) error {
		return s.webhook(ctx, b.receiver.url+"/ok", numbered(i))
	}); err != nil {
		return err
	}
	n := b.wholeBatches(rateEvents)
	b.profile(ctx, s, "spread")
	spread, err := b.deliver(ctx, s, 0, n, func() error { return publishBatches(ctx, s, n, func(i int) string { return numbered(i % busy) }) })
	if err == nil {
		ratio := spread.perSecond / one.perSecond
		b.report.add("The same over 1,000 webhooks, with 10,000 defined", fmt.Sprintf("%.2f of one webhook's rate (%s)", ratio, spread), "0.8", ratio >= 0.8)
	}
	return err
}

func (b *bench) nats(ctx context.Context) error {
	for _, mode := range []struct {
		durability string
		target     float64
	}{{"os", 0.28}, {"disk", 0.16}} {
		t, share, err := b.oneWebhook(ctx, "nats-"+mode.durability, mode.durability, func(s *server, n int) error { return publishPlain(ctx, s, n) })
		if err != nil {
			return err
		}
		b.reportRate("One event a message over NATS, `"+mode.durability+"`", t, share, mode.target)
	}
	return nil
}

// publishPlain sends n events as a stock NATS client does, each waiting for its acknowledgment.
func publishPlain(ctx context.Context, s *server, n int) error {
	conn, err := nats.Connect(s.NATS, nats.UserInfo("publisher", secret))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return flatOut(ctx, n, func(ctx context.Context, _ int) error {
		_, err := js.Publish(ctx, "hookline.publish.default."+benchType, payload(nil))
		return err
	})
}
