package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// Under --durability os each stream is synced in its own time, so a power cut takes a different
// tail off each. These tests cut one chosen tail. e2e/chaos cuts the power of a whole disk.

const (
	workQueue      = "HOOKLINE_RETRY"
	progressStream = "HOOKLINE_PROGRESS"

	// checkpointTime lets a server save its positions and acknowledgments, which nothing shows from outside.
	checkpointTime = 2500 * time.Millisecond
	// pastTheCut is a retry's wait that outlasts checkpointTime.
	pastTheCut = 5 * time.Second
)

// lossy is a server that is about to lose a tail.
type lossy struct {
	*harness.Server
	t *testing.T
	// delay comes before the kill, and back is closed after it.
	delay time.Duration
	back  chan struct{}
}

// eachMoment runs test with the cut right after the tail is written, and with checkpoints that point into the tail.
func eachMoment(t *testing.T, test func(*testing.T, lossy)) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"right away": 0, "after checkpoints": checkpointTime} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, lossy{harness.Start(t, harness.Raced(), harness.Flag("durability", "os")), t, delay, make(chan struct{})})
		})
	}
}

// lose kills the server, and starts it without the tail.
func (s lossy) lose(tail *harness.Tail) {
	tail.Await()
	time.Sleep(s.delay)
	s.Kill()
	tail.Cut()
	close(s.back)
	s.Start()
}

// awaitFacts waits until the record has a kind of fact, such as delivery.finished, about count logs or webhooks.
func (s lossy) awaitFacts(count int, kind string) {
	s.t.Helper()
	about := map[string]bool{}
	defer func() { s.t.Logf("%s: %d of %d", kind, len(about), count) }()
	harness.Until(s.t, fmt.Sprint("the record to hold ", count, " of ", kind), func() bool {
		for _, fact := range s.Facts("hookline.log.default." + kind) {
			about[fact.Subject] = true
		}
		return len(about) >= count
	})
}

// requireEnded returns the count logs once all have this status. It asks the
// record first, since the views may still show what the record has lost.
func (s lossy) requireEnded(count int, status events.Status) []events.Log {
	s.t.Helper()
	s.awaitFacts(count, "delivery.finished")
	var logs []events.Log
	harness.Until(s.t, "the views to show the record's attempts, and no others", func() bool {
		logs = s.Logs("status==" + string(status))
		recorded, shown := map[uuid.UUID]bool{}, map[uuid.UUID]bool{}
		for _, fact := range s.Facts("hookline.log.default.delivery.attempted") {
			recorded[fact.Data.(*events.DeliveryAttempted).Attempt.ID] = true
		}
		for _, log := range logs {
			for _, attempt := range log.WebhookAttempts {
				shown[attempt.ID] = true
			}
		}
		return len(logs) >= count && maps.Equal(recorded, shown)
	})
	require.Len(s.t, s.Logs(""), count, "one log for each event, and none open")
	s.RequireCounted(logs)
	return logs
}

// holding answers by script, but keeps an attempt with this number waiting until open is closed.
func holding(attempt int, open <-chan struct{}, script harness.Script) harness.Script {
	return func(w http.ResponseWriter, r harness.Request) {
		if r.Attempt() == attempt {
			gated(open, script)(w, r)
		} else {
			script(w, r)
		}
	}
}

// patient is waits, for a receiver that holds requests for as long as a busy machine needs.
func patient(schedule ...string) object {
	policy := waits(schedule...)
	policy["timeout"] = "5m"
	return policy
}

func TestEventsThatReuseTheRecordsLostPositionsArrive(t *testing.T) {
	eachMoment(t, func(t *testing.T, s lossy) {
		r, hook := receive(t, s.Client, harness.Statuses(200), object{"ordered": true, "status": "paused"})
		s.awaitFacts(1, "webhook.created")
		record, queue := s.Tail(events.LogStream), s.Tail(workQueue)
		s.PublishMany("n", 0, 20)
		s.AwaitLogs(20, "status==pending")
		queue.Await()
		s.lose(record)

		s.PublishMany("n", 20, 30)
		s.Change(hook, object{"status": "active"})
		harness.Until(t, "the last event to arrive", func() bool { return slices.Contains(numbers(t, r.Requests()), 49) })
		require.Equal(t, upTo(50), numbers(t, r.Firsts()))
		s.requireEnded(50, events.Delivered)
	})
}

