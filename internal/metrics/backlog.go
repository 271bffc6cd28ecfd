package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	readTimeout = 2 * time.Second
	// readingLife bounds what anyone can cost NATS by scraping.
	readingLife = time.Second
)

var (
	backlogDesc = prometheus.NewDesc("hookline_backlog",
		"Work that waits, in all copies: events not yet fanned out, first attempts not yet ended or moved, and deliveries in lanes.", []string{"stage"}, nil)
	lagDesc = prometheus.NewDesc("hookline_projector_lag", "Facts in the record that the views do not show yet.", nil, nil)
)

// backlog reads the streams at each scrape, so every copy reports the same, even one that stands by.
type backlog struct {
	broker    *broker.Broker
	projected func(context.Context) (uint64, error)

	mu       sync.Mutex
	readings []prometheus.Metric
	read     time.Time
}

// WatchBacklog adds the gauges of waiting work. projected returns the views' position, and is nil in a process without views.
func (m *Metrics) WatchBacklog(b *broker.Broker, projected func(context.Context) (uint64, error)) {
	m.Registry.MustRegister(&backlog{broker: b, projected: projected})
}

func (*backlog) Describe(to chan<- *prometheus.Desc) {
	to <- backlogDesc
	to <- lagDesc
}

// Collect leaves out what cannot be read: a zero would say that nothing waits.
func (c *backlog) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > readingLife {
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		defer cancel()
		c.readings = nil
		add := func(count func(context.Context) (uint64, error), desc *prometheus.Desc, labels ...string) {
			if n, err := count(ctx); err == nil {
				c.readings = append(c.readings, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...))
			}
		}
		add(c.events, backlogDesc, "events")
		add(c.firstAttempts, backlogDesc, "first_attempts")
		add(c.lanes, backlogDesc, "lanes")
		if c.projected != nil {
			add(c.lag, lagDesc)
		}
		c.read = time.Now()
	}
	for _, reading := range c.readings {
		to <- reading
	}
}

func (c *backlog) events(ctx context.Context) (uint64, error) {
	position, _, err := c.broker.Position(ctx, broker.IngestPosition)
	if err != nil {
		return 0, err
	}
	return after(ctx, c.broker.Events, position)
}

func (c *backlog) firstAttempts(ctx context.Context) (uint64, error) {
	consumer, err := c.broker.Log.Consumer(ctx, broker.DispatcherConsumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return c.requests(ctx)
	} else if err != nil {
		return 0, err
	}
	info := consumer.CachedInfo()
	return info.NumPending + uint64(info.NumAckPending), nil //nolint:gosec // A count.
}

// requests counts what waits for a dispatcher that has never run.
func (c *backlog) requests(ctx context.Context) (total uint64, err error) {
	counts, err := c.broker.Log.Subjects(ctx, events.LogSubject("*", events.TypeDeliveryRequested))
	for _, count := range counts {
		total += count
	}
	return total, err
}

func (c *backlog) lanes(ctx context.Context) (uint64, error) {
	state, err := c.broker.Retry.State(ctx)
	return state.Msgs, err
}

func (c *backlog) lag(ctx context.Context) (uint64, error) {
	position, err := c.projected(ctx)
	if err != nil {
		return 0, err
	}
	return after(ctx, c.broker.Log, position)
}

// after counts the messages past a position, and some that were purged from among them.
func after(ctx context.Context, stream *broker.Stream, position uint64) (uint64, error) {
	state, err := stream.State(ctx)
	return min(state.Msgs, state.LastSeq-min(position, state.LastSeq)), err
}
