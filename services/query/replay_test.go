package query

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views"
)

// keepProjecting stands in for the projector, which a replay and an erasure wait for.
func (c client) keepProjecting() {
	brokertest.Run(c.t, func(ctx context.Context) error {
		return c.service.cfg.Broker.Log.Follow(ctx, broker.Range{}, broker.Each(func(m broker.Message) error {
			fact, err := events.Decode(m.Data)
			if err != nil {
				return err
			}
			return c.service.cfg.Views.Apply(ctx, []views.Entry{{Sequence: m.Sequence, Fact: fact}})
		}))
	})
}

func unmatched(id, eventType, payload string, age time.Duration, channels ...string) events.Fact {
	fact := events.New(events.DefaultScheme, id, &events.EventUnmatched{EventType: eventType, Reason: "nobody", Payload: payload, Matching: events.NewMatching(channels, nil)})
	fact.Time = fact.Time.Add(-age)
	return fact
}

func TestReplaySendsWhatAWebhookMatchesNowAndHasNoLogOf(t *testing.T) {
	c := start(t)
	c.keepProjecting()
	hook, path := c.webhook(`{"url": "https://shop.example/", "eventTypes": ["order.*"], "filter": "data > 0", "channels": ["eu"]}`)
	neighbour, _ := c.webhook(`{"url": "https://shop.example/"}`)
	logged := func(id string, to *events.Webhook, actor string) events.Fact {
		fact := events.NewLog(events.DefaultScheme, to.Request(id, "order.paid", "1"))
		fact.Actor, fact.Data.(*events.DeliveryRequested).Matching = actor, events.NewMatching([]string{"eu"}, nil)
		return fact
	}
	foreign := unmatched("another scheme's", "order.paid", "1", 0, "eu")
	foreign.Scheme = c.otherScheme().header.Get(headerScheme)
	require.NoError(t, c.service.cfg.Broker.Record(t.Context(),
		unmatched("past the retention", "order.paid", "1", 31*24*time.Hour, "eu"),
		unmatched("old", "order.paid", "1", 48*time.Hour, "eu"),
		unmatched("missed", "order.paid", " 1.50", time.Minute, "us", "eu"),
		logged("the neighbour's", &neighbour.Webhook, ""),
		logged("its own", &hook.Webhook, ""), logged("a test", &neighbour.Webhook, "admin"), foreign,
		unmatched("another type", "refund", "1", 0, "eu"), unmatched("another channel", "order.paid", "1", 0, "us"),
		unmatched("filtered", "order.paid", "0", 0, "eu"), unmatched("an error", "order.paid", "{}", 0, "eu"),
	))
	replayed := func() (ids []string) {
		for _, fact := range c.facts(events.TypeDeliveryRequested) {
			if request := fact.Data.(*events.DeliveryRequested); request.Replay != nil {
				require.Equal(t, []any{hook.ID, "admin"}, []any{request.Webhook.ID, fact.Actor})
				ids = append(ids, request.EventID)
			}
		}
		return ids
	}
	ago := func(d time.Duration) string { return encode(t, time.Now().Add(-d)) }

	counts := make([]int, 3)
	var racers sync.WaitGroup
	for i := range counts {
		racers.Go(func() {
			counts[i] = read[replayCount](c.post(path+"/Replay", `{"since": `+ago(time.Hour)+`}`).is(http.StatusAccepted)).Count
		})
	}
	racers.Wait()
	require.ElementsMatch(t, []int{2, 0, 0}, counts)
	require.Equal(t, []string{"missed", "the neighbour's"}, replayed())
	missed := c.event("missed")
	require.Equal(t, []string{"us", "eu"}, missed.Channels)
	require.Equal(t, " 1.50", read[events.Log](c.get("/api/WebhookLog/"+missed.LogIDs[0].String())).Data)

	require.Zero(t, read[replayCount](c.post(path+"/Replay", `{"since": "2000-01-01", "until": `+ago(72*time.Hour)+`}`)).Count)
	c.post(path+"/Replay", `{"since": "2000-01-01"}`).is(http.StatusAccepted)
	require.Equal(t, []string{"missed", "the neighbour's", "old"}, replayed())

	c.patch("/api/Scheme/default", `{"retention": "90d"}`).is(http.StatusOK)
	c.post(path+"/Replay", `{"since": "2000-01-01"}`).is(http.StatusAccepted)
	require.Equal(t, []string{"past the retention"}, replayed()[3:])

	_, operators := c.in("*").webhook(`{"url": "https://shop.example/"}`)
	c.in("*").post(operators+"/Replay", `{"since": "2000-01-01"}`).refused(http.StatusBadRequest, "Recover")
	c.post(path+"/Replay", `{}`).refused(http.StatusBadRequest, "since: is required")
	c.post(path+"/Replay", `{"since": "2026-03-02", "until": "2026-03-01"}`).refused(http.StatusBadRequest, "is before since")
	c.patch(path, `{"status": "disabled"}`).is(http.StatusOK)
	c.post(path+"/Replay", `{"since": "2000-01-01"}`).refused(http.StatusConflict, "disabled")
}

func TestAReplaySaysThatItLeftOutQueuedEvents(t *testing.T) {
	c := start(t)
	c.keepProjecting()
	_, path := c.webhook(`{"url": "https://shop.example/"}`)
	require.JSONEq(t, `{"count": 0}`, c.post(path+"/Replay", `{"since": "2000-01-01"}`).body)
	c.post("/api/Event", `{"type": "a", "data": 1, "id": "queued"}`).is(http.StatusAccepted)
	done := read[replayCount](c.post(path+"/Replay", `{"since": "2000-01-01"}`))
	require.WithinDuration(t, c.event("queued").CreatedDate, done.Through, time.Millisecond)
}

func TestTheConsoleExplainsAnEventAndReplaysIt(t *testing.T) {
	c := start(t, withConsole)
	hook, _ := c.webhook(`{"url": "https://shop.example/mended"}`)
	const id, base = "../a?<b>", "/console/s/default"
	fact := unmatched(id, "order.paid", `"<i>"`, 0)
	fact.Data.(*events.EventUnmatched).Matching = events.NewMatching(nil, []events.NotMatched{{WebhookID: hook.ID, Reason: "no such key: <u>"}, {Reason: "no"}})
	require.NoError(t, c.service.cfg.Broker.Record(t.Context(), fact))
	b := c.browser().signIn()
	sees := func(page string, texts ...string) {
		t.Helper()
		body := b.get(base + page).is(http.StatusOK).body
		for _, text := range texts {
			require.Contains(t, body, text, page)
		}
	}
	eventPage := "/event?id=" + url.QueryEscape(id)
	sees("/logs?q="+url.QueryEscape(id), "an event that is queued", eventPage)
	sees(eventPage, "accepted and stored")

	c.project()
	sees("/published", eventPage, "&lt;i&gt;")
	sees("/published?q=nothing", "No event matches")
	sees(eventPage, "shop.example/mended", "no such key: &lt;u&gt;", "deleted")

	c.keepProjecting()
	form := "/webhooks/" + hook.ID.String() + "/replay"
	sees(form, "Send what it missed")
	require.Contains(t, b.post(base+form, "since=yesterday").is(http.StatusBadRequest).body, "From: &#34;yesterday")
	b.post(base+form, "since=2000-01-01T00:00").is(http.StatusSeeOther)
	require.Contains(t, b.post(base+form, "since=2000-01-01T00:00").is(http.StatusOK).body, "nothing was sent")
	sees(eventPage, "Deliveries", "pending")
}
