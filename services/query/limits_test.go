package query

import (
	"net/http"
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
