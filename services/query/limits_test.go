package query

import (
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

const defaultLimitsPath = "/api/Setting/SchemeLimits"

func TestASchemesLimitsChangeOneByOneAndFallBackOnTheDefault(t *testing.T) {
	c := start(t)
	change := func(body string) events.Scheme {
		return read[events.Scheme](c.patch("/api/Scheme/acme", body).is(http.StatusOK))
	}
	c.do(http.MethodPut, defaultLimitsPath, `{"value": {"webhooks": 20, "backlog": 100}}`).is(http.StatusOK)
	created := c.post("/api/Scheme", `{"id": "acme", "limits": {"eventsPerSecond": 0.5, "backlog": 7.0}, "retention": "2160h"}`).is(http.StatusCreated)
	scheme := read[events.Scheme](created)
	require.Equal(t, events.SchemeActive, scheme.Status)
	require.Equal(t, 90*24*time.Hour, scheme.Retention.Std())
	require.Equal(t, events.SchemeLimits{EventsPerSecond: new(0.5), Backlog: new(7)}, scheme.Limits)
	require.Equal(t, events.SchemeLimits{EventsPerSecond: new(0.5), Backlog: new(7), Webhooks: new(20)}, *scheme.LimitsInForce)
	require.Equal(t, scheme, change(created.body), "an answer can be sent back whole")

	scheme = change(`{"limits": {"backlog": null, "webhooks": 0}, "status": " Suspended "}`)
	require.Equal(t, events.SchemeLimits{EventsPerSecond: new(0.5), Backlog: new(100), Webhooks: new(0)}, *scheme.LimitsInForce)
	require.Equal(t, []events.Scheme{scheme}, read[[]events.Scheme](c.get("/api/Scheme?filters=status==suspended")))

	scheme = change(`{"limits": null, "status": null, "retention": null}`)
	require.Equal(t, events.SchemeActive, scheme.Status)
	require.Zero(t, scheme.Limits)
	require.Nil(t, scheme.Retention)

	c.do(http.MethodPut, defaultLimitsPath, `{"value": {"maxConcurrency": 3}}`).is(http.StatusOK)
	require.Equal(t, events.SchemeLimits{MaxConcurrency: new(3)}, read[limitsSetting](c.get(defaultLimitsPath)).Value)
	require.Len(t, c.facts(events.TypeSettingChanged), 2)
}

func TestABadLimitIsNamed(t *testing.T) {
	c := start(t)
	for body, want := range map[string]string{
		`{"limits": {"eventsPerSecond": -1}}`:       "limits.eventsPerSecond: -1",
		`{"limits": {"deliveriesPerSecond": 1e99}}`: "limits.deliveriesPerSecond",
		`{"limits": {"backlog": 1.5}}`:              "limits.backlog: 1.5",
		`{"limits": {"webhooks": 50001}}`:           "limits.webhooks: 50001",
		`{"limits": {"maxConcurrency": "8"}}`:       "limits.maxConcurrency: must be a whole number",
		`{"limits": {"rate": 1}}`:                   "limits.rate: is an unknown field",
		`{"limits": 1}`:                             "limits: must be an object",
		`{"status": "paused"}`:                      "use active or suspended",
		`{"retention": "0s"}`:                       "retention: ",
		`{"retention": "a week"}`:                   "retention: ",
		`{"defaultPolicy": "nowhere"}`:              "defaultPolicy.preset: ",
		`{"defaultPolicy": {"timeout": "9h"}}`:      "defaultPolicy.timeout: ",
	} {
		c.patch("/api/Scheme/default", body).refused(http.StatusBadRequest, want)
	}
	c.do(http.MethodPut, defaultLimitsPath, `{}`).refused(http.StatusBadRequest, "value: is required")
	c.do(http.MethodPut, defaultLimitsPath, `{"value": {"backlog": -1}}`).refused(http.StatusBadRequest, "value.backlog")
}

func TestASchemesTokensReadItAndCannotChangeIt(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	tenant := other.token(allScopes...).in("")
	c.patch("/api/Scheme/other", `{"uid": "Mine", "limits": {"webhooks": 1}}`).is(http.StatusOK)
	for _, name := range []string{"OTHER", "uid:Mine"} {
		require.Equal(t, new(1), read[events.Scheme](tenant.get("/api/Scheme/"+name).is(http.StatusOK)).Limits.Webhooks)
	}
	tenant.patch("/api/Scheme/other", `{"limits": null}`).refused(http.StatusForbidden)
	for _, path := range []string{"/api/Scheme", "/api/Scheme/default", "/api/Scheme/nowhere", "/api/Scheme/uid:none", "/api/Scheme/*", defaultLimitsPath} {
		tenant.get(path).refused(http.StatusForbidden)
	}
	other.token(events.ScopePublish).get("/api/Scheme/other").refused(http.StatusForbidden)
}

func TestASchemesDefaultPolicyIsTheBaseOfItsWebhooks(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	before, beforePath := other.webhook(`{"url": "https://a.example"}`)
	c.patch("/api/Scheme/other", `{"defaultPolicy": {"preset": "shopify", "timeout": "7s"}}`).is(http.StatusOK)

	hook, _ := other.webhook(`{"url": "https://a.example", "policy": {"schedule": ["1m"]}}`)
	require.Equal(t, "shopify", hook.Policy.Preset)
	require.Equal(t, 7*time.Second, hook.Policy.Timeout.Std())
	require.Equal(t, before.Policy, read[events.Webhook](other.get(beforePath)).Policy)
	require.Equal(t, "shopify", read[events.Webhook](other.patch(beforePath, `{"policy": null}`)).Policy.Preset)
	elsewhere, _ := c.webhook(`{"url": "https://a.example"}`)
	require.Equal(t, before.Policy, elsewhere.Policy)

	c.patch("/api/Scheme/other", `{"defaultPolicy": null}`).is(http.StatusOK)
	hook, _ = other.webhook(`{"url": "https://a.example"}`)
	require.Equal(t, before.Policy, hook.Policy)
}

const anEvent = `{"type": "a", "data": 1}`

func TestASuspendedSchemeRefusesEventsAndCanBeRead(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	_, path := other.webhook(`{"url": "https://a.example"}`)
	c.patch("/api/Scheme/other", `{"status": "suspended"}`).is(http.StatusOK)
	for route, body := range map[string]string{"/api/Event": anEvent, "/api/Event/Batch": "[" + anEvent + "]", path + "/Test": ""} {
		other.post(route, body).refused(http.StatusForbidden, `"other" is suspended`)
	}
	other.get(path).is(http.StatusOK)
	c.post("/api/Event", anEvent).is(http.StatusAccepted)
	c.patch("/api/Scheme/other", `{"status": "active"}`).is(http.StatusOK)
	other.post("/api/Event", anEvent).is(http.StatusAccepted)
}

func TestPastItsRateASchemeIsToldHowLongToWait(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	const once = `{"type": "a", "data": 1, "id": "once"}`
	c.post("/api/Event", once).is(http.StatusAccepted)
	c.do(http.MethodPut, defaultLimitsPath, `{"value": {"eventsPerSecond": 0.001}}`).is(http.StatusOK)
	c.post("/api/Event", once).is(http.StatusAccepted)
	c.post("/api/Event", `{"type": "a b", "data": 1}`).refused(http.StatusBadRequest)
	c.post("/api/Event", anEvent).is(http.StatusAccepted) // Neither of those has used its token.

	refused := c.post("/api/Event", anEvent).refused(http.StatusTooManyRequests, "0.001 events a second (limits.eventsPerSecond)")
	wait, err := strconv.Atoi(refused.header.Get("Retry-After"))
	require.NoError(t, err)
	require.InDelta(t, 950, wait, 50)
	other.post("/api/Event", anEvent).is(http.StatusAccepted)
	c.patch("/api/Scheme/default", `{"limits": {"eventsPerSecond": 0}}`).is(http.StatusOK)
	c.post("/api/Event", anEvent).is(http.StatusAccepted)
}

func TestWebhooksThatAreCreatedAtOnceDoNotPassTheLimit(t *testing.T) {
	c := start(t)
	c.patch("/api/Scheme/default", `{"limits": {"webhooks": 3}}`).is(http.StatusOK)
	var creating sync.WaitGroup
	for range 12 {
		creating.Go(func() { c.post("/api/Webhook", `{"url": "https://a.example"}`) })
	}
	creating.Wait()
	hooks := read[[]events.Webhook](c.get("/api/Webhook"))
	require.Len(t, hooks, 3)
	c.post("/api/Webhook/Subscribe", `{"url": "https://b.example", "topic": "a"}`).refused(http.StatusBadRequest, "3 webhooks (limits.webhooks)")
	c.delete("/api/Webhook/" + hooks[0].ID.String()).is(http.StatusNoContent)
	c.webhook(`{"url": "https://a.example"}`)
}

func TestAnOperatorsWebhookIsNoSchemes(t *testing.T) {
	c := start(t)
	operator, tenant := c.in("*"), c.token(allScopes...)
	hook, path := operator.webhook(`{"url": "https://ops.example"}`)
	require.Equal(t, []string{"hookline.*"}, hook.EventTypes)
	operator.patch(path, `{"eventTypes": ["order.*"]}`).refused(http.StatusBadRequest, "only hookline.* events")
	operator.post(path+"/Test", "").is(http.StatusAccepted)
	c.in(hook.SchemeID).get(path).is(http.StatusOK)
	require.Len(t, read[[]events.Webhook](operator.get("/api/Webhook")), 1)
	c.in(hook.SchemeID).post("/api/Event", anEvent).refused(http.StatusNotFound)

	require.Equal(t, "[]", tenant.get("/api/Webhook").body)
	tenant.get(path).refused(http.StatusNotFound)
	for _, scheme := range []string{"*", hook.SchemeID} {
		tenant.in(scheme).get(path).refused(http.StatusForbidden)
		tenant.in(scheme).post("/api/Webhook", `{"url": "https://a.example"}`).refused(http.StatusForbidden)
	}
	operator.delete(path).is(http.StatusNoContent)
	operator.get(path).refused(http.StatusNotFound, "not one of the operator's")
}
