package query

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/services/query/svix"
)

// svixRightFor restates the rule of docs/guides/svix.md, as [rightFor] does for the other routes.
func svixRightFor(method, path string) string {
	switch path = strings.TrimPrefix(path, svix.Prefix); {
	case strings.HasPrefix(path, "/health"):
		return "public"
	case path == "/auth/logout":
		return "link"
	case strings.HasPrefix(path, "/event-type") && method == http.MethodGet:
		return "any token"
	case strings.HasPrefix(path, "/event-type"), path == "/app", path == "/app/:app":
		return "provision"
	case method == http.MethodPost && strings.HasSuffix(path, "/msg"):
		return "publish"
	case method == http.MethodGet && !strings.HasSuffix(path, "/secret"):
		return "read"
	default:
		return "manage"
	}
}

// svixError requires an error of Svix's shape, whose detail holds each of the parts.
func (a answer) svixError(status int, code string, parts ...string) {
	a.t.Helper()
	got := read[struct{ Code, Detail string }](a.is(status))
	require.Equal(a.t, code, got.Code)
	for _, part := range parts {
		require.Contains(a.t, got.Detail, part)
	}
}

func (a answer) svixInvalid(loc ...string) {
	a.t.Helper()
	got := read[struct{ Detail []struct{ Loc []string } }](a.is(http.StatusUnprocessableEntity))
	require.Len(a.t, got.Detail, 1)
	require.Equal(a.t, loc, got.Detail[0].Loc, a.body)
}

type svixThing struct {
	ID                      string
	FilterTypes, EventTypes []string
}

func TestTheGuideListsEveryOperationOfSvix(t *testing.T) {
	guide, err := os.ReadFile("../../docs/guides/svix.md")
	require.NoError(t, err)
	var listed, served []string
	for _, row := range regexp.MustCompile("(?m)^\\| ([A-Z, ]+) \\| `(/[^`]*)` \\|").FindAllStringSubmatch(string(guide), -1) {
		for method := range strings.SplitSeq(row[1], ", ") {
			listed = append(listed, method+" "+svix.Prefix+pathParameter.ReplaceAllString(row[2], ":$1"))
		}
	}
	for _, r := range start(t).service.server.app.GetRoutes() {
		if svix.Serves(r.Path) {
			served = append(served, r.Method+" "+r.Path)
		}
	}
	require.NotEmpty(t, served)
	require.ElementsMatch(t, served, listed)
}

func TestSvixBodiesMayHoldUnknownFieldsAndEitherNameOfTheTypes(t *testing.T) {
	c := start(t)
	const endpoints = "/api/v1/app/default/endpoint"
	for _, name := range []string{"filterTypes", "eventTypes"} {
		made := read[svixThing](c.post(endpoints, `{"url": "https://a.example/", "later": {"x": 1}, "`+name+`": ["a.b"]}`).is(http.StatusCreated))
		require.Equal(t, svixThing{made.ID, []string{"a.b"}, []string{"a.b"}}, made)
		require.Equal(t, svixThing{ID: made.ID}, read[svixThing](c.patch(endpoints+"/"+made.ID, `{"`+name+`": null}`).is(http.StatusOK)))
	}
	c.post(endpoints, `{"url": "https://a.example/", "filterTypes": ["a"], "eventTypes": ["b"]}`).svixInvalid("body", "filterTypes")
	c.post(endpoints, `{"url": "https://a.example/", "disabled": "yes"}`).svixInvalid("body", "disabled")
	c.post(endpoints, `{"url": `).svixInvalid("body")
	leak := c.post(endpoints, `{"url": "https://a.example/", "secret": "CANARY!"}`)
	leak.svixInvalid("body", "secret")
	require.NotContains(t, leak.body, "CANARY")

	c.post("/api/v1/app", `{"name": "A", "uid": "a", "later": 1}`).is(http.StatusCreated)
	c.post("/api/v1/app/?get_if_exists=true", `{"name": "A", "uid": "a"}`).is(http.StatusOK)
	c.post("/api/v1/app/a/msg/", `{"eventType": "a", "payload": {}, "later": 1, "payloadRetentionPeriod": 90}`).is(http.StatusAccepted)
	c.post("/api/v1/app/a/msg", `{"eventType": "a", "payload": {}, "payloadRetentionPeriod": 5}`).svixInvalid("body", "payloadRetentionPeriod")
	c.get("/api/v1/app/a/msg?before=soon").svixInvalid("query", "before")
	c.get("/api/v1/app/a/msg?tag=x").svixInvalid("query", "tag")
	c.get("/api/v1/app/a/nothing").svixError(http.StatusNotFound, "not_found", "no operation")
	c.get("/api/v1/app/a/polling-endpoint/p/consumer/c").svixError(http.StatusNotImplemented, "not_implemented", "polling-endpoint")
}

