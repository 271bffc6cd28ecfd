package chaos_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// cutFigures add up over the disks of one durability.
type cutFigures struct {
	cuts, accepted, lost, open int
	oldestLost                 time.Duration
}

func (f cutFigures) String() string {
	return fmt.Sprintf("cuts %d, events accepted %d, lost %d, the oldest %s before its cut, logs left open %d",
		f.cuts, f.accepted, f.lost, f.oldestLost.Round(time.Millisecond), f.open)
}

// problems gathers examples by what is wrong, so that a failure is short and names every kind.
type problems map[string][]string

func (p problems) add(kind, format string, args ...any) {
	p[kind] = append(p[kind], fmt.Sprintf(format, args...))
}

// verify checks the machine after its last cut. mayLose allows the loss of what was not yet synced.
func (m *machine) verify(total *cutFigures, mayLose bool) {
	m.awaitFanOut()
	open := settle(func() int { return m.Count("inProgress==true") })
	total.cuts, total.open = total.cuts+m.cuts, total.open+open

	found, logs := problems{}, map[delivery][]events.Log{}
	for _, to := range m.targets {
		for _, log := range m.Logs("webhookId==" + to.hook.ID.String()) {
			n, err := strconv.Atoi(log.EventID)
			require.NoError(m.t, err)
			d := delivery{to.name, n}
			// An event that was lost before its answer came is a new one when it is sent again.
			if logs[d] = append(logs[d], log); len(logs[d]) > 1 && !mayLose {
				found.add("deliveries with a second log", "%v", d)
			}
		}
		to.check(found, logs)
	}
	for _, batch := range slices.Concat(m.publishers[0].earlier, m.publishers[1].earlier) {
		for _, n := range batch.events {
			if total.accepted++; m.fannedOut(n, logs) {
				continue
			}
			if m.remembers(n) {
				found.add("events that survived, and lack a log", "%d", n)
				continue
			}
			total.lost, total.oldestLost = total.lost+1, max(total.oldestLost, batch.age)
			if !mayLose || batch.followers >= unsyncedBatches {
				found.add("accepted events that were lost", "%d (%s before its cut)", n, batch.age.Round(time.Millisecond))
			}
		}
	}
	for kind, examples := range found {
		assert.Fail(m.t, fmt.Sprint(len(examples), " ", kind), "such as %q", examples[:min(len(examples), 10)])
	}
}

// awaitFanOut publishes a last event, which the views show only after all that survived.
func (m *machine) awaitFanOut() {
	last := max(m.publishers[0].next, m.publishers[1].next) + 2*batchSize
	require.True(m.t, post(m.Client, []int{last}))
	harness.Until(m.t, "the log of a new event", func() bool { return m.Count(fmt.Sprint("eventId==", last)) > 0 })
}

func (m *machine) fannedOut(n int, logs map[delivery][]events.Log) bool {
	return !slices.ContainsFunc(m.targets, func(to *target) bool {
		return (to.takes == "" || to.takes == kindOf(n)) && len(logs[delivery{to.name, n}]) == 0
	})
}

// remembers asks whether the server still has an event, by publishing it again.
func (m *machine) remembers(n int) bool {
	var receipt struct{ Duplicate bool }
	m.Must(http.StatusAccepted, "POST", "/api/Event", restEvent(n), &receipt)
	return receipt.Duplicate
}

// check holds a webhook's logs to what its receiver saw.
func (to *target) check(found problems, logs map[delivery][]events.Log) {
	carried, taken, newest := map[string]int{}, map[string]bool{}, -1
	arrived := map[int]bool{}
	for _, r := range to.receiver.Requests() {
		n, err := strconv.Atoi(r.EventID())
		if err != nil || r.Body != payload(n) {
			found.add("requests that nobody published", "%.80s", r.Body)
		}
		if other, seen := carried[r.ID()]; seen && other != n {
			found.add("ids that carried two events", "%s: %d and %d", to.name, other, n)
		}
		carried[r.ID()] = n
		answer := httptest.NewRecorder()
		if to.script(answer, r); answer.Code != http.StatusOK {
			continue
		}
		if to.ordered && n < newest && !arrived[n] {
			found.add("deliveries out of order", "%s: %d after %d", to.name, n, newest)
		}
		taken[r.ID()], arrived[n], newest = true, true, max(newest, n)
	}
	for d, same := range logs {
		for _, log := range same {
			switch {
			case d.webhook != to.name:
			case log.Status != to.ends:
				found.add("logs that are "+string(log.Status), "%v", d)
			case log.Status == events.Delivered && !taken[log.ID.String()]:
				found.add("delivered logs that the receiver never took", "%v", d)
			}
		}
	}
}
