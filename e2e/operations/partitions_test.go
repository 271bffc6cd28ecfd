package operations_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/workqueue"
)

// fleet is one copy with the API, and dispatchers that come and go beside it.
type fleet struct {
	*harness.Server
	t    *testing.T
	nats harness.Option
	all  []*harness.Server
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	f := &fleet{t: t, nats: harness.Flag("nats-url", harness.StartNATS(t, "").URL)}
	f.Server = harness.Start(t, f.nats, harness.Flag("services", "ingest,projector,query"))
	return f
}

func (f *fleet) join() *harness.Server {
	f.all = append(f.all, harness.Start(f.t, f.nats, harness.Raced(), harness.Flag("services", "dispatcher")))
	return f.all[len(f.all)-1]
}

// awaitShares waits until these copies own all the partitions, as many each.
func (f *fleet) awaitShares(copies ...*harness.Server) {
	f.t.Helper()
	harness.Until(f.t, fmt.Sprint(len(copies), " even shares"), func() bool {
		return !slices.ContainsFunc(copies, func(c *harness.Server) bool {
			return int(metric(f.t, c.Client, "hookline_partitions_owned")) != workqueue.Partitions/len(copies)
		})
	})
}

// stalled reports that the machine was too busy for a dispatcher to keep its leases or to hand over in time. Either may repeat a delivery.
func stalled(output string) bool {
	return strings.Contains(output, "starting again") || strings.Contains(output, "cut off")
}

func (f *fleet) stalled() bool {
	return slices.ContainsFunc(f.all, func(c *harness.Server) bool { return stalled(c.Output()) })
}

func TestDispatchersShareTheWebhooksAndHandThemOverWithoutARepeat(t *testing.T) {
	f := newFleet(t)
	a := f.join()
	var ordered, narrow []*harness.Receiver
	for range workqueue.Partitions {
		ordered = append(ordered, harness.NewReceiver(t, func(w http.ResponseWriter, r harness.Request) {
			if time.Sleep(20 * time.Millisecond); strings.HasSuffix(r.Body, "7") && r.Attempt() == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		narrow = append(narrow, harness.NewReceiver(t, func(http.ResponseWriter, harness.Request) { time.Sleep(100 * time.Millisecond) }))
		f.AddWebhook(ordered[len(ordered)-1].URL, harness.Object{"ordered": true, "policy": harness.Object{"schedule": []string{"300ms"}}})
		f.AddWebhook(narrow[len(narrow)-1].URL, harness.Object{"maxConcurrency": 2})
	}
	published := 0
	during := func(change func()) {
		f.PublishMany("a", published, 20)
		published += 20
		change()
	}
	var b, c *harness.Server
	during(func() { b = f.join() })
	during(func() { f.awaitShares(a, b) })
	during(func() { c = f.join() })
	during(func() { f.awaitShares(a, b, c) })
	during(a.Stop)
	during(func() { f.awaitShares(b, c) })
	f.AwaitLogs(2*workqueue.Partitions*published, "status==delivered")
	for _, d := range []*harness.Server{b, c} {
		require.Positive(t, metric(t, d.Client, `hookline_attempts_total{outcome="success"}`))
	}

	var each, withRetries []string
	for n := range published {
		if each, withRetries = append(each, strconv.Itoa(n)), append(withRetries, strconv.Itoa(n)); n%10 == 7 {
			withRetries = append(withRetries, strconv.Itoa(n))
		}
	}
	for i := range ordered {
		require.Equal(t, each, slices.Compact(bodies(ordered[i].Requests())))
		if !f.stalled() {
			require.Equal(t, withRetries, bodies(ordered[i].Requests()))
			require.ElementsMatch(t, each, bodies(narrow[i].Requests()))
			require.Equal(t, 1, ordered[i].Peak())
			require.LessOrEqual(t, narrow[i].Peak(), 2)
		}
	}
}

func TestARateLimitAndFailuresCarryOverToTheNextDispatcher(t *testing.T) {
	f := newFleet(t)
	first := f.join()
	limited, dead := harness.NewReceiver(t, harness.Statuses(200)), harness.NewReceiver(t, harness.Statuses(500))
	f.AddWebhook(limited.URL, harness.Object{"eventTypes": []string{"limited"}, "rateLimit": 0.1})
	hook := f.AddWebhook(dead.URL, harness.Object{"eventTypes": []string{"dead"}, "policy": harness.Object{
		"schedule": []string{}, "disableAfter": harness.Object{"consecutiveFailures": 5, "failingFor": "0s", "action": "disable"},
	}})
	f.join()
	f.awaitShares(f.all...)
	f.PublishMany("limited", 0, 2)
	f.PublishMany("dead", 0, 4)
	f.AwaitLogs(4, "status==exhausted")
	limited.Await(1)
	// One of the two stops moves each webhook.
	first.Stop()
	f.join()
	f.all[1].Stop()

	require.EqualValues(t, "active", f.Reread(hook).Status)
	f.AwaitLog(f.Publish("dead", "5"), events.Exhausted, 1)
	harness.Until(t, "the fifth failure to disable it", func() bool { return f.Reread(hook).Status == events.Disabled })
	logs := f.AwaitLogs(2, "status==delivered")
	apart := logs[0].WebhookAttempts[0].CreatedDate.Sub(logs[1].WebhookAttempts[0].CreatedDate).Abs()
	require.Greater(t, apart, 7*time.Second) // An attempt is dated a moment after the limit has let it go.
}

func TestAHungReceiverDoesNotKeepPartitionsFromACopyThatJoins(t *testing.T) {
	f := newFleet(t)
	hung := harness.NewReceiver(t, harness.Hang)
	const webhooks = 8 * workqueue.Partitions
	for range webhooks {
		f.AddWebhook(hung.URL, harness.Object{"policy": harness.Object{"timeout": "10m"}})
	}
	f.join()
	f.Publish("a", "1")
	hung.Await(webhooks)
	f.join()
	f.awaitShares(f.all...)
	require.Greater(t, len(hung.Await(webhooks+1)), webhooks)
	require.Equal(t, webhooks, f.Count("status==pending"), "a request that is cut off uses no attempt")
}

func TestAFrozenDispatcherBeginsNothingWhenItWakes(t *testing.T) {
	f := newFleet(t)
	frozen, open := f.join(), make(chan struct{})
	release := sync.OnceFunc(func() { close(open) })
	defer release()
	var receivers []*harness.Receiver
	for range workqueue.Partitions {
		receivers = append(receivers, harness.NewReceiver(t, func(http.ResponseWriter, harness.Request) { <-open }))
		f.AddWebhook(receivers[len(receivers)-1].URL, harness.Object{"ordered": true, "policy": harness.Object{"timeout": "10m"}})
	}
	// It is frozen with a request open to each, and the next ones ready in its memory.
	f.PublishMany("a", 0, 5)
	for _, r := range receivers {
		r.Await(1)
	}
	frozen.Signal(syscall.SIGSTOP)
	release()
	next := f.join()
	f.AwaitLogs(5*len(receivers), "status==delivered")
	var before []int
	for _, r := range receivers {
		before = append(before, len(r.Requests()))
	}

	frozen.Signal(syscall.SIGCONT)
	frozen.AwaitOutput("starting again")
	f.awaitShares(frozen, next)
	for i, r := range receivers {
		require.Len(t, r.Requests(), before[i])
	}
}
