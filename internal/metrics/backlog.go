package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/roles"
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
	heldDesc    = prometheus.NewDesc("hookline_events_held", "Accepted events that wait for their scheme's eventsPerSecond or backlog.", nil, nil)
	lagDesc     = prometheus.NewDesc("hookline_projector_lag", "Facts in the record that the views do not show yet.", nil, nil)
	stalledDesc = prometheus.NewDesc("hookline_service_stalled_seconds",
		"How long work has waited for a service while no copy of it has moved on.", []string{"service"}, nil)
)

// backlog reads the streams at each scrape, so every copy reports the same, even one that stands by.
type backlog struct {
	broker    *broker.Broker
	projected func(context.Context) (uint64, error)
	progress  *progress

	mu       sync.Mutex
	readings []prometheus.Metric
	read     time.Time
}

// WatchBacklog adds the gauges of waiting work. projected returns the views' position, and is nil in a process without views.
func (m *Metrics) WatchBacklog(b *broker.Broker, projected func(context.Context) (uint64, error)) {
	c := &backlog{broker: b, projected: projected, progress: &m.progress}
	m.progress.watch(roles.Ingest, c.ingestPlace)
	m.progress.watch(roles.Dispatcher, c.dispatcherPlace)
	if projected != nil {
		m.progress.watch(roles.Projector, c.projectorPlace)
	}
	m.Registry.MustRegister(c)
}

func (*backlog) Describe(to chan<- *prometheus.Desc) {
	to <- backlogDesc
	to <- heldDesc
	to <- lagDesc
	to <- stalledDesc
}

// Collect leaves out what cannot be read: a zero would say that nothing waits.
func (c *backlog) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > readingLife {
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		defer cancel()
		c.readings = nil
		add := func(desc *prometheus.Desc, value float64, labels ...string) {
			c.readings = append(c.readings, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
		}
		for _, service := range c.progress.watched() {
			at, stalled, err := c.progress.look(ctx, service)
			add(stalledDesc, stalled.Seconds(), service)
			if err == nil && service == roles.Ingest {
				add(backlogDesc, float64(at.waiting), "events")
				add(heldDesc, float64(at.held))
			} else if err == nil && service == roles.Projector {
				add(lagDesc, float64(at.waiting))
			}
		}
		if n, err := c.firstAttempts(ctx); err == nil {
			add(backlogDesc, float64(n), "first_attempts")
		}
		if queue, err := c.broker.Retry.State(ctx); err == nil {
			add(backlogDesc, float64(queue.Msgs), "lanes")
		}
		c.read = time.Now()
	}
	for _, reading := range c.readings {
		to <- reading
	}
}

func (c *backlog) ingestPlace(ctx context.Context) (place, error) {
	ingest, err := broker.Load[broker.IngestBacklog](ctx, c.broker, broker.IngestCheckpoint)
	if err == nil && ingest.Revision == 0 {
		ingest.Value.Read, _, err = c.broker.Position(ctx, broker.IngestPosition)
	}
	if err != nil {
		return place{}, err
	}
	at, err := placeIn(ctx, c.broker.Events, ingest.Value.Read)
	// An event that has only been sorted into an inbox is not done.
	sorted, held := ingest.Value.Waiting, ingest.Value.Held
	return place{done: at.done - min(at.done, sorted), waiting: at.waiting + sorted - held, held: held}, err
}

func (c *backlog) dispatcherPlace(ctx context.Context) (place, error) {
	read, _, err := c.dispatched(ctx)
	if err != nil {
		return place{}, err
	}
	return placeIn(ctx, c.broker.Log, read)
}

func (c *backlog) projectorPlace(ctx context.Context) (place, error) {
	position, err := c.projected(ctx)
	if err != nil {
		return place{}, err
	}
	return placeIn(ctx, c.broker.Log, position)
}

// dispatched returns how far the dispatcher has read the record, and how many of those requests only its memory holds.
func (c *backlog) dispatched(ctx context.Context) (read, held uint64, err error) {
	readings, err := workqueue.Readings(ctx, c.broker)
	if err != nil {
		return 0, 0, err
	}
	read = readings[0].Read
	for _, reading := range readings {
		read, held = min(read, reading.Read), held+uint64(len(reading.Held))
	}
	return read, held, nil
}

// firstAttempts counts the requests that the dispatcher holds in memory, or has not read.
func (c *backlog) firstAttempts(ctx context.Context) (uint64, error) {
	read, held, err := c.dispatched(ctx)
	if err != nil {
		return 0, err
	}
	unread, err := c.broker.Log.Count(ctx, broker.Range{After: read, Subjects: []string{
		events.LogSubject("*", events.TypeDeliveryRequested), events.LogSubject("*", events.TypeDeliveryRetryRequested),
	}})
	return held + unread, err
}

// placeIn counts as waiting the messages past a position, and some that were purged from among them.
func placeIn(ctx context.Context, stream *broker.Stream, position uint64) (place, error) {
	state, err := stream.State(ctx)
	return place{done: position, waiting: min(state.Msgs, state.LastSeq-min(position, state.LastSeq))}, err
}
