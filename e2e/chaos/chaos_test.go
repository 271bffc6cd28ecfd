// Package chaos_test breaks a whole cluster under load, and checks that nothing was lost. docs/chaos.md has the method.
package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/workqueue"
)

var (
	seed         = flag.Uint64("seed", 1, "picks the faults, their order and their targets")
	faultCount   = flag.Int("faults", len(faults), "the number of faults")
	only         = flag.String("only", "", "use only the kinds of fault whose name holds this text")
	eventCount   = flag.Int("events", 0, "publish at least this many events")
	webhookCount = flag.Int("webhooks", 48, "make at least this many webhooks")
	together     = flag.Int("together", 1, "how many faults come at once, from 1 to 5")
	within       = flag.Duration("within", 45*time.Second, "fail if deliveries pause for longer")
	outputDir    = flag.String("output", "", "keep the processes' output and the record in this dir")
)

// A fault stays for at least this long, and then until deliveries flow in spite of it or the run has failed for their pause.
const shortestFault = time.Second

func TestChaos(t *testing.T) {
	t.Parallel()
	faults = slices.DeleteFunc(faults, func(f fault) bool { return !strings.Contains(f.kind, *only) })
	require.NotEmpty(t, faults, "-only names no kind of fault")
	if *outputDir != "" {
		require.NoError(t, os.MkdirAll(*outputDir, 0o700))
	}
	require.True(t, *together >= 1 && *together <= len(services), "-together is out of range")
	// An event takes about 4 KiB with its facts, and a thousand trickle in during a slow fault.
	w := newWorld(t, 128<<20+int64(max(*eventCount, *faultCount*1000))*8<<10)
	w.awaitWhole()
	y := newTally()
	pausedOnes := w.addWebhooks(y)
	l := startLoad(w, y)
	defer w.explainFailure(l, y)
	awaitFlow := func() {
		next, now := max(l.due(), 1), time.Now()
		require.Zero(t, settle(func() int { return y.behind(next) }), "deliveries have stopped")
		harness.Until(t, "queued deliveries to flow", func() bool { return y.queuedFlowedSince(now) })
	}
	awaitFlow()
	y.takePause()

	random, pauses := rand.New(rand.NewPCG(*seed, 0)), map[string][]pause{}
	made := 0
	for _, round := range rounds(schedule(random, *faultCount), *together) {
		l.quota.Store(int64(*eventCount * (made + len(round)) / *faultCount))
		w.setStatus(events.Paused, pausedOnes[0])
		began := time.Now()
		targets, repair := w.inject(round, random)
		time.Sleep(shortestFault)
		for next, since := l.due(), time.Now(); y.behind(next) > 0 && time.Since(since) < *within; {
			time.Sleep(50 * time.Millisecond)
		}
		repair()
		w.awaitWhole()
		w.setStatus(events.Active, pausedOnes[0])
		awaitFlow()
		p := y.takePause()
		for i, f := range round {
			made, pauses[f.kind] = made+1, append(pauses[f.kind], p)
			t.Logf("%3d  %s  %-21s  %-36s  paused %s, queued %s", made, began.Format(time.TimeOnly), f.kind, targets[i], p.first, p.queued)
		}
	}

	w.setStatus(events.Active, pausedOnes...)
	total := l.finish(w)
	deliveries := owed(total)
	lost := settle(func() int { return len(y.missing(deliveries)) })
	assert.Zero(t, lost, "lost deliveries, such as %v", y.missing(deliveries)[:min(lost, 20)])
	w.checkLogs(y, deliveries)
	w.audit()

	y.mu.Lock()
	defer y.mu.Unlock()
	table, longest := pauseTable(pauses)
	t.Logf("seed %d, %s\n%s\nfaults %d, webhooks %d, events %d, deliveries %d, repeats %d, lost %d, out of order %d, longest pause %s, queued %s",
		*seed, time.Since(l.began).Round(time.Second), table, *faultCount, workqueue.Partitions+len(otherKinds)*webhooksEach(), total, len(deliveries), y.repeats, lost, y.outOfOrder, longest.first, longest.queued)
	assert.Zero(t, y.outOfOrder, "events that reached the ordered webhook after a later one")
	assert.LessOrEqual(t, longest.first, *within, "the longest pause")
}

// explainFailure says how far the events had come.
func (w *world) explainFailure(l *load, y *tally) {
	if !w.t.Failed() {
		return
	}
	answer, _ := w.api().Try("GET", "/metrics", nil)
	y.mu.Lock()
	defer y.mu.Unlock()
	var newest []int
	for lane := range workqueue.Partitions {
		newest = append(newest, y.newest[steadyName(lane)])
	}
	w.t.Logf("events due %d, accepted %d, the newest delivered in each partition %v; a retry last succeeded at %s, an ordered delivery at %s\n%s",
		l.due(), l.accepted.Load(), newest, y.flowed[flaky].Format(time.TimeOnly), y.flowed[ordered].Format(time.TimeOnly),
		regexp.MustCompile(`(?m)^hookline_(backlog|projector_lag).*`).FindAll(answer.Body, -1))
}

func pauseTable(pauses map[string][]pause) (table string, longest pause) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "fault\ttimes\tmedian pause\tlongest\tlongest queued")
	for _, kind := range slices.Sorted(maps.Keys(pauses)) {
		var first, queued []time.Duration
		for _, p := range pauses[kind] {
			first, queued = append(first, p.first), append(queued, p.queued)
		}
		slices.Sort(first)
		fmt.Fprintf(columns, "%s\t%d\t%s\t%s\t%s\n", kind, len(first), first[len(first)/2], slices.Max(first), slices.Max(queued))
		longest = pause{max(longest.first, slices.Max(first)), max(longest.queued, slices.Max(queued))}
	}
	_ = columns.Flush() // Into memory.
	return text.String(), longest
}
