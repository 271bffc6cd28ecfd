package chaos_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

// Every event goes to a steady webhook, and some to one more.
const (
	steady  = "steady"  // Picks its events by a filter. Each partition has one.
	flaky   = "flaky"   // Refuses each log's first two requests.
	ordered = "ordered" // Gets its events from one publisher.
	doomed  = "doomed"  // Refuses every request, which ends in a dead letter.
	limited = "limited" // Has a rate limit.
	narrow  = "narrow"  // Answers slowly, and takes one request at a time.
	paused  = "paused"  // Is paused until the last fault is over, but for the first, which is paused during each.
)

var otherKinds = []string{flaky, ordered, doomed, limited, narrow, paused}

// webhooksEach is how many there are of each of the other kinds.
func webhooksEach() int {
	return max(1, (*webhookCount-workqueue.Partitions+len(otherKinds)-1)/len(otherKinds))
}

// laneOf returns the partition of an event's steady webhook. Each gets events from both publishers.
func laneOf(n int) int { return n / 2 % workqueue.Partitions }

// thinning is how many events there are to one that may go to a second webhook. Those cost most, so a run with bursts has fewer.
// It is odd, which keeps the ordered events with one publisher.
func thinning() int {
	if *eventCount > 0 {
		return 5
	}
	return 1
}

// kindOf returns the kind of the last webhook that event number n goes to.
func kindOf(n int) string {
	if n%thinning() != 0 {
		return steady
	}
	switch n /= thinning(); {
	case n%100 == 1:
		return doomed
	case n%20 == 0:
		return ordered
	case n%20 < 4:
		return flaky
	case n%50 == 5:
		return limited
	case n%50 == 6:
		return narrow
	case n%50 == 7:
		return paused
	}
	return steady
}

// typeOf picks one webhook of that kind. The first gets a third, so that its events follow each other closely.
func typeOf(n int) string {
	hundred := n / thinning() / 100
	if hundred%3 == 0 {
		return kindOf(n) + ".0"
	}
	return fmt.Sprint(kindOf(n), ".", (hundred-hundred/3+n/thinning()%100)%webhooksEach())
}

func payload(n int) string {
	return fmt.Sprintf(`{"n":%d,"lane":%d,"text":%q}`, n, laneOf(n), strings.Repeat("x", 200))
}

const (
	tick = 250 * time.Millisecond
	// Events come in bursts of burstEach a tick while the run is behind its quota, and otherwise trickle.
	burstEach, trickleEach = 250, workqueue.Partitions
	// maxAhead is how far a run without a quota publishes ahead of its deliveries. A busy machine would otherwise never catch up.
	maxAhead = 120
)

// load publishes events 0, 1, 2 and so on: even ones over REST and odd ones
// over NATS. Each is sent again, with its id, until it is accepted.
type load struct {
	began time.Time
	// released counts the events whose time has come, and quota those that should have by the end of the present faults.
	released, quota, accepted atomic.Int64
	// end is the number of events in all, once that is known.
	end atomic.Int64
}

func startLoad(w *world, y *tally) *load {
	l, ctx := &load{began: time.Now()}, w.t.Context()
	l.end.Store(1 << 62)
	var publishers sync.WaitGroup
	overREST, overNATS := restPublisher(w), natsPublisher(w.connect("publisher", harness.PublisherPassword))
	publishers.Go(func() { l.publish(ctx, 0, overREST) })
	publishers.Go(func() { l.publish(ctx, 1, overNATS) })
	publishers.Go(func() {
		for broker.Sleep(ctx, tick) == nil {
			if *eventCount > 0 || y.behind(l.due()) < maxAhead*workqueue.Partitions {
				l.released.Add(min(max(l.quota.Load()-l.released.Load(), trickleEach), burstEach))
			}
		}
	})
	w.t.Cleanup(publishers.Wait)
	return l
}

// due is the first event whose time has not come.
func (l *load) due() int { return int(min(l.released.Load(), l.end.Load())) }

func (l *load) publish(ctx context.Context, next int, send func([]int) bool) {
	var batch []int
	for broker.Sleep(ctx, 50*time.Millisecond) == nil {
		for ; next < l.due() && len(batch) < 200; next += 2 {
			batch = append(batch, next)
		}
		if len(batch) > 0 && send(batch) {
			l.accepted.Add(int64(len(batch)))
			batch = nil
		}
	}
}

// finish returns the number of events, which is at least the quota, once all are accepted.
func (l *load) finish(w *world) int {
	total := max(l.quota.Load(), l.released.Load()+4*trickleEach)
	l.end.Store(total)
	require.Zero(w.t, settle(func() int { return int(total - l.accepted.Load()) }), "events that were not accepted")
	return int(total)
}

// restPublisher turns to the other copy after a failure, as a load balancer would.
func restPublisher(w *world) func([]int) bool {
	copies, turn := w.copiesOf("query"), 0
	return func(batch []int) bool {
		if c := copies[turn%2]; !c.down.Load() && post(c.Client, batch) {
			return true
		}
		turn++
		return false
	}
}

// post reports whether a batch was accepted over REST.
func post(c *harness.Client, batch []int) bool {
	var body []string
	for _, n := range batch {
		body = append(body, restEvent(n))
	}
	answer, _ := c.Try("POST", "/api/Event/Batch", "["+strings.Join(body, ",")+"]")
	return answer.Status == http.StatusAccepted
}

func restEvent(n int) string {
	return fmt.Sprintf(`{"id":"%d","type":%q,"data":%s}`, n, typeOf(n), payload(n))
}

func natsPublisher(js jetstream.JetStream) func([]int) bool {
	return func(batch []int) bool {
		var futures []jetstream.PubAckFuture
		for _, n := range batch {
			future, err := js.PublishAsync(events.PublishSubject("default", typeOf(n)), []byte(payload(n)), jetstream.WithMsgID(strconv.Itoa(n)))
			if err != nil {
				return false
			}
			futures = append(futures, future)
		}
		for _, future := range futures {
			select {
			case <-future.Ok():
			case <-future.Err():
				return false
			}
		}
		return true
	}
}
