package query

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

func (c client) usage(query string) []views.Usage {
	c.t.Helper()
	return read[[]views.Usage](c.get("/api/Usage?" + query).is(http.StatusOK))
}

func unmatchedAt(scheme string, at time.Time) events.Fact {
	fact := events.New(scheme, "e", &events.EventUnmatched{EventType: "t", Payload: "123"})
	fact.Time = at
	return fact
}

func TestUsageIsAskedForByPeriod(t *testing.T) {
	c := start(t)
	march := time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
	april := march.AddDate(0, 1, 0)
	for _, at := range []time.Time{march.Add(-time.Microsecond), march, march.Add(time.Hour), april.Add(-time.Microsecond), april, events.Now()} {
		c.apply(unmatchedAt(events.DefaultScheme, at))
	}
	c.apply(unmatchedAt("deleted", march))

	require.JSONEq(t, `[{"schemeId": "default", "start": "2020-03-01T00:00:00Z", "events": 2, "deliveries": 0, "attempts": 0, "failedAttempts": 0, "bytes": 6}]`,
		c.get("/api/Usage?since=2020-03-01&until=2020-03-01&step=1d").is(http.StatusOK).body)
	for query, rows := range map[string]int{
		"": 1, "step=1d": 1, "since=2020-03-01&until=2020-04-01": 3, "since=2020-03-01&until=2020-04-01&step=+1D": 2, "since=2020-03-01&step=24h": 4,
		"since=2020-03-01T02:30:00%2B01:00&until=2020-03-02": 1, "since=2999-01-01": 0, "since=2020-01-01&step=1d&filters=events>1": 1,
	} {
		require.Len(t, c.usage(query), rows, query)
	}
	for query, want := range map[string]string{
		"step=2h": "not 1h or 1d", "step=soon": "not 1h or 1d", "since=yesterday": "since:", "since=2020-03-02&until=2020-03-01": "before since",
		"cursor=x": "cursor", "cursor=x&sorts=bytes": "neither sorts nor page", "filters=price>1": "price",
	} {
		c.get("/api/Usage?"+query).refused(http.StatusBadRequest, want)
	}

	var walked []views.Usage
	for next := "/api/Usage?since=2020-01-01&pageSize=2"; next != ""; {
		page := c.in("*").get(next).is(http.StatusOK)
		walked, next = append(walked, read[[]views.Usage](page)...), nextLink.ReplaceAllString(page.header.Get("Link"), "$1")
	}
	require.Len(t, walked, 7)
	require.Equal(t, c.in("*").usage("since=2020-01-01"), walked)
}

func TestATenantReadsOnlyItsOwnUsageAndBacklog(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	mine, _ := c.webhook(`{"url": "https://mine.example/"}`)
	theirs, _ := other.webhook(`{"url": "https://theirs.example/"}`)
	c.apply(unmatchedAt("other", events.Now().AddDate(0, 0, -2))) // An earlier scheme had this id.
	c.log(mine, "1", events.Retrying)
	c.log(mine, "1", events.Retrying)
	c.log(theirs, "1", events.Exhausted)
	c.log(theirs, "1", events.Retrying)

	all := read[[]views.Backlog](c.in("*").get("/api/Backlog").is(http.StatusOK))
	require.Len(t, all, 2)
	require.Equal(t, views.Backlog{SchemeID: events.DefaultScheme, WebhookID: mine.ID, Waiting: 2, OldestDate: all[0].OldestDate}, all[0])

	tenant := other.token(events.ScopeRead)
	require.Equal(t, all[1:], read[[]views.Backlog](tenant.get("/api/Backlog").is(http.StatusOK)))
	require.Equal(t, []views.SchemeBacklog{{SchemeID: "other", Waiting: 1, OldestDate: all[1].OldestDate}},
		read[[]views.SchemeBacklog](tenant.get("/api/Backlog/Scheme").is(http.StatusOK)))
	const unmatched = "step=1d&filters=deliveries==0"
	require.Len(t, other.usage(unmatched), 1)
	require.Empty(t, tenant.usage(unmatched))
	require.Empty(t, tenant.usage("filters=schemeId==default"))
	require.NotEmpty(t, tenant.usage(""))
	for _, path := range []string{"/api/Usage", "/api/Backlog", "/api/Backlog/Scheme", "/api/Backlog/Event"} {
		tenant.in("*").get(path).is(http.StatusForbidden)
	}
}

