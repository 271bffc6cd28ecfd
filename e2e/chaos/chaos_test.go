// Package chaos_test breaks a whole cluster under load, and checks that nothing was lost. docs/chaos.md has the method.
package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

var (
	seed         = flag.Uint64("seed", 1, "picks the faults, their order and their targets")
	faultCount   = flag.Int("faults", len(faults), "the number of faults")
	only         = flag.String("only", "", "use only the kinds of fault whose name holds this text")
	eventCount   = flag.Int("events", 0, "publish at least this many events")
	webhookCount = flag.Int("webhooks", 12, "how many flaky, ordered and dead webhooks there are of each")
	rate         = flag.Int("rate", 20, "events a second")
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
	// An event takes about 4 KiB with its facts, and a fault about ten seconds.
	w := newWorld(t, 128<<20+int64(max(*eventCount, *faultCount*10**rate))*8<<10)
	w.awaitWhole()
	y := startReceivers(w)
	l := startLoad(w, *rate)
	awaitFlow := func() {
		next, now := l.due(), time.Now()
		harness.Until(t, "deliveries to flow", func() bool { return y.reached(next) && y.queuedFlowedSince(now) })
	}
	awaitFlow()
	y.takePause()

	random, pauses := rand.New(rand.NewPCG(*seed, 0)), map[string][]pause{}
	for i, f := range schedule(random, *faultCount) {
		began := time.Now()
		target, repair := f.inject(w, random)
		time.Sleep(shortestFault)
		for next, since := l.due(), time.Now(); !y.reached(next) && time.Since(since) < *within; {
			time.Sleep(50 * time.Millisecond)
		}
		repair()
		w.awaitWhole()
		awaitFlow()
		p := y.takePause()
		pauses[f.kind] = append(pauses[f.kind], p)
		t.Logf("%3d  %s  %-20s  %-36s  paused %s, queued %s", i+1, began.Format(time.TimeOnly), f.kind, target, p.first, p.queued)
	}

	total := l.finish(w, *eventCount)
	deliveries := owed(total)
	lost := settle(func() int { return len(y.missing(deliveries)) })
	assert.Zero(t, lost, "lost deliveries, such as %v", y.missing(deliveries)[:min(lost, 20)])
	w.checkLogs(y, deliveries)
	w.audit()

	y.mu.Lock()
	defer y.mu.Unlock()
	table, longest := pauseTable(pauses)
	t.Logf("seed %d, %s\n%s\nfaults %d, events %d, deliveries %d, repeats %d, lost %d, out of order %d, step-downs %d, longest pause %s, queued %s",
		*seed, time.Since(l.began).Round(time.Second), table, *faultCount, total, len(deliveries), y.repeats, lost, y.outOfOrder, w.stepDowns, longest.first, longest.queued)
	assert.Zero(t, y.outOfOrder, "events that reached the ordered webhook after a later one")
	assert.LessOrEqual(t, longest.first, *within, "the longest pause")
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
