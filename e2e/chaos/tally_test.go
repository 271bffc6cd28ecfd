package chaos_test

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/workqueue"
)

// delivery is one event's way to one webhook.
type delivery struct {
	webhook string
	event   int
}

// tally is the receivers' own account, which owes nothing to Hookline's.
type tally struct {
	mu sync.Mutex
	// logs holds the webhook-id of each delivery that has arrived, and taken those answered with 200.
	logs  map[delivery]string
	taken map[delivery]bool
	// repeats came after a 200.
	repeats, outOfOrder int
	// newest is the highest event that each webhook has taken.
	newest map[string]int
	// flowed is when each steady webhook, and each other kind, last took a new event, and longest the longest waits for one.
	flowed  map[string]time.Time
	longest pause
}

// pause is that of first attempts, and that of the retries and ordered deliveries, which may go through the work queue.
type pause struct{ first, queued time.Duration }

func newTally() *tally {
	return &tally{logs: map[delivery]string{}, taken: map[delivery]bool{}, newest: map[string]int{}, flowed: map[string]time.Time{}}
}

// receiver returns the URL for all webhooks of a kind.
func (y *tally) receiver(t *testing.T, kind string) string {
	return harness.NewReceiver(t, func(answer http.ResponseWriter, r harness.Request) {
		n, err := strconv.Atoi(r.EventID())
		if err != nil || r.Body != payload(n) {
			t.Errorf("log %s carries what nobody published: %.80s", r.ID(), r.Body)
		}
		refused := kind == doomed || (kind == flaky && r.Nth <= 2)
		if id := y.note(delivery{kind, n}, r.ID(), refused); id != r.ID() {
			t.Errorf("event %d reached the %s webhook under two ids, %s and %s", n, kind, id, r.ID())
		}
		if refused {
			answer.WriteHeader(http.StatusServiceUnavailable)
		} else if kind == narrow {
			time.Sleep(200 * time.Millisecond)
		}
	}).URL
}

func steadyName(lane int) string { return fmt.Sprint(steady, ".", lane) }

// note returns the id under which the delivery first came.
func (y *tally) note(d delivery, id string, refused bool) string {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.logs[d] == "" {
		y.logs[d] = id
	}
	switch {
	case refused:
	case y.taken[d]:
		y.repeats++
	default:
		name, flow := typeOf(d.event), d.webhook
		if d.webhook == steady {
			name = steadyName(laneOf(d.event))
			flow = name
		}
		if d.webhook == ordered && d.event < y.newest[name] {
			y.outOfOrder++
		}
		if waited := time.Since(y.flowed[flow]).Round(100 * time.Millisecond); d.webhook == steady {
			y.longest.first = max(y.longest.first, waited)
		} else if d.webhook == flaky || d.webhook == ordered {
			y.longest.queued = max(y.longest.queued, waited)
		}
		y.flowed[flow] = time.Now()
		y.taken[d], y.newest[name] = true, max(y.newest[name], d.event)
	}
	return y.logs[d]
}

// behind is zero once event n or a later one has been delivered in every partition.
func (y *tally) behind(n int) (sum int) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for lane := range workqueue.Partitions {
		sum += max(0, n-y.newest[steadyName(lane)])
	}
	return sum
}

func (y *tally) queuedFlowedSince(t time.Time) bool {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.flowed[flaky].After(t) && y.flowed[ordered].After(t)
}

// takePause returns the longest pauses since the last call.
func (y *tally) takePause() (longest pause) {
	y.mu.Lock()
	defer y.mu.Unlock()
	longest, y.longest = y.longest, pause{}
	return longest
}

// owed lists the deliveries that the first count events call for.
func owed(count int) (all []delivery) {
	for n := range count {
		all = append(all, delivery{steady, n})
		if kind := kindOf(n); kind != steady {
			all = append(all, delivery{kind, n})
		}
	}
	return all
}

func (y *tally) missing(owed []delivery) (missing []delivery) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, d := range owed {
		if !y.taken[d] && (d.webhook != doomed || y.logs[d] == "") {
			missing = append(missing, d)
		}
	}
	return missing
}
