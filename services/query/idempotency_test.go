package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

func TestARepeatedCreationGetsTheFirstAnswer(t *testing.T) {
	c := start(t).with("Idempotency-Key", "one key for all routes")
	var walked []string
	for _, r := range c.service.routes() {
		if !r.idempotent {
			continue
		}
		walked = append(walked, r.path)
		first := c.post(r.path, r.example).is(http.StatusCreated)
		again := c.post(strings.ToLower(r.path), encode(t, read[map[string]any](answer{t: t, body: r.example}))).is(http.StatusCreated)
		require.Equal(t, first.body, again.body)
		require.Equal(t, first.header.Get("Location"), again.header.Get("Location"))
		other := strings.Replace(r.example, `": "`, `": " `, 1)
		c.post(r.path, other).refused(http.StatusConflict, "Idempotency-Key", "another body")
	}
	require.ElementsMatch(t, []string{"/api/Scheme", "/api/Webhook", "/api/Webhook/Subscribe", "/api/EventType"}, walked)
	require.Len(t, c.facts(events.TypeWebhookCreated), 2)

	c = c.with("Idempotency-Key", "for a generated id")
	require.Equal(t, c.post("/api/Scheme", `{"name": "n"}`).is(http.StatusCreated).body, c.post("/api/Scheme", `{"name": "n"}`).body)
}

func TestAKeyBelongsToItsTokenAndScheme(t *testing.T) {
	root := start(t)
	other := root.otherScheme()
	ids := map[string]bool{}
	create := func(c client) {
		hook, _ := c.with("Idempotency-Key", "k").webhook(`{"url": "https://shop.example/"}`)
		require.False(t, ids[hook.ID.String()])
		ids[hook.ID.String()] = true
	}
	for _, c := range []client{root, other, root.token(events.ScopeManage), root.token(events.ScopeManage)} {
		create(c)
	}
	root.delete("/api/Scheme/other").is(http.StatusNoContent)
	create(root.otherScheme())
}

func TestARefusedCreationLeavesItsKeyFree(t *testing.T) {
	c := start(t).with("Idempotency-Key", strings.Repeat("k", app.MaxKeyLength))
	c.post("/api/Webhook", `{"url": "nonsense"}`).refused(http.StatusBadRequest, "url")
	c.webhook(`{"url": "https://shop.example/"}`)
	c.post("/api/Scheme", `{"id": "default"}`).refused(http.StatusConflict, "already exists")
	c.post("/api/Scheme", `{"id": "acme"}`).is(http.StatusCreated)
	c.with("Idempotency-Key", strings.Repeat("k", app.MaxKeyLength+1)).post("/api/Scheme", `{"id": "b"}`).refused(http.StatusBadRequest, "255")
}