func TestRetriesThatTheWorkQueueLostAreMade(t *testing.T) {
	eachMoment(t, func(t *testing.T, s lossy) {
		receive(t, s.Client, holding(2, s.back, harness.ByAttempt(500, 200)), object{"policy": patient(pastTheCut.String())})
		queue := s.Tail(workQueue)
		s.PublishMany("n", 0, 10)
		s.AwaitLogs(10, "status==retrying")
		s.lose(queue)

		for _, log := range s.requireEnded(10, events.Delivered) {
			require.Equal(t, []int{500, 200}, codes(log))
			require.GreaterOrEqual(t, log.WebhookAttempts[1].CreatedDate.Sub(ended(log.WebhookAttempts[0])), pastTheCut-time.Millisecond)
		}
	})
}

func TestAnEventWhoseFactsWereCutIsFannedOutAgain(t *testing.T) {
	eachMoment(t, func(t *testing.T, s lossy) {
		r, _ := receive(t, s.Client, harness.Statuses(200), nil)
		s.awaitFacts(1, "webhook.created")
		record := s.Tail(events.LogStream)
		const event = `{"id":"cut","type":"a","data":1}`
		s.Must(http.StatusAccepted, "POST", "/api/Event", event, nil)
		before := s.AwaitLog("cut", events.Delivered, 1)
		s.lose(record)

		require.Contains(t, string(s.Must(http.StatusAccepted, "POST", "/api/Event", event, nil).Body), `"duplicate":true`)
		s.requireEnded(1, events.Delivered)
		s.Must(http.StatusOK, "GET", "/api/Event/cut", nil, nil)
		for _, request := range r.Requests() {
			require.Equal(t, before.ID.String(), request.ID(), "the receiver can tell a repeat by its id")
		}
	})
}

func TestABacklogWhoseAttemptsWereCutEnds(t *testing.T) {
	t.Parallel()
	for name, ordered := range map[string]bool{"ordered": true, "unordered": false} {
		t.Run(name, func(t *testing.T) {
			eachMoment(t, func(t *testing.T, s lossy) {
				marked := make(chan struct{})
				_, hook := receive(t, s.Client, gated(marked, harness.Statuses(200)), object{"ordered": ordered, "status": "paused", "policy": patient()})
				queue := s.Tail(workQueue)
				s.PublishMany("n", 0, 20)
				s.AwaitLogs(20, "status==pending")
				queue.Await()
				s.Change(hook, object{"status": "active"})
				s.awaitFacts(1, "webhook.updated")
				record := s.Tail(events.LogStream)
				close(marked)
				s.AwaitLogs(20, "status==delivered")
				s.lose(record)

				s.requireEnded(20, events.Delivered)
			})
		})
	}
}

func TestRetriesKeepCountAndTimeWhenTheirProgressIsCut(t *testing.T) {
	eachMoment(t, func(t *testing.T, s lossy) {
		marked := make(chan struct{})
		r, _ := receive(t, s.Client, holding(2, marked, holding(3, s.back, harness.Statuses(500))), object{"policy": patient("100ms", pastTheCut.String())})
		s.PublishMany("n", 0, 10)
		r.Await(20)
		progress := s.Tail(progressStream)
		close(marked)
		harness.Until(t, "the second attempts to be recorded", func() bool { return len(s.Facts("hookline.log.default.delivery.attempted")) == 20 })
		s.lose(progress)

		for _, log := range s.requireEnded(10, events.Exhausted) {
			require.Equal(t, []int{500, 500, 500}, codes(log))
			require.GreaterOrEqual(t, log.WebhookAttempts[2].CreatedDate.Sub(ended(log.WebhookAttempts[1])), pastTheCut-time.Millisecond)
		}
		for _, request := range r.Requests() {
			require.Equal(t, min(request.Nth, 3), request.Attempt(), "no recorded attempt is made again")
		}
	})
}
