package e2e_test

import (
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func recoverAll(c *harness.Client, hook harness.Webhook, includeRetrying bool) int {
	var answer struct{ Count int }
	c.Must(http.StatusAccepted, "POST", hook.Path()+"/Recover", object{"since": time.Now().Add(-time.Hour), "includeRetrying": includeRetrying}, &answer)
	return answer.Count
}

func TestManualRetries(t *testing.T) {
	t.Parallel()
	cases(t, harness.Start(t), map[string]func(*testing.T, *harness.Client){
		"each call sends": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500), object{"policy": waits()})
			id := c.Publish("a", "1")
			log := c.AwaitLog(id, events.Exhausted, 1)
			c.Retry(log.ID)
			c.Retry(log.ID)
			c.AwaitLog(id, events.Exhausted, 3)
			for i, want := range []string{"1", "2", "3"} {
				require.Equal(t, want, r.Requests()[i].Header.Get("Hookline-Attempt"))
			}
		},
		"a success stops the waiting retry": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500, 200), object{"policy": waits("1h")})
			id := c.Publish("a", "1")
			waiting := c.AwaitLog(id, events.Retrying, 1)
			c.Retry(waiting.ID)
			log := c.AwaitLog(id, events.Delivered, 2)
			require.Equal(t, events.Manual, log.WebhookAttempts[1].Trigger)
			require.Nil(t, log.NextAttemptDate)
			require.Len(t, r.Requests(), 2)
		},
		"a failure leaves the schedule alone": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500), object{"policy": waits("1h")})
			id := c.Publish("a", "1")
			waiting := c.AwaitLog(id, events.Retrying, 1)
			c.Retry(waiting.ID)
			require.Equal(t, waiting.NextAttemptDate, c.AwaitLog(id, events.Retrying, 2).NextAttemptDate)
			require.Len(t, r.Requests(), 2)
		},
		"it takes a number, and no attempt from the schedule": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": waits("100ms", "100ms"), "status": "paused"})
			id := c.Publish("a", "1")
			c.Retry(c.AwaitLog(id, events.Pending, 0).ID)
			c.Change(hook, object{"status": "active"})
			require.Len(t, c.AwaitLog(id, events.Exhausted, 4).WebhookAttempts, 4)
			require.Equal(t, "4", r.Requests()[3].Header.Get("Hookline-Attempt"))
		},
		"one missing log refuses all": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(200), nil)
			log, missing := c.AwaitLog(c.Publish("a", "1"), events.Delivered, 1), uuid.New()
			require.Contains(t, string(c.Must(404, "POST", "/api/WebhookLog/RetryWebhook", []uuid.UUID{log.ID, missing}, nil).Body), missing.String())
			requireNoMore(t, r, 1, time.Now())
		},
		"Recover keeps to the webhook's limits": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, func(w http.ResponseWriter, r harness.Request) {
				time.Sleep(10 * time.Millisecond)
				harness.Statuses(500, 200)(w, r)
			}, object{"policy": waits("1h"), "maxConcurrency": 2})
			c.PublishMany("a", 0, 100)
			c.AwaitLogs(100, "status==retrying")
			require.Zero(t, recoverAll(c, hook, false))
			require.Equal(t, 100, recoverAll(c, hook, true))
			c.AwaitLogs(100, "status==delivered")
			require.Len(t, r.Requests(), 200)
			require.LessOrEqual(t, r.Peak(), 2)
		},
	})
}

