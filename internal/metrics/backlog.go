package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	readTimeout = 2 * time.Second
	// readingLife bounds what anyone can cost NATS by scraping.
	readingLife = time.Second
)

var (
	backlogDesc = prometheus.NewDesc("hookline_backlog",
		"Work that waits, in all copies: events not yet fanned out, first attempts not yet ended or queued, and deliveries in the work queue (lanes).", []string{"stage"}, nil)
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
		add(c.queued, backlogDesc, "lanes")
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
	ingest, err := broker.Load[broker.IngestBacklog](ctx, c.broker, broker.IngestCheckpoint)
	if err == nil && ingest.Revision == 0 {
		ingest.Value.Read, _, err = c.broker.Position(ctx, broker.IngestPosition)
	}
	if err != nil {
		return 0, err
	}
	unread, err := after(ctx, c.broker.Events, ingest.Value.Read)
	return ingest.Value.Waiting + unread, err
}

// firstAttempts counts the requests that the dispatcher holds in memory, or has not read.
func (c *backlog) firstAttempts(ctx context.Context) (uint64, error) {
	readings, err := workqueue.Readings(ctx, c.broker)
	if err != nil {
		return 0, err
	}
	read, held := readings[0].Read, uint64(0)
	for _, reading := range readings {
		read, held = min(read, reading.Read), held+uint64(len(reading.Held))
	}
	unread, err := c.broker.Log.Count(ctx, broker.Range{After: read, Subjects: []string{
		events.LogSubject("*", events.TypeDeliveryRequested), events.LogSubject("*", events.TypeDeliveryRetryRequested),
	}})
	return held + unread, err
}

func (c *backlog) queued(ctx context.Context) (uint64, error) {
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
