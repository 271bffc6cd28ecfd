package main

import (
	"context"
	"fmt"
	"time"
)

const (
	webhooksPerScheme = 10

	maxSettleCPU  = 20 * time.Second
	maxRestShare  = 0.02
	maxFailingMiB = 600
)

// failingLoad is many schemes, in some of which every webhook fails at the same moment.
type failingLoad struct {
	name, where             string
	start                   startServer
	schemes, failingSchemes int
}

var (
	manyFailing    = failingLoad{name: "many", start: (*bench).startEmbedded, schemes: 10_000, failingSchemes: 1000}
	clusterFailing = failingLoad{name: "cluster", where: " on three nodes", start: (*bench).startOnCluster, schemes: 500, failingSchemes: 500}
)

func (b *bench) failing(ctx context.Context, l failingLoad) (cost, error) {
	schemes, failingSchemes := b.count(l.schemes), b.count(l.failingSchemes)
	failing := failingSchemes * webhooksPerScheme
	title := fmt.Sprintf("%d of %d webhooks fail%s", failing, schemes*webhooksPerScheme, l.where)

	k, err := startSink(refusing)
	if err != nil {
		return cost{}, err
	}
	defer k.close()
	t, err := b.startTrial(ctx, l.name, l.start)
	if err != nil {
		return cost{}, err
	}
	defer t.stop()
	webhooks, err := t.populate(ctx, schemes, webhooksPerScheme, func(i int) webhook {
		return webhook{URL: k.urlOf(i), Policy: retryAfter(time.Hour, time.Hour)}
	})
	if err != nil {
		return cost{}, err
	}

	failure, err := t.act(ctx, "fail", func() error {
		if err := webhooks.publish(ctx, failingSchemes, 1); err != nil {
			return err
		}
		// Asking the sink first costs the server nothing.
		if err := reach(ctx, "requests refused", failing, 10*time.Millisecond, func() (int, error) { return int(k.refused.Load()), nil }); err != nil {
			return err
		}
		if err := t.server.awaitListed(ctx, "WebhookLog", "status==retrying", failing); err != nil {
			return err
		}
		return t.server.awaitListed(ctx, "Webhook", "failingSince!=null", failing)
	})
	if err != nil {
		return cost{}, err
	}
	b.reportHealthy(title+": the healthy scheme", failure.healthy)
	b.report.add(title+": CPU until settled",
		fmt.Sprintf("%s, over %s; the healthy scheme alone takes %.0f%% of a core", seconds(failure.cpu), seconds(failure.end.Sub(failure.start)), 100*t.calm),
		fmt.Sprint(maxSettleCPU), failure.cpu <= maxSettleCPU)
	if err := t.reportRest(ctx, title); err != nil {
		return cost{}, err
	}
	peak, err := t.disrupt(ctx, title)
	if err == nil {
		b.report.note(title+": peak memory with the backup and the restart", fmt.Sprintf("%.0f MiB", peak))
	}
	return cost{title, failure.cpu, peak}, err
}

func (t *trial) reportRest(ctx context.Context, title string) error {
	t.server.profiling.Wait() // Profiling takes CPU of its own.
	// /proc counts in hundredths of a second, so a shorter time would say little.
	rest, err := t.server.watch(ctx, max(3*time.Second, t.duration(20*time.Second)))
	if err != nil {
		return err
	}
	t.report.add(title+": CPU at rest", fmt.Sprintf("%.1f%% of a core", 100*rest.share), fmt.Sprintf("under %.0f%%", 100*maxRestShare), rest.share < maxRestShare)
	t.report.add(title+": peak memory", fmt.Sprintf("%.0f MiB", rest.before.peak), fmt.Sprintf("under %d MiB", maxFailingMiB), rest.before.peak < maxFailingMiB)
	return nil
}
