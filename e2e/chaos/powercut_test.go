package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

var (
	cutCount = flag.Int("cuts", 3, "the number of power cuts for each durability")
	lossless = flag.Bool("lossless", false, "hold --durability os to the rule of disk, which must fail")
)

const (
	// cutsPerDisk bounds a data dir's size, and so what a cut costs.
	cutsPerDisk = 20
	// unsyncedBatches is how many of a publisher's last batches a cut may take under os. They span at
	// least 1.5 s: the store's second between syncs, and half as much for the sync and a late timer.
	// A batch waits for the answer to the one before, so whatever stalls the server stretches the span.
	unsyncedBatches = int(1500 * time.Millisecond / batchPause)
	// longestLife is in batches too. It is well past the slack, or no loss could be too old.
	longestLife = unsyncedBatches * 3 / 2
)

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	for _, durability := range []string{"disk", "os"} {
		t.Run(durability, func(t *testing.T) {
			t.Parallel()
			var total cutFigures
			for done := 0; done < *cutCount; done += cutsPerDisk {
				cuts := min(cutsPerDisk, *cutCount-done)
				t.Run(fmt.Sprintf("%d-%d", done+1, done+cuts), func(t *testing.T) {
					m := newMachine(t, durability)
					m.run(cuts, rand.New(rand.NewPCG(*seed, uint64(done))))
					m.verify(&total, durability == "os" && !*lossless)
				})
			}
			if total.cuts == 0 && !t.Failed() {
				t.Skip("no disk could be mounted")
			}
			t.Logf("seed %d, %s: %s", *seed, durability, total)
		})
	}
}

// machine is one server on a disk of its own, with its receivers and publishers.
type machine struct {
	*harness.Server
	t          *testing.T
	disk       *harness.LoopDisk
	targets    []*target
	publishers [2]*publisher
	cuts       int
}

// target is a webhook that takes one type of event, or all if takes is empty.
type target struct {
	name, takes      string
	ordered, toggled bool
	script           harness.Script
	// ends is the status that each of its logs must reach.
	ends events.Status

	hook     harness.Webhook
	receiver *harness.Receiver
}

func newMachine(t *testing.T, durability string) *machine {
	m := &machine{t: t, disk: harness.NewLoopDisk(t, 1<<30), publishers: [2]*publisher{{next: 0}, {next: 1}}}
	m.Server = harness.Start(t, harness.Raced(), harness.OnLoopDisk(m.disk), harness.Flag("durability", durability))
	healthy := harness.Statuses(http.StatusOK)
	stumbling := func(w http.ResponseWriter, r harness.Request) {
		if n, _ := strconv.Atoi(r.EventID()); n%300 == 0 && r.Nth == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
	m.targets = []*target{
		{name: steady, script: healthy, ends: events.Delivered},
		{name: flaky, takes: flaky, script: harness.Statuses(503, 503, 200), ends: events.Delivered},
		{name: ordered, takes: ordered, ordered: true, script: stumbling, ends: events.Delivered},
		{name: "paused", takes: flaky, toggled: true, script: healthy, ends: events.Delivered},
		{name: "paused and ordered", takes: ordered, ordered: true, toggled: true, script: healthy, ends: events.Delivered},
		{name: doomed, takes: doomed, script: harness.Statuses(503), ends: events.Exhausted},
	}
	for _, to := range m.targets {
		fields := harness.Object{"policy": retryPolicy, "ordered": to.ordered}
		if to.takes != "" {
			fields["eventTypes"] = []string{to.takes + ".*"}
		}
		to.receiver = harness.NewReceiver(t, to.script)
		to.hook = m.AddWebhook(to.receiver.URL, fields)
	}
	return m
}

// run cuts the power under load, and leaves the server running with every webhook active.
func (m *machine) run(cuts int, random *rand.Rand) {
	// The first life is the longest, so that the webhooks are older than anything that may be lost.
	for life := longestLife; m.cuts < cuts; life = 2 + random.IntN(longestLife-1) {
		publishing, stop := context.WithCancel(m.t.Context())
		wait := m.startPublishers(publishing)
		toggle := random.IntN(life)
		m.awaitBatches(toggle)
		m.setStatus([]string{"paused", "active"}[m.cuts%2])
		m.awaitBatches(life)
		time.Sleep(time.Duration(random.Int64N(int64(batchPause)))) // Out of step with the publishers.

		stop() // A batch that is under way stays so, and none goes to a port that the server has given up.
		cut := time.Now()
		m.disk.CutPower(m.Process)
		wait()
		for _, p := range m.publishers {
			p.noteCut(cut)
		}
		m.cuts++
		m.Start()
	}
	m.setStatus("active")
}

func (m *machine) setStatus(status string) {
	for _, to := range m.targets {
		if to.toggled {
			m.Change(to.hook, harness.Object{"status": status})
		}
	}
}

// startPublishers runs both until ctx ends. wait is for when the server is dead.
func (m *machine) startPublishers(ctx context.Context) (wait func()) {
	conn, _ := m.Publisher()
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(harness.Patience))
	require.NoError(m.t, err)
	var running sync.WaitGroup
	running.Go(func() { m.publishers[0].run(ctx, func(batch []int) bool { return post(m.Client, batch) }) })
	running.Go(func() { m.publishers[1].run(ctx, natsPublisher(js)) })
	return func() {
		js.CleanupPublisher() // This fails what still waits for an acknowledgment.
		running.Wait()
	}
}

// awaitBatches waits until each publisher has had count batches accepted since the start.
func (m *machine) awaitBatches(count int) {
	harness.Until(m.t, fmt.Sprint(count, " batches to be accepted"), func() bool {
		return min(m.publishers[0].batches(), m.publishers[1].batches()) >= count
	})
}