func TestChangesToAWebhook(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cases(t, s, map[string]func(*testing.T, *harness.Client){
		"paused deliveries wait and use no attempts": func(t *testing.T, c *harness.Client) {
			open := make(chan struct{})
			r, hook := receive(t, c, gated(open, harness.Statuses(500)), object{"policy": waits("100ms")})
			first := c.Publish("a", "1")
			r.Await(1)
			c.Change(hook, object{"status": "paused"})
			close(open)
			c.AwaitLog(first, events.Retrying, 1)
			second := c.Publish("a", "2")
			c.AwaitLog(second, events.Pending, 0)
			requireNoMore(t, r, 1, time.Now().Add(time.Second))
			r.Play(harness.Statuses(200))
			c.Change(hook, object{"status": "active"})
			require.Equal(t, []int{500, 200}, codes(c.AwaitLog(first, events.Delivered, 2)))
			require.Equal(t, []int{200}, codes(c.AwaitLog(second, events.Delivered, 1)))
		},
		"disabled deliveries are skipped and can be recovered": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": waits("1h")})
			waiting := c.AwaitLog(c.Publish("a", "1"), events.Retrying, 1)
			c.Change(hook, object{"status": "disabled"})
			c.Publish("a", "2")
			c.AwaitLogs(2, "status==skipped")
			c.Must(409, "POST", "/api/WebhookLog/RetryWebhook", []uuid.UUID{waiting.ID}, nil)
			require.Len(t, r.Requests(), 1)
			r.Play(harness.Statuses(200))
			c.Change(hook, object{"status": "active"})
			require.Equal(t, 2, recoverAll(c, hook, false))
			c.AwaitLogs(2, "status==delivered")
		},
		"deleting cancels a waiting retry, though the id is used again": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": waits("1h")})
			id := c.Publish("a", "1")
			c.AwaitLog(id, events.Retrying, 1)
			c.Must(204, "DELETE", hook.Path(), nil, nil)
			c.AddWebhook(r.URL, object{"id": hook.ID})
			require.Equal(t, r.URL, c.AwaitLog(id, events.Cancelled, 1).Webhook.URL)
			requireNoMore(t, r, 1, time.Now())
		},
		"a retry takes the new URL and keeps the old policy": func(t *testing.T, c *harness.Client) {
			open := make(chan struct{})
			old, hook := receive(t, c, gated(open, harness.Statuses(500)), object{"policy": waits("100ms", "100ms")})
			moved := harness.NewReceiver(t, harness.Statuses(503))
			running := c.Publish("a", "1")
			old.Await(1)
			c.Change(hook, object{"url": moved.URL, "policy": waits()})
			close(open)
			log := c.AwaitLog(running, events.Exhausted, 1)
			require.Equal(t, []int{500, 503, 503}, codes(log))
			require.Equal(t, []string{old.URL, moved.URL}, []string{log.WebhookAttempts[0].URL, log.WebhookAttempts[1].URL})
			require.Equal(t, []int{503}, codes(c.AwaitLog(c.Publish("a", "2"), events.Exhausted, 1)))
		},
		"deleting a scheme stops its deliveries": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": waits("1h")})
			c.AwaitLog(c.Publish("a", "1"), events.Retrying, 1)
			c.Must(204, "DELETE", "/api/Scheme/"+c.Scheme, nil, nil)
			c.Must(404, "GET", "/api/WebhookLog", nil, nil)
			harness.Until(t, "its logs to go", func() bool { return c.In("*").Count("webhookId=="+hook.ID.String()) == 0 })
			requireNoMore(t, r, 1, time.Now())
		},
		"a filter picks events": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), object{"filter": `type == "a" && data.total > 100`})
			c.Must(400, "PATCH", hook.Path(), object{"filter": "data.total >"}, nil)
			c.Publish("a", `{"total":100}`)
			c.Publish("a", `"no total"`)
			c.Publish("b", `{"total":101}`)
			c.AwaitLog(c.Publish("a", `{"total":100.5}`), events.Delivered, 1)
			require.Equal(t, 1, c.Count(""))
			require.Len(t, r.Requests(), 1)
		},
		"a test event goes to one webhook": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), object{"eventTypes": []string{"order.*"}})
			receive(t, c, harness.Statuses(200), object{"eventTypes": []string{"*", events.EventTest}})
			var answer struct{ EventID string }
			c.Must(202, "POST", hook.Path()+"/Test", nil, &answer)
			c.AwaitLog(answer.EventID, events.Delivered, 1)
			require.Equal(t, events.EventTest, r.Requests()[0].Header.Get("Hookline-Event-Type"))
		},
	})
}

func TestPublishingAndPaging(t *testing.T) {
	t.Parallel()
	cases(t, harness.Start(t), map[string]func(*testing.T, *harness.Client){
		"one id is one event a scheme": func(t *testing.T, c *harness.Client) {
			for _, c := range []*harness.Client{c, c.NewScheme(t)} {
				r, _ := receive(t, c, harness.Statuses(200), nil)
				var fresh atomic.Int32
				var all sync.WaitGroup
				for range 20 {
					all.Go(func() {
						answer, err := c.Try("POST", "/api/Event", `{"type":"a","data":1,"id":"same"}`)
						if err != nil || answer.Status != http.StatusAccepted {
							t.Errorf("publish: %d %v", answer.Status, err)
						} else if regexp.MustCompile(`"duplicate": ?false`).Match(answer.Body) {
							fresh.Add(1)
						}
					})
				}
				all.Wait()
				require.EqualValues(t, 1, fresh.Load())
				c.AwaitLog("same", events.Delivered, 1)
				requireNoMore(t, r, 1, time.Now())
			}
		},
		"pages give each log once while more arrive": func(t *testing.T, c *harness.Client) {
			r := harness.NewReceiver(t, harness.Statuses(200))
			for range 25 {
				c.AddWebhook(r.URL, nil)
			}
			c.Publish("a", "1")
			var want, got []uuid.UUID
			for _, log := range c.AwaitLogs(25, "") {
				want = append(want, log.ID)
			}
			for next := []string{"", "/api/WebhookLog?pageSize=4"}; next != nil; {
				var page []events.Log
				link := c.Must(200, "GET", next[1], nil, &page).Header.Get("Link")
				next = regexp.MustCompile(`(/api/[^>]+)>; rel="next"`).FindStringSubmatch(link)
				for _, log := range page {
					got = append(got, log.ID)
				}
				c.AwaitLogs(25, "eventId=="+c.Publish("a", "2"))
			}
			require.ElementsMatch(t, want, got)
		},
	})
}
