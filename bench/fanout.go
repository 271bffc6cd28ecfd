package main

import (
	"context"
	"fmt"
)

// fanout returns the cost of the ordered webhooks.
func (b *bench) fanout(ctx context.Context, webhooks int) (cost, error) {
	unordered, err := b.oneEvent(ctx, b.count(webhooks), "unordered", webhook{})
	if err != nil {
		return cost{}, err
	}
	ordered, err := b.oneEvent(ctx, b.count(webhooks), "ordered", webhook{Ordered: true})
	if err == nil {
		b.report.add(ordered.title+": CPU against unordered",
			fmt.Sprintf("%.2f times (%s against %s)", ordered.cpu.Seconds()/unordered.cpu.Seconds(), seconds(ordered.cpu), seconds(unordered.cpu)),
			"at most twice", ordered.cpu <= 2*unordered.cpu)
	}
	return ordered, err
}

// oneEvent delivers one event to n webhooks like w, on a fresh server.
func (b *bench) oneEvent(ctx context.Context, n int, kind string, w webhook) (cost, error) {
	title := fmt.Sprintf("One event to %d %s webhooks", n, kind)
	k, err := startSink(noOutage)
	if err != nil {
		return cost{}, err
	}
	defer k.close()
	t, err := b.startTrial(ctx, "fanout", (*bench).startEmbedded)
	if err != nil {
		return cost{}, err
	}
	defer t.stop()
	webhooks, err := t.populate(ctx, 1, n, func(i int) webhook {
		each := w
		each.URL = k.urlOf(i)
		return each
	})
	if err != nil {
		return cost{}, err
	}
	delivering, err := t.act(ctx, kind, func() error {
		if err := webhooks.publish(ctx, 1, 1); err != nil {
			return err
		}
		return k.await(ctx, n)
	})
	if err != nil {
		return cost{}, err
	}
	b.reportHealthy(title+": the healthy scheme", delivering.healthy)
	used, err := t.server.usage()
	return cost{title, delivering.cpu, used.peak}, err
}
