package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func importSvix(t *testing.T, into *harness.Server, wantCode int, from, token string, more ...string) string {
	t.Helper()
	output, code := into.Command(append([]string{"import", "svix", "--from", from, "--from-token", token}, more...)...)
	require.Equal(t, wantCode, code, output)
	require.NotContains(t, output, "whsec_")
	require.NotContains(t, output, token)
	return output
}

// requireCounts takes what a kind's row should hold: added, already here, and not copied.
func requireCounts(t *testing.T, output, kind string, added, existing, failed int) {
	t.Helper()
	require.Regexp(t, fmt.Sprintf(`(?m)^%s +%d +%d +%d$`, kind, added, existing, failed), output)
}

// verifyAsSvix checks the svix- headers alone.
func verifyAsSvix(r harness.Request, secret string) error {
	header := http.Header{}
	for _, name := range []string{"id", "timestamp", "signature"} {
		header.Set("webhook-"+name, r.Header.Get("svix-"+name))
	}
	r.Header = header
	return r.Verify(secret)
}

func svixGet(c *harness.Client, path string) (thing object) {
	c.Must(http.StatusOK, "GET", "/api/v1"+path, nil, &thing)
	delete(thing, "createdAt")
	delete(thing, "updatedAt")
	return thing
}

func TestImportFromAnotherHookline(t *testing.T) {
	t.Parallel()
	from, to, r := harness.Start(t), harness.Start(t), harness.NewReceiver(t, harness.Statuses(200))
	create := func(path string, body object) string {
		var made struct{ ID string }
		from.Must(http.StatusCreated, "POST", "/api/v1"+path, body, &made)
		return path + "/" + made.ID
	}
	create("/event-type", object{"name": "order.paid", "description": "Paid", "schemas": object{"1": object{"type": "object"}}})
	app := create("/app", object{"name": "Acme", "uid": "auth0|Acme", "metadata": object{"plan": "gold"}, "rateLimit": 100})
	endpoint := create(app+"/endpoint", object{
		"url": r.URL, "uid": "main", "description": "Orders", "secret": harness.Secret, "filterTypes": []string{"order.paid"},
		"channels": []string{"eu"}, "metadata": object{"a": "b"}, "rateLimit": 50, "headers": object{"X-Team": "orders"},
	})
	disabled := create(app+"/endpoint", object{"url": r.URL + "/off", "disabled": true})
	ofDefault := create("/app/default/endpoint", object{"url": r.URL + "/default"})
	requireAlike := func() {
		t.Helper()
		for _, path := range []string{"/event-type/order.paid", app, endpoint, endpoint + "/secret", endpoint + "/headers", disabled, ofDefault} {
			require.Equal(t, svixGet(from.Client, path), svixGet(to.Client, path), path)
		}
	}
	send := func(nth int) harness.Request {
		var message struct{ ID string }
		to.Must(http.StatusAccepted, "POST", "/api/v1"+app+"/msg", object{"eventType": "order.paid", "payload": object{}, "channels": []string{"eu"}}, &message)
		request := r.Await(nth)[nth-1]
		require.Equal(t, message.ID, request.Header.Get("svix-id"))
		return request
	}

	dry := importSvix(t, to, 0, from.URL(), from.Token, "--dry-run")
	requireCounts(t, dry, "applications", 1, 1, 0)
	requireCounts(t, dry, "endpoints", 3, 0, 0)
	for _, path := range []string{"/event-type/order.paid", app, ofDefault} {
		to.Must(http.StatusNotFound, "GET", "/api/v1"+path, nil, nil)
	}

	requireCounts(t, importSvix(t, to, 0, from.URL()+"/api/v1/", from.Token), "endpoints", 3, 0, 0)
	requireAlike()
	first := send(1)
	require.NoError(t, verifyAsSvix(first, harness.Secret))
	require.Equal(t, "orders", first.Header.Get("X-Team"))

	hooks := func() []byte { return to.In("*").Must(http.StatusOK, "GET", "/api/Webhook", nil, nil).Body }
	before := hooks()
	requireCounts(t, importSvix(t, to, 0, from.URL(), from.Token), "endpoints", 0, 3, 0)
	require.JSONEq(t, string(before), string(hooks()))

	from.Must(http.StatusOK, "PUT", "/api/v1"+app, object{"name": "Acme Ltd"}, nil)
	from.Must(http.StatusOK, "PUT", "/api/v1"+endpoint, object{"url": r.URL + "/moved"}, nil)
	from.Must(http.StatusNoContent, "POST", "/api/v1"+endpoint+"/secret/rotate", object{}, nil)
	importSvix(t, to, 0, from.URL(), from.Token)
	requireAlike()
	second := send(2)
	require.Equal(t, "/moved", second.Target)
	require.NoError(t, verifyAsSvix(second, harness.Secret), "the old secret signs too")
	require.NoError(t, verifyAsSvix(second, fmt.Sprint(svixGet(from.Client, endpoint+"/secret")["key"])))

	// Into itself, it must not send everything twice.
	requireCounts(t, importSvix(t, from, 1, from.URL(), from.Token), "endpoints", 0, 0, 1)
}

// svixMock answers as Svix's service does, with pages of two.
type svixMock struct {
	t *testing.T
	// answers has a slice for each list.
	answers map[string]any

	mu sync.Mutex
	// throttled is the path whose next later page gets a 429, and refused one that gets a 401.
	throttled, refused string
	notBefore          time.Time
}

const svixMockToken = "sk_the-source's-token.eu"

