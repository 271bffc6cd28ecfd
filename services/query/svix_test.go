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
