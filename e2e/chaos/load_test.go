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

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// Every event goes to the steady webhook, and some to one more.
const (
	steady  = "steady"
	flaky   = "flaky"   // Refuses each log's first two requests.
	ordered = "ordered" // Gets its events from one publisher.
	doomed  = "doomed"  // Refuses every request, which ends in a dead letter.
)

// kindOf returns the kind of the last webhook that event number n goes to.
func kindOf(n int) string {
	switch {
	case n%100 == 1:
		return doomed
	case n%20 == 0:
		return ordered
	case n%20 < 4:
		return flaky
	}
	return steady
}

// typeOf picks one webhook of that kind. The first gets half, so that its events follow each other closely.
func typeOf(n int) string {
	if n/100%2 == 0 {
		return kindOf(n) + ".0"
	}
	return fmt.Sprint(kindOf(n), ".", (n/200*5+n%100/20)%*webhookCount)
}

func payload(n int) string { return fmt.Sprintf(`{"n":%d,"text":%q}`, n, strings.Repeat("x", 200)) }

// load publishes events 0, 1, 2 and so on at a fixed rate: even ones over REST
// and odd ones over NATS. Each is sent again, with its id, until it is accepted.
type load struct {
	rate     int
	began    time.Time
	accepted atomic.Int64
	// end is the number of events in all, once that is known.
	end atomic.Int64
}

func startLoad(w *world, rate int) *load {
	l := &load{rate: rate, began: time.Now()}
	l.end.Store(1 << 62)
	var publishers sync.WaitGroup
	overREST, overNATS := restPublisher(w), natsPublisher(w.connect("publisher", harness.PublisherPassword))
	publishers.Go(func() { l.publish(w.t.Context(), 0, overREST) })
	publishers.Go(func() { l.publish(w.t.Context(), 1, overNATS) })
	w.t.Cleanup(publishers.Wait)
	return l
}

// due is the first event whose time has not come.
func (l *load) due() int {
	return min(int(time.Since(l.began).Seconds()*float64(l.rate))+1, int(l.end.Load()))
}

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

// finish returns the number of events, at least atLeast, once all are accepted.
func (l *load) finish(w *world, atLeast int) int {
	total := max(atLeast, l.due()+l.rate)
	l.end.Store(int64(total))
	time.Sleep(time.Duration(total-l.due()) * time.Second / time.Duration(l.rate))
	harness.Until(w.t, "all events to be accepted", func() bool { return l.accepted.Load() == int64(total) })
	return total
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
			case <-future.Err(): //nolint:errcheck // Whatever the cause, the events are sent again.
				return false
			}
		}
		return true
	}
}
