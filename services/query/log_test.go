package query

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

// apply does the projector's work.
func (c client) apply(facts ...events.Fact) {
	store := c.service.cfg.Views
	position, err := store.Position(c.t.Context())
	require.NoError(c.t, err)
	entries := make([]views.Entry, len(facts))
	for i, fact := range facts {
		position++
		entries[i] = views.Entry{Sequence: position, Fact: fact}
	}
	require.NoError(c.t, store.Apply(c.t.Context(), entries))
}

// story returns the facts of a log with one failed attempt, which then ends as given unless that is "retrying".
func story(hook app.CreatedWebhook, payload string, ending events.DeliveryFinished) []events.Fact {
	requested := events.NewLog(hook.SchemeID, hook.Request(uuid.NewString(), "order.created", payload))
	facts := []events.Fact{requested, events.New(hook.SchemeID, requested.Subject, &events.DeliveryAttempted{
		WebhookID: hook.ID, AutomaticAttempts: 1, Action: policy.Retry, NextAttemptDate: events.Now().Add(time.Minute),
		Attempt: events.Attempt{
			ID: events.NewID(), Number: 1, Trigger: events.Automatic, URL: hook.URL,
			ReasonPhrase: "connection refused", FailureReason: new(policy.FailureConnection), CreatedDate: events.Now(),
		},
	})}
	if ending.Status == events.Retrying {
		return facts
	}
	ending.WebhookID = hook.ID
	return append(facts, events.New(hook.SchemeID, requested.Subject, &ending))
}

func (c client) log(hook app.CreatedWebhook, payload string, status events.Status) uuid.UUID {
	facts := story(hook, payload, events.DeliveryFinished{Status: status})
	c.apply(facts...)
	return facts[0].ID
}

var nextLink = regexp.MustCompile(`^<(/.+)>; rel="next"$`)

// walk follows Link headers to the last page.
func walk[T any](c client, path string, betweenPages func()) (rows []T) {
	for {
		a := c.get(path).is(http.StatusOK)
		if rows = append(rows, read[[]T](a)...); a.header.Get("Link") == "" {
			return rows
		}
		path = nextLink.FindStringSubmatch(a.header.Get("Link"))[1]
		betweenPages()
	}
}

func TestALogShowsItsPayloadExactly(t *testing.T) {
	c := start(t)
	require.Equal(t, "[]", c.get("/api/WebhookLog").body)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	const payload = `{"z":1, "id":9007199254740993,"s":"<b>&é😀\u0000"}`
	facts := story(hook, payload, events.DeliveryFinished{Status: events.Retrying})
	c.apply(facts...)
	want, _ := events.Fold(facts)

	a := c.get("/api/webhooklog/" + strings.ToUpper(want.ID.String())).is(http.StatusOK)
	require.Equal(t, want, read[events.Log](a))
	require.Contains(t, a.body, "<b>&é")
	c.otherScheme().get("/api/WebhookLog/"+want.ID.String()).refused(http.StatusNotFound, want.ID.String())
	c.get("/api/WebhookLog/seven").refused(http.StatusNotFound, `"seven" is not a UUID`)
}

func TestFollowingLinksGivesEachLogOnceWhileMoreArrive(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	var want []uuid.UUID
	for i := range 25 {
		want = append(want, c.log(hook, `"a+b & c=`+strconv.Itoa(i)+`"`, events.Failed))
		c.log(hook, `"other"`, events.Failed)
	}
	path := "/api/WebhookLog?PAGE=1&pagesize=4&Count=True&Filters=" + url.QueryEscape("data@=a+b & c=")
	require.Equal(t, "25", c.get(path).header.Get("X-Total-Count"))
	var got []uuid.UUID
	for _, log := range walk[events.Log](c, path, func() { c.log(hook, `"a+b & c=new"`, events.Failed) }) {
		got = append(got, log.ID)
	}
	require.ElementsMatch(t, want, got)
	require.Empty(t, c.get("/api/WebhookLog").header.Get("X-Total-Count"))
}

func TestLogsAreListedAcrossSchemesOnlyOnRequest(t *testing.T) {
	c := start(t)
	for _, tenant := range []client{c, c.otherScheme()} {
		hook, _ := tenant.webhook(`{"url": "https://shop.example/"}`)
		c.log(hook, "1", events.Failed)
	}
	require.Len(t, read[[]events.Log](c.get("/api/WebhookLog")), 1)
	require.Len(t, read[[]events.Log](c.in("*").token(events.ScopeRead).get("/api/WebhookLog")), 2)
}

func TestABadQueryNamesItsFault(t *testing.T) {
	c := start(t)
	for _, path := range []string{"/api/WebhookLog?", "/api/Webhook?", "/api/Scheme?", "/api/Token?"} {
		for query, want := range map[string]string{
			"page=0": `page: "0"`, "page=two": `"two"`, "page=99999999999999999999": "page:", "pageSize=1001": `pageSize: "1001"`,
			"pageSize=0": "pageSize:", "count=maybe": `"maybe"`, "filters=colour==red": "colour", "sorts=-colour": "colour",
			"filters=createdDate>03/04/2026": "03/04/2026", "filter=a": `"filter" is an unknown query key`, "page=1&Page=2": "twice",
		} {
			c.get(path+query).refused(http.StatusBadRequest, want)
		}
		c.get(path + "page=&filters=&_=1&&pageSize=1000").is(http.StatusOK)
	}
	c.get("/api/WebhookLog?cursor=junk").refused(http.StatusBadRequest, "cursor")
}

func TestTheLongestFilterFitsARequest(t *testing.T) {
	c := start(t)
	filter := "data@=" + strings.Repeat("é", (sieve.MaxLength-len("data@="))/2)
	c.get("/api/WebhookLog?filters=" + url.QueryEscape(filter)).is(http.StatusOK)
	c.get("/api/WebhookLog?filters="+url.QueryEscape(filter+"x")).refused(http.StatusBadRequest, "8192")
}