func TestImportedIDsNameTheirOwnersUnderSvixsPaths(t *testing.T) {
	c := start(t)
	c.post("/api/Scheme", `{"id": "lower", "importedId": "app_a"}`).is(http.StatusCreated)
	c.post("/api/Scheme", `{"id": "upper", "importedId": "app_A"}`).is(http.StatusCreated)
	c.post("/api/Scheme", `{"id": "third", "importedId": "app_A"}`).refused(http.StatusConflict, "importedId", "upper")
	c.post("/api/v1/app", `{"name": "Impostor", "uid": "app_A"}`).svixError(http.StatusConflict, "conflict", "app_A")
	hook, _ := c.in("upper").webhook(`{"url": "https://a.example/", "importedId": "ep_B"}`)
	c.in("upper").post("/api/Webhook", `{"url": "https://a.example/", "importedId": "ep_B"}`).refused(http.StatusConflict, "importedId")

	for _, path := range []string{"app_A/endpoint/ep_B", "upper/endpoint/" + hook.ID.String()} {
		require.Equal(t, "ep_B", read[svixThing](c.get("/api/v1/app/"+path).is(http.StatusOK)).ID)
	}
	for _, path := range []string{"app_a/endpoint/ep_B", "app_A/endpoint/ep_b", "app_A/endpoint/%00ep_B", "APP_A"} {
		c.get("/api/v1/app/"+path).svixError(http.StatusNotFound, "not_found")
	}
	require.Equal(t, "app_A", read[svixThing](c.in("upper").token(events.ScopeRead).get("/api/v1/app/app_A").is(http.StatusOK)).ID)
	require.Equal(t, "upper", read[[]events.Scheme](c.get("/api/Scheme?filters=importedId==app_A"))[0].ID)

	c.delete("/api/v1/app/app_A").is(http.StatusNoContent)
	c.post("/api/Scheme", `{"id": "third", "importedId": "app_A"}`).is(http.StatusCreated)
}

func TestASchemesLimitsHoldUnderSvixsPaths(t *testing.T) {
	c := start(t)
	c.post("/api/Scheme", `{"id": "small", "limits": {"eventsPerSecond": 0.001, "webhooks": 1}}`).is(http.StatusCreated)
	const message = `{"eventType": "a", "payload": {}}`
	c.post("/api/v1/app/small/msg", message).is(http.StatusAccepted)
	throttled := c.post("/api/v1/app/small/msg", message)
	throttled.svixError(http.StatusTooManyRequests, "too_many_requests")
	require.NotEmpty(t, throttled.header.Get("Retry-After"))

	c.post("/api/v1/app/small/endpoint", `{"url": "https://a.example/"}`).is(http.StatusCreated)
	c.post("/api/v1/app/small/endpoint", `{"url": "https://a.example/"}`).is(http.StatusUnprocessableEntity)
	c.post("/api/v1/app/default/msg", `{"eventType": "a", "payload": "`+strings.Repeat("x", maxPayload)+`"}`).
		svixError(http.StatusRequestEntityTooLarge, "payload_too_large")
	c.patch("/api/Scheme/small", `{"status": "suspended"}`).is(http.StatusOK)
	c.post("/api/v1/app/small/msg", message).svixError(http.StatusForbidden, "insufficient_access", "suspended")

	// A message may bring its application along, but only with the right to make one.
	c.in("*").token(allScopes...).post("/api/v1/app/new/msg", `{"eventType": "a", "payload": {}, "application": {"name": "New"}}`).
		svixError(http.StatusForbidden, "insufficient_access", "provision")
}

func TestSvixActionsHappenOnceForEachKey(t *testing.T) {
	c := start(t)
	keyed := c.with("Idempotency-Key", "k")
	twice := func(path, body string, status int) answer {
		first := keyed.post(path, body).is(status)
		require.Equal(t, first.body, keyed.post(path, body).is(status).body, path)
		return first
	}
	const since = `{"since": "2020-01-01T00:00:00Z"}`
	for i, signature := range []string{"svix", "ed25519"} { // The key is free for another endpoint.
		hook, _ := c.webhook(`{"url": "https://a.example/", "signature": "` + signature + `"}`)
		path := "/api/v1/app/default/endpoint/" + hook.ID.String()
		keyed.post(path+"/secret/rotate", `{"gracePeriodSeconds": 4000000000}`).svixInvalid("body", "gracePeriodSeconds")
		twice(path+"/secret/rotate", `{}`, http.StatusNoContent)
		keyed.post(path+"/secret/rotate", `{"gracePeriodSeconds": 0}`).svixError(http.StatusConflict, "conflict", "another body")
		require.Len(t, c.facts(events.TypeWebhookUpdated), i+1)

		twice(path+"/recover", since, http.StatusAccepted)
		require.Contains(t, twice(path+"/send-example", `{"eventType": "svix.ping"}`, http.StatusOK).body, `"payload":{"success":true}`)
		require.Len(t, c.facts(events.TypeDeliveryRequested), i+1)
	}

	// The first of these makes its application, and the second finds it.
	const access, expire = "/api/v1/auth/app-portal-access/new", "/api/v1/auth/app/new/expire-all"
	type link struct{ Token string }
	first := read[link](twice(access, `{"application": {"name": "New"}}`, http.StatusOK))
	require.Len(t, c.facts(events.TypeTokenCreated), 1)
	require.NotEqual(t, first, read[link](keyed.post("/api/v1/auth/app-portal-access/default", "").is(http.StatusOK)))
	keyed.post(expire, `{}`).is(http.StatusNoContent)
	later := read[link](c.post(access, `{}`).is(http.StatusOK))
	keyed.post(expire, `{}`).is(http.StatusNoContent)
	c.as(first.Token).get("/api/v1/app/new").is(http.StatusUnauthorized)
	c.as(later.Token).get("/api/v1/app/new").is(http.StatusOK)

	// Only a POST has a key.
	for _, uid := range []string{"a", "b"} {
		require.Contains(t, keyed.do(http.MethodPut, "/api/v1/app/"+uid, `{"name": "Same"}`).is(http.StatusCreated).body, `"uid":"`+uid+`"`)
	}
}

