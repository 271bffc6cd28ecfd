package main

import (
	"context"
	"fmt"
	"syscall"
	"time"
)

const (
	waitingSchemes = 300
	deliveriesEach = 5
)

// waitingLoad is webhooks whose deliveries wait for one reason, through a backup and a crash, and then all resume at once.
type waitingLoad struct {
	name, kind string
	// describe gives all but the URL. retryWait outlasts the backup and the crash.
	describe func(i int, retryWait time.Duration) webhook
	outage   outage
	// retrying is how many of a webhook's deliveries fail, and so resume only when their wait is over.
	retrying int
	// lift is the change to each webhook that resumes it, if the end of the outage does not.
	lift string
}

var (
	pausedLoad = waitingLoad{
		name: "paused", kind: "paused webhooks", lift: `{"status":"active"}`,
		describe: func(int, time.Duration) webhook { return webhook{Status: "paused"} },
	}
	orderedLoad = waitingLoad{
		name: "ordered", kind: "ordered webhooks whose head fails", outage: refusing, retrying: 1,
		describe: func(_ int, wait time.Duration) webhook { return webhook{Ordered: true, Policy: retryAfter(wait, wait)} },
	}
	limitedLoad = waitingLoad{
		name: "limited", kind: "rate-limited webhooks", lift: `{"rateLimit":null}`,
		describe: func(int, time.Duration) webhook { return webhook{RateLimit: 0.001} },
	}
	stuckLoad = waitingLoad{
		name: "stuck", kind: "hung webhooks", outage: hanging,
		describe: func(int, time.Duration) webhook { return webhook{Policy: &policy{Timeout: "10m"}} },
	}
	schedulesLoad = waitingLoad{
		name: "schedules", kind: "failing webhooks with a schedule each", outage: refusing, retrying: deliveriesEach,
		// They differ in the second wait, so that the first retries come due together.
		describe: func(i int, wait time.Duration) webhook {
			return webhook{Policy: retryAfter(wait, wait+time.Duration(i)*time.Millisecond)}
		},
	}
)

func (b *bench) waiting(ctx context.Context, l waitingLoad) (cost, error) {
	schemes := b.count(waitingSchemes)
	n := schemes * webhooksPerScheme
	deliveries, title := n*deliveriesEach, fmt.Sprint(n, " ", l.kind)
	retryWait := 40*time.Second + time.Duration(n)*15*time.Millisecond
	if l.outage == hanging {
		if err := needOpenFiles(deliveries); err != nil {
			return cost{}, err
		}
	}

	k, err := startSink(l.outage)
	if err != nil {
		return cost{}, err
	}
	defer k.close()
	t, err := b.startTrial(ctx, l.name, (*bench).startEmbedded)
	if err != nil {
		return cost{}, err
	}
	defer t.stop()
	webhooks, err := t.populate(ctx, schemes, webhooksPerScheme, func(i int) webhook {
		w := l.describe(i, retryWait)
		w.URL = k.urlOf(i)
		return w
	})
	if err != nil {
		return cost{}, err
	}

	build, err := t.act(ctx, "build", func() error {
		if err := webhooks.publish(ctx, schemes, deliveriesEach); err != nil {
			return err
		}
		if err := t.server.awaitListed(ctx, "WebhookLog", "eventType=="+benchType, deliveries); err != nil {
			return err
		}
		return t.server.awaitListed(ctx, "WebhookLog", "status==retrying", n*l.retrying)
	})
	if err != nil {
		return cost{}, err
	}
	b.reportHealthy(title+": the healthy scheme while their backlog builds", build.healthy)
	peak, err := t.disrupt(ctx, title)
	if err != nil {
		return cost{}, err
	}

	if l.retrying > 0 {
		left := time.Until(build.start.Add(retryWait))
		if left < 0 {
			return cost{}, fmt.Errorf("the backlog, the backup and the restart took %s more than the retries' wait of %s", seconds(-left), retryWait)
		}
		if err := sleep(ctx, left); err != nil {
			return cost{}, err
		}
	}
	early, _ := k.tally()
	b.report.note(title+": deliveries that still wait", fmt.Sprintf("%d, with %d requests open", deliveries-early, k.hung.Load()))
	resume, err := t.act(ctx, "resume", func() error {
		k.endOutage()
		if l.lift != "" {
			if err := webhooks.patch(ctx, l.lift); err != nil {
				return err
			}
		}
		return k.await(ctx, deliveries)
	})
	if err != nil {
		return cost{}, err
	}
	b.reportHealthy(title+": the healthy scheme while all resume", resume.healthy)
	b.reportArrivals(title+": deliveries that arrived", k, deliveries, l.describe(0, retryWait).Ordered)
	used, err := t.server.usage()
	return cost{title, build.cpu + resume.cpu, max(peak, used.peak)}, err
}

// needOpenFiles covers the server too: it inherits the hard limit, and Go raises the soft one to that.
func needOpenFiles(connections int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	const others = 1000
	if need := uint64(connections + others); limit.Max < need {
		return fmt.Errorf("a process may open %d files, and this load needs %d; raise ulimit -Hn, or lower -scale", limit.Max, need)
	}
	return nil
}
