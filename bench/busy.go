package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	largestBatch = 1000
	// costlyFilter would be true after some 250,000 rounds over the payload's items, so it matches only if its budget lets it finish.
	// The number keeps each webhook's text its own.
	costlyFilter = `data.items.all(a, data.items.all(b, data.items.all(c, data.items.all(d, data.items.all(e, e.quantity > -%d)))))`
)

// busyScheme is one scheme that is given far more work than its share.
// Each of its publishers has one more webhook, which is ordered and gets a sample of that publisher's events.
type busyScheme struct {
	name string
	// title takes the number of events.
	title    string
	webhooks int
	// costly gives each of those webhooks the costlyFilter.
	costly      bool
	events      int
	publishers  int
	sampleEvery int
	// topUp publishes up to three times as many, until the number of events is really waiting.
	topUp bool
}

var (
	burstLoad   = busyScheme{name: "burst", title: "%d events in batches, to 20 webhooks", webhooks: 20, events: 5000, publishers: 1, sampleEvery: 100}
	busyLoad    = busyScheme{name: "busy", title: "%d events to wait for fan-out", webhooks: 1, events: 1_000_000, publishers: 4, sampleEvery: 100, topUp: true}
	filtersLoad = busyScheme{name: "filters", title: "%d events through 10 filters that use their whole budget", webhooks: 10, costly: true, events: 200, publishers: 1, sampleEvery: 1}
)

func (b *bench) busy(ctx context.Context, l busyScheme) error {
	events := b.count(l.events)
	title := fmt.Sprintf(l.title, events)
	bulk, err := startSink(noOutage)
	if err != nil {
		return err
	}
	defer bulk.close()
	sample, err := startSink(noOutage)
	if err != nil {
		return err
	}
	defer sample.close()
	t, err := b.startTrial(ctx, l.name, (*bench).startEmbedded)
	if err != nil {
		return err
	}
	defer t.stop()
	if _, err := t.populate(ctx, 1, l.webhooks+l.publishers, func(i int) webhook {
		switch {
		case i >= l.webhooks:
			return webhook{URL: sample.urlOf(i), EventTypes: []string{sampledType(i - l.webhooks)}, Ordered: true}
		case l.costly:
			return webhook{URL: bulk.urlOf(i), Filter: fmt.Sprintf(costlyFilter, i+1)}
		default:
			return webhook{URL: bulk.urlOf(i)}
		}
	}); err != nil {
		return err
	}

	watching, stop := context.WithCancel(ctx)
	defer stop()
	mostWaiting := t.server.watchEventsWaiting(watching)
	var published int
	var accepted time.Time
	load, err := t.act(ctx, "load", func() (err error) {
		if published, err = l.publish(ctx, t.server, events, mostWaiting); err != nil {
			return err
		}
		accepted = time.Now()
		if err := bulk.await(ctx, l.deliveries(published)); err != nil {
			return err
		}
		return sample.await(ctx, l.samples(published))
	})
	if err != nil {
		return err
	}

	waited := fmt.Sprintf("at most %d, of %d published in %s", mostWaiting(), published, seconds(accepted.Sub(load.start)))
	if l.topUp {
		b.report.add(title+": events that waited", waited, fmt.Sprint(events), mostWaiting() >= events)
	} else {
		b.report.note(title+": events that waited", waited)
	}
	// Apart, so that the long drain cannot hide what publishing does.
	b.reportHealthy(title+": the healthy scheme while they are published", load.healthy.between(load.start, accepted))
	b.reportHealthy(title+": the healthy scheme while they drain", load.healthy.between(accepted, load.end))
	b.reportArrivals(title+": sampled deliveries to ordered webhooks", sample, l.samples(published), true)
	if !l.costly {
		b.reportArrivals(title+": other deliveries", bulk, l.deliveries(published), false)
	} else if matched, _ := bulk.tally(); matched > 0 {
		return fmt.Errorf("the filters matched %d times, so they no longer use their whole budget; make costlyFilter costlier", matched)
	}
	return nil
}

func (l busyScheme) deliveries(events int) int {
	if l.costly {
		return 0
	}
	return events * l.webhooks
}

func (l busyScheme) samples(events int) int { return (events + l.sampleEvery - 1) / l.sampleEvery }

// publish goes in rounds of one batch from each publisher, so that the numbers give the order of each one's events.
func (l busyScheme) publish(ctx context.Context, s *server, events int, mostWaiting func() int) (published int, err error) {
	most := events
	if l.topUp {
		most *= 3
	}
	for published < events || published < most && mostWaiting() < events {
		end := min(most, published+l.publishers*largestBatch)
		batches := (end - published + largestBatch - 1) / largestBatch
		if err := flatOut(ctx, batches, func(ctx context.Context, publisher int) error {
			first := published + publisher*largestBatch
			return postIn(ctx, schemeID(0), s.URL+"/api/Event/Batch", batchOf(min(largestBatch, end-first), func(to []byte, i int) []byte {
				if (first+i)%l.sampleEvery == 0 {
					return numberedEvent(to, sampledType(publisher), first+i)
				}
				return numberedEvent(to, benchType, first+i)
			}))
		}); err != nil {
			return published, err
		}
		published = end
	}
	return published, nil
}

func sampledType(publisher int) string { return fmt.Sprint("order.sample", publisher) }

// watchEventsWaiting reads the backlog until ctx ends, and gives the most that it has seen.
func (s *server) watchEventsWaiting(ctx context.Context) (most func() int) {
	var seen atomic.Int64
	go func() {
		for sleep(ctx, 500*time.Millisecond) == nil {
			if waiting, err := s.eventsWaiting(ctx); err == nil {
				seen.Store(max(seen.Load(), int64(waiting)))
			} else if ctx.Err() == nil {
				progress("  no reading of the backlog: %v", err)
			}
		}
	}()
	return func() int { return int(seen.Load()) }
}
