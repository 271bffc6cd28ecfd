package e2e_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// failFirst refuses the event 0, and takes all others.
func failFirst(w http.ResponseWriter, r harness.Request) {
	if r.Body == "0" {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	cases(t, harness.Start(t, harness.Raced()), map[string]func(*testing.T, *harness.Client){
		"maxConcurrency": func(t *testing.T, c *harness.Client) {
			open := make(chan struct{})
			r, hook := receive(t, c, gated(open, harness.Statuses(200)), object{"maxConcurrency": 5, "policy": waits()})
			c.PublishMany("a", 0, 200)
			r.Await(5)
			requireNoMore(t, r, 5, time.Now())
			c.Change(hook, object{"maxConcurrency": 40})
			r.Await(40)
			requireNoMore(t, r, 40, time.Now())
			close(open)
			c.AwaitLogs(200, "status==delivered")
			require.Equal(t, 40, r.Peak())
			require.Len(t, r.Requests(), 200)
		},
		"rateLimit": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(200), object{"rateLimit": 1, "policy": waits()})
			began := time.Now()
			c.PublishMany("a", 0, 5)
			c.AwaitLogs(5, "status==delivered")
			require.Len(t, r.Requests(), 5)
			for i, request := range r.Requests() {
				requireNotEarly(t, began.Add(time.Duration(i)*time.Second), request.At)
			}
		},
		"a retry that waits for the rate limit keeps its attempts": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500, 500, 200), object{"rateLimit": 4, "policy": waits("100ms", "100ms")})
			began := time.Now()
			c.PublishMany("a", 0, 5)
			c.AwaitLogs(5, "status==delivered")
			require.Len(t, r.Requests(), 15)
			requireNotEarly(t, began.Add(14*time.Second/4), r.Requests()[14].At)
		},
		"first attempts pass sleeping retries": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500), object{"maxConcurrency": 1, "policy": waits("1h")})
			c.PublishMany("a", 0, 100)
			c.AwaitLogs(100, "status==retrying")
			r.Play(harness.Statuses(200))
			c.PublishMany("a", 100, 100)
			c.AwaitLogs(100, "status==delivered")
		},
		"an endpoint that times out gets fewer slots until it answers": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Hang, object{"maxConcurrency": 16, "policy": object{"schedule": []string{}, "timeout": "500ms", "connectTimeout": "500ms"}})
			c.PublishMany("a", 0, 16)
			c.AwaitLogs(16, "status==exhausted")
			before := len(r.Requests())

			c.Change(hook, object{"policy": waits()})
			first, rest := make(chan struct{}), make(chan struct{})
			r.Play(gated(first, harness.Statuses(200)))
			c.PublishMany("a", 0, 40)
			r.Await(before + 4)
			requireNoMore(t, r, before+4, time.Now())
			r.Play(gated(rest, harness.Statuses(200)))
			close(first)
			r.Await(before + 4 + 16)
			close(rest)
			c.AwaitLogs(40, "status==delivered")
		},
	})
}

func TestHungEndpointsDoNotHoldUpAHealthyOne(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	hung := harness.NewReceiver(t, harness.Hang)
	for range 4 {
		s.AddWebhook(hung.URL, object{"eventTypes": []string{"stuck"}, "policy": object{"timeout": "10m"}})
	}
	receive(t, s.Client, harness.Statuses(200), object{"eventTypes": []string{"fine"}})
	s.PublishMany("stuck", 0, 1000)
	s.PublishMany("fine", 0, 100)
	s.AwaitLogs(100, "status==delivered")
	require.Len(t, hung.Await(4*64), 4*64)
	require.Equal(t, 4000, s.Count("status==pending"))
}

func TestOrder(t *testing.T) {
	t.Parallel()
	cases(t, harness.Start(t, harness.Raced()), map[string]func(*testing.T, *harness.Client){
		"holds through retries and exhaustion": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, func(w http.ResponseWriter, r harness.Request) {
				if r.Body == "0" || (r.Body == "7" && r.Nth == 1) {
					w.WriteHeader(http.StatusInternalServerError)
				}
			}, object{"ordered": true, "policy": waits("300ms", "300ms")})
			c.PublishMany("a", 0, 40)
			c.AwaitLogs(40, "inProgress==false")
			require.Equal(t, slices.Sorted(slices.Values(append(upTo(40), 0, 0, 7))), numbers(t, r.Requests()))
			require.Equal(t, 1, r.Peak())
		},
		"a manual success of the head lets the rest go": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, failFirst, object{"ordered": true, "policy": waits("1h")})
			c.PublishMany("a", 0, 5)
			head := c.AwaitLogs(1, "status==retrying")[0]
			requireNoMore(t, r, 1, time.Now())
			r.Play(harness.Statuses(200))
			c.Retry(head.ID)
			c.AwaitLogs(5, "status==delivered")
			require.Equal(t, []int{0, 0, 1, 2, 3, 4}, numbers(t, r.Requests()))
		},
		"turning it off lets the rest pass the head": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, failFirst, object{"ordered": true, "policy": waits("1h")})
			c.PublishMany("a", 0, 5)
			c.AwaitLogs(1, "status==retrying")
			c.Change(hook, object{"ordered": false})
			c.AwaitLogs(4, "status==delivered")
			requireNoMore(t, r, 5, time.Now())
		},
		"turning it on waits for older retries, until they are settled": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, failFirst, object{"policy": waits("1h")})
			older := c.AwaitLog(c.Publish("a", "0"), events.Retrying, 1)
			requireNoMore(t, r, 1, time.Now())
			c.Change(hook, object{"ordered": true})
			c.PublishMany("a", 1, 4)
			requireNoMore(t, r, 1, time.Now().Add(time.Second))
			r.Play(harness.Statuses(200))
			c.Retry(older.ID)
			c.AwaitLogs(5, "status==delivered")
			require.Equal(t, []int{0, 0, 1, 2, 3, 4}, numbers(t, r.Requests()))
		},
		"turning it on does not wait for a retry that was settled before": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": waits("1h")})
			older := c.AwaitLog(c.Publish("a", "0"), events.Retrying, 1)
			requireNoMore(t, r, 1, time.Now())
			r.Play(harness.Statuses(200))
			c.Retry(older.ID)
			c.AwaitLog(older.EventID, events.Delivered, 2)
			c.Change(hook, object{"ordered": true})
			c.AwaitLog(c.Publish("a", "1"), events.Delivered, 1)
		},
	})
}
