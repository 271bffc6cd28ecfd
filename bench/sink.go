package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// outage is how a sink answers until it recovers.
type outage int

const (
	noOutage outage = iota
	refusing
	hanging
)

// delivery is a numbered event at a numbered webhook.
type delivery struct{ webhook, event int }

// sink receives a load's deliveries, and keeps track of those that it has acknowledged.
type sink struct {
	endpoint
	outage    outage
	recovered chan struct{}
	refused   atomic.Int64
	// hung counts the requests that are open now.
	hung atomic.Int64

	mu      sync.Mutex
	arrived map[delivery]struct{}
	// latest is each webhook's highest event.
	latest map[int]int
	// overtaken counts deliveries that first came after a later event of their webhook.
	overtaken int
}

func startSink(o outage) (*sink, error) {
	k := &sink{outage: o, recovered: make(chan struct{}), arrived: map[delivery]struct{}{}, latest: map[int]int{}}
	return k, k.listen(k)
}

func (k *sink) urlOf(webhook int) string { return k.url + "/" + strconv.Itoa(webhook) }

// endOutage also answers the requests that hang.
func (k *sink) endOutage() { close(k.recovered) }

func (k *sink) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	webhook, pathErr := strconv.Atoi(strings.TrimPrefix(request.URL.Path, "/"))
	event, err := integer(request.Body, numberField)
	switch {
	case errors.Join(pathErr, err) != nil:
		w.WriteHeader(http.StatusBadRequest)
	case k.accepts(request.Context()):
		k.record(delivery{webhook, int(event)})
	default:
		k.refused.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (k *sink) accepts(ctx context.Context) bool {
	if k.outage == hanging {
		k.hung.Add(1)
		defer k.hung.Add(-1)
		select {
		case <-k.recovered:
		case <-ctx.Done():
		}
	}
	select {
	case <-k.recovered:
		return true
	default:
		return k.outage == noOutage
	}
}

func (k *sink) record(d delivery) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, repeat := k.arrived[d]; repeat {
		return
	}
	k.arrived[d] = struct{}{}
	if d.event < k.latest[d.webhook] {
		k.overtaken++
	}
	k.latest[d.webhook] = max(k.latest[d.webhook], d.event)
}

// tally leaves repeats out: delivery is at least once.
func (k *sink) tally() (arrived, overtaken int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.arrived), k.overtaken
}

func (k *sink) await(ctx context.Context, deliveries int) error {
	return reach(ctx, "deliveries arrived", deliveries, 10*time.Millisecond, func() (int, error) {
		arrived, _ := k.tally()
		return arrived, nil
	})
}

// reportArrivals adds the row that says whether a sink got all that it should have.
func (b *bench) reportArrivals(measure string, k *sink, want int, ordered bool) {
	arrived, overtaken := k.tally()
	result := fmt.Sprintf("%d of %d", arrived, want)
	if ordered {
		b.report.add(measure, fmt.Sprintf("%s, %d out of order", result, overtaken), "all, in order", arrived == want && overtaken == 0)
		return
	}
	b.report.add(measure, result, "all", arrived == want)
}
