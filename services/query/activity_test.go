package query

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/views"
)

func TestActivityCountsOneSchemesAttempts(t *testing.T) {
	c := start(t)
	quiet, _ := c.webhook(`{"url": "https://quiet.example/"}`)
	busy, _ := c.webhook(`{"url": "https://busy.example/"}`)
	foreign, _ := c.otherScheme().webhook(`{"url": "https://other.example/"}`)
	for _, hook := range []app.CreatedWebhook{quiet, busy, busy, foreign} {
		c.apply(story(hook, "1", events.DeliveryFinished{Status: events.Exhausted})...)
	}

	for scheme, want := range map[string]int64{events.DefaultScheme: 3, "*": 4} {
		buckets := read[[]views.Bucket](c.in(scheme).get("/api/Activity?step=30m").is(http.StatusOK))
		require.InDelta(t, 49, len(buckets), 1)
		for _, bucket := range buckets {
			want -= bucket.Failed
		}
		require.Zero(t, want, scheme)
	}
	each := read[[]app.WebhookActivity](c.get("/api/Activity/Webhook").is(http.StatusOK))
	require.Len(t, each, 2)
	require.Equal(t, busy.ID, each[0].WebhookID)
	require.EqualValues(t, 2, each[0].Failed)
	require.Equal(t, "[]", c.get("/api/Activity?since=2999-01-01").is(http.StatusOK).body)

	for query, want := range map[string]string{
		"step=90s": "whole number of minutes", "step=0": "whole number of minutes", "step=soon": "step:",
		"since=yesterday": "since:", "since=2001-01-01": "over 5000 steps", "since=0001-01-01&step=3000d": "before 1970",
	} {
		c.get("/api/Activity?"+query).refused(http.StatusBadRequest, want)
	}
}

func TestUndeliveredEventsAreSearchedAndPaged(t *testing.T) {
	c := start(t)
	older := events.New(events.DefaultScheme, "older", &events.EventUnmatched{EventType: "a", Reason: "nobody asks", Payload: `"Gold"`})
	older.Time = older.Time.Add(-time.Minute)
	c.apply(older, events.New(events.DefaultScheme, "newer", &events.EventRejected{Reason: "not JSON"}))
	ids := func(c client, query string) (all []string) {
		for _, event := range read[[]views.Event](c.get("/api/UndeliveredEvent?" + query).is(http.StatusOK)) {
			all = append(all, event.ID)
		}
		return all
	}
	require.Equal(t, []string{"newer", "older"}, ids(c, ""))
	require.Equal(t, []string{"newer"}, ids(c, "pageSize=1"))
	require.Equal(t, []string{"older"}, ids(c, "search=gold"))
	require.Equal(t, []string{"older"}, ids(c, "before="+url.QueryEscape(older.Time.Add(time.Second).Format(time.RFC3339))))
	require.Empty(t, ids(c, "search=%00%ff"))
	require.Empty(t, ids(c.otherScheme(), ""))
	c.get("/api/UndeliveredEvent?before=then").refused(http.StatusBadRequest, "before:")
}