func (m *svixMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	assert.Equal(m.t, http.MethodGet, r.Method)
	assert.False(m.t, time.Now().Before(m.notBefore), "a request came before its Retry-After was over")
	path, query := strings.TrimPrefix(r.URL.Path, "/api/v1"), r.URL.Query()
	answer, found := m.answers[path]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+svixMockToken, path == m.refused:
		w.WriteHeader(http.StatusUnauthorized)
		return
	case path == m.throttled && query.Has("iterator"):
		m.throttled, m.notBefore = "", time.Now().Add(2*time.Second)
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	case !found:
		w.WriteHeader(http.StatusNotFound)
		return
	}
	if items, isList := answer.([]object); isList {
		start, _ := strconv.Atoi(strings.TrimPrefix(query.Get("iterator"), "after+"))
		end := min(start+2, len(items))
		answer = object{"data": items[start:end], "iterator": "after+" + strconv.Itoa(end), "done": end == len(items)}
	}
	assert.NoError(m.t, json.NewEncoder(w).Encode(answer))
}

func TestImportFromASvixThatPagesAndThrottles(t *testing.T) {
	t.Parallel()
	to, r := harness.Start(t), harness.NewReceiver(t, harness.Statuses(200))
	const endpoints = "/app/app_2aB/endpoint"
	mock := &svixMock{t: t, throttled: "/app", refused: endpoints + "/ep_keyed/secret", answers: map[string]any{
		"/event-type": []object{
			{"name": "order.paid", "schemas": object{"9": object{"title": "old"}, "10": object{"title": "new"}}},
			{"name": "order.old", "archived": true, "schemas": nil},
			{"name": "order.linked", "schemas": object{"1": object{"type": "no such type"}}},
		},
		// The first two differ in letter case alone.
		"/app":                  []object{{"id": "app_2ab", "name": "Lower"}, {"id": "app_2aB", "name": "Upper", "uid": nil}, {"id": "app_3", "name": "Last"}},
		"/app/app_2ab/endpoint": []object{}, "/app/app_3/endpoint": []object{},
		endpoints: []object{
			{"id": "ep_plain", "url": r.URL, "eventTypes": []string{"order.paid"}, "throttleRate": 20, "addedLater": true},
			{"id": "ep_keyed", "url": r.URL + "/keyed", "filterTypes": []string{"order.old"}, "channels": nil},
			{"id": "ep_shaped", "url": r.URL + "/shaped"},
			{"id": "ep_ed25519", "url": r.URL},
			{"id": "ep_unfit", "url": "ftp://files.example/"},
			{"id": "ep_gone", "url": r.URL},
		},
		endpoints + "/ep_keyed/headers":         object{"headers": object{"x-team": "a"}, "sensitive": []string{"authorization"}},
		endpoints + "/ep_shaped/transformation": object{"enabled": true, "code": "function handler(webhook) {}"},
		endpoints + "/ep_ed25519/secret":        object{"key": "whpk_AAAA"},
	}}
	for _, id := range []string{"ep_plain", "ep_keyed", "ep_shaped", "ep_unfit"} {
		mock.answers[endpoints+"/"+id+"/secret"] = object{"key": harness.Secret}
	}
	source := httptest.NewServer(mock)
	t.Cleanup(source.Close)
	run := func() string { return importSvix(t, to, 1, source.URL, svixMockToken) }

	require.Contains(t, importSvix(t, to, 1, source.URL, "another-token"), "check --from-token")
	stopped := run()
	require.Contains(t, stopped, "429 Too Many Requests for /app; waiting 2s")
	require.Contains(t, stopped, "can be run again: endpoint ep_keyed")

	mock.mu.Lock()
	mock.refused = ""
	mock.mu.Unlock()
	output := run()
	requireCounts(t, output, "event types", 0, 3, 0)
	requireCounts(t, output, "applications", 1, 2, 0)
	requireCounts(t, output, "endpoints", 2, 1, 3)
	for _, line := range []string{
		"3 of 3 applications", "order.paid: keeps only version 10", "order.linked: loses its schema",
		"ep_keyed of app_2aB: lacks the headers authorization", "ep_shaped of app_2aB: has a transformation",
		"not copied: endpoint ep_ed25519", "not copied: endpoint ep_unfit of app_2aB: url:", "not copied: endpoint ep_gone",
	} {
		require.Contains(t, output, line)
	}
	require.Equal(t, object{"1": object{"title": "new"}}, svixGet(to.Client, "/event-type/order.paid")["schemas"])
	require.Equal(t, true, svixGet(to.Client, "/event-type/order.old")["archived"])
	require.Equal(t, "Lower", svixGet(to.Client, "/app/app_2ab")["name"])
	var hooks []events.Webhook
	to.In("*").Must(http.StatusOK, "GET", "/api/Webhook", nil, &hooks)
	var got []string
	for _, hook := range hooks {
		got = append(got, fmt.Sprintf("%s %s %s %v %v", hook.ImportedID, hook.Status, hook.Policy.Preset, hook.EventTypes, hook.RateLimit))
	}
	require.ElementsMatch(t, []string{"ep_plain active svix [order.paid] 20", "ep_keyed active svix [order.old] 0", "ep_shaped paused svix [] 0"}, got)

	// A header that the source hides, once it is set here, outlasts the next run.
	to.Must(http.StatusNoContent, "PATCH", "/api/v1"+endpoints+"/ep_keyed/headers", object{"headers": object{"Authorization": "Bearer theirs"}}, nil)
	require.NotContains(t, run(), "lacks the headers")
	to.Must(http.StatusAccepted, "POST", "/api/v1/app/app_2aB/msg", object{"eventType": "order.old", "payload": object{}}, nil)
	request := r.Await(1)[0]
	require.NoError(t, verifyAsSvix(request, harness.Secret))
	require.Equal(t, []string{"/keyed", "Bearer theirs", "a"}, []string{request.Target, request.Header.Get("Authorization"), request.Header.Get("X-Team")})
}