func TestTheOperatorsPageOfSchemes(t *testing.T) {
	c := start(t, withConsole)
	c.post("/api/Scheme", `{"id": "null", "name": "Acme <b>", "uid": "auth0|5f7c"}`).is(http.StatusCreated)
	hook, _ := c.in("null").webhook(`{"url": "https://acme.example/"}`)
	for range 7 {
		c.log(hook, "1", events.Retrying)
	}
	c.apply(unmatchedAt("deleted", events.Now()))
	b := c.browser().signIn()
	page := func(query string) string { return b.get("/console/schemes?" + query).is(http.StatusOK).body }

	for _, query := range []string{"q=ACME", "q=" + url.QueryEscape("uid:auth0|5f7c"), "list=backlog"} {
		require.Contains(t, page(query), "Acme &lt;b&gt;", query)
		require.Contains(t, page(query), `/console/s/null/usage">7</a>`, query)
		require.NotContains(t, page(query), "Suspend default", query)
	}
	for _, list := range []string{"list=busiest", "list=failing"} {
		require.Contains(t, page(list)+page(list+"&day=yesterday"), "100%<small>of ", list) // Midnight may have passed.
	}
	require.NotContains(t, page("list=queued"), "Acme")
	_, err := c.service.cfg.Broker.State.PutString(t.Context(), broker.IngestCheckpoint, `{"cursors": {"null": {"waiting": 1200}, "default": {"waiting": 0}, "gone": {"waiting": 1}}}`)
	require.NoError(t, err)
	require.Contains(t, page("list=queued"), "1,200 queued")
	require.JSONEq(t, `[{"schemeId": "null", "waiting": 1200}]`, c.in("*").get("/api/Backlog/Event").body)
	require.JSONEq(t, `[]`, c.get("/api/Backlog/Event").body)
	require.NotContains(t, page("list=suspended"), "Acme")
	back := b.post("/console/s/null/status", "status=suspended&next=/console/schemes?list=suspended").is(http.StatusSeeOther).header.Get("Location")
	require.Contains(t, b.get(back).body, "Resume null")

	const limits = "/console/s/null/limits"
	for form, want := range map[string]string{"webhooks=1.5": "Webhooks: &#34;1.5&#34; is not a whole", "backlog=lots": `value="lots"`, "retention=0s": "above zero"} {
		require.Contains(t, b.post(limits, form).is(http.StatusBadRequest).body, want)
	}
	b.post(limits, "eventsPerSecond=+2.5&backlog=None&webhooks=&retention=90D").is(http.StatusSeeOther)
	scheme := read[events.Scheme](c.get("/api/Scheme/null"))
	require.Equal(t, events.SchemeLimits{EventsPerSecond: new(2.5), Backlog: new(0)}, scheme.Limits)
	require.Equal(t, "90d", scheme.Retention.String())
	require.Contains(t, page(""), ">2.5 events/s</a>")
	require.Contains(t, b.get(limits).is(http.StatusOK).body, `value="90d"`)

	token := read[createdToken](c.in("null").post("/api/Token", `{"name": "portal", "scopes": ["read", "manage"]}`).is(http.StatusCreated))
	tenant := c.browser().signInWith(token.Text)
	usage := tenant.get("/console/s/null/usage").is(http.StatusOK).body
	for _, want := range []string{"This scheme is suspended", "acme.example", "<dd>2.5</dd>", "<dd>90d</dd>"} {
		require.Contains(t, usage, want)
	}
	require.NotContains(t, usage, "Resume")
	tenant.post("/console/s/null/status", "status=active").is(http.StatusForbidden)
	tenant.post(limits, "").is(http.StatusForbidden)

	require.NoError(t, c.service.cfg.Views.Close())
	require.Contains(t, page(""), "the database is unavailable")
	require.Contains(t, page(""), "Resume null")
}
