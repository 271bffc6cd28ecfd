package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	idlePollers = 1000
	pollWait    = 30 * time.Second
)

// pollers keeps a poll open on each of many webhooks, which get no events. Their waits end evenly spread, which costs the most.
func (b *bench) pollers(ctx context.Context) error {
	n, wait := b.count(idlePollers), b.duration(pollWait).Round(time.Millisecond)
	if err := needOpenFiles(n); err != nil {
		return err
	}
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	webhooks, err := s.populate(ctx, 1, n, func(int) webhook { return webhook{URL: "poll:"} })
	if err != nil {
		return err
	}
	if _, err := s.quiet(ctx, 0); err != nil {
		return err
	}
	alone, err := s.watch(ctx, wait)
	if err != nil {
		return err
	}

	polling, running := errgroup.WithContext(ctx)
	for i, id := range webhooks.ids {
		polling.Go(func() error {
			if err := sleep(running, wait*time.Duration(i)/time.Duration(n)); err != nil {
				return err
			}
			return s.pollForOne(running, id, wait)
		})
	}
	var idle interval
	var published time.Time
	polling.Go(func() (err error) {
		if err = sleep(running, wait); err == nil {
			b.profile(running, s, "pollers")
			idle, err = s.watch(running, 3*wait)
		}
		if published = time.Now(); err == nil {
			err = webhooks.publish(running, 1, 1)
		}
		return err
	})
	if err := polling.Wait(); err != nil {
		return err
	}
	took, cost := time.Since(published), idle.share-alone.share
	b.report.add(fmt.Sprintf("%d idle pollers that wait %s each: CPU", n, wait),
		fmt.Sprintf("%.1f%% of a core, beside the %.1f%% of the server at rest", 100*cost, 100*alone.share), "2%", cost < 0.02)
	b.report.note("One event to all of them, until each has acknowledged it", seconds(took))
	return s.awaitListed(ctx, "WebhookLog", "status==delivered", n)
}

// pollForOne returns once it has got a message, and acknowledged it.
func (s *server) pollForOne(ctx context.Context, id string, wait time.Duration) error {
	var page struct {
		Messages []json.RawMessage `json:"messages"`
		Cursor   string            `json:"cursor"`
	}
	for last := false; !last; {
		if last = len(page.Messages) > 0; last {
			wait = 0
		}
		body, _, err := call(ctx, schemeID(0), http.MethodGet, fmt.Sprintf("%s/api/Webhook/%s/Poll?wait=%s&cursor=%s", s.URL, id, wait, page.Cursor), nil)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
	}
	return nil
}