func TestANameThatTwoSchemesHaveGetsNoMessages(t *testing.T) {
	c := start(t)
	const message = `{"eventType": "a", "payload": {}}`
	c.post("/api/Scheme", `{"id": "first", "uid": "acme", "importedId": "app_1"}`).is(http.StatusCreated)
	c.post("/api/Scheme", `{"id": "acme", "uid": "app_1"}`).is(http.StatusCreated)
	for _, name := range []string{"acme", "app_1"} {
		c.post("/api/v1/app/"+name+"/msg", message).svixError(http.StatusConflict, "conflict", "first", "acme")
		c.delete("/api/v1/app/"+name).svixError(http.StatusConflict, "conflict")
		// A tenant reaches its own, and learns of no other.
		require.Equal(t, "app_1", read[svixThing](c.in("first").token(events.ScopeRead).get("/api/v1/app/"+name).is(http.StatusOK)).ID)
		require.Equal(t, "acme", read[svixThing](c.in("acme").token(events.ScopeRead).get("/api/v1/app/"+name).is(http.StatusOK)).ID)
		c.token(events.ScopePublish).post("/api/v1/app/"+name+"/msg", message).svixError(http.StatusForbidden, "insufficient_access")
	}
	c.patch("/api/Scheme/first", `{"uid": null}`).is(http.StatusOK)
	c.post("/api/v1/app/acme/msg", message).is(http.StatusAccepted)
}

func TestReadingHeaderValuesBackIsRecorded(t *testing.T) {
	c := start(t)
	made := read[svixThing](c.post("/api/v1/app/default/endpoint", `{"url": "https://a.example/", "headers": {"X-Team": "a", "X-Api-Key": "b"}}`).is(http.StatusCreated))
	path := "/api/v1/app/default/endpoint/" + made.ID + "/headers"
	require.JSONEq(t, `{"headers": {}, "sensitive": ["X-Api-Key", "X-Team"]}`, c.token(events.ScopeRead).get(path).body)
	require.Empty(t, c.facts(events.TypeSecretRead))
	require.JSONEq(t, `{"headers": {"X-Team": "a"}, "sensitive": ["X-Api-Key"]}`, c.get(path).body)
	require.Len(t, c.facts(events.TypeSecretRead), 1)
}

func TestAnArchivedEventTypeIsKeptAndNotOffered(t *testing.T) {
	c := start(t)
	const message = `{"eventType": "order.old", "payload": {}}`
	c.post("/api/EventType", `{"name": "order.old", "description": "Of old"}`).is(http.StatusCreated)
	c.do(http.MethodPut, "/api/Setting/EventTypeCheck", `{"value": "names"}`).is(http.StatusOK)
	_, hook := c.webhook(`{"url": "https://a.example/", "eventTypes": ["order.*"]}`)
	require.Contains(t, c.get(hook+"/Contract").is(http.StatusOK).body, "Of old")

	c.delete("/api/v1/event-type/order.old").is(http.StatusNoContent)
	require.True(t, read[events.EventType](c.get("/api/EventType/order.old").is(http.StatusOK)).Archived)
	require.Equal(t, "[]", c.get("/api/EventType?filters=archived==false").body)
	require.NotContains(t, c.get(hook+"/Contract").is(http.StatusOK).body, "Of old")
	c.post("/api/v1/app/default/msg", message).svixInvalid("body", "eventType")
	for _, pattern := range []string{"order.old", "order.*"} {
		c.post("/api/Webhook", `{"url": "https://a.example/", "eventTypes": ["`+pattern+`"]}`).refused(http.StatusBadRequest, "matches no event type")
	}

	c.patch("/api/EventType/order.old", `{"archived": false}`).is(http.StatusOK)
	c.post("/api/v1/app/default/msg", message).is(http.StatusAccepted)
}
