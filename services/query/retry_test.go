package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/registry"
)

func (c client) retry(ids ...uuid.UUID) answer {
	return c.post("/api/WebhookLog/RetryWebhook", encode(c.t, ids))
}

// retried returns the logs of all the retries recorded so far.
func (c client) retried() (ids []uuid.UUID) {
	for _, fact := range c.facts(events.TypeDeliveryRetryRequested) {
		ids = append(ids, uuid.MustParse(fact.Subject))
	}
	return ids
}

func TestARetryKeepsTheLogsPayloadAndPolicyAndTakesThePresentURL(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://old.example/"}`)
	id := c.log(hook, `{"p": 1.10}`, events.Exhausted)
	changed := read[events.Webhook](c.patch(path, `{"url": "https://new.example/", "policy": "github", "status": "paused"}`))
	token := read[createdToken](c.post("/api/Token", `{"name": "support", "scopes": ["manage"]}`))

	require.JSONEq(t, `{"count": 1}`, c.as(token.Text).retry(id, id).is(http.StatusAccepted).body)
	c.retry(id).is(http.StatusAccepted)

	facts := c.facts(events.TypeDeliveryRetryRequested)
	require.Equal(t, []uuid.UUID{id, id}, c.retried())
	require.Equal(t, []string{registry.Actor(token.Token), registry.AdminActor}, []string{facts[0].Actor, facts[1].Actor})
	require.NotEqual(t, hook.PolicyRevision, changed.PolicyRevision)
	require.Equal(t, &events.DeliveryRetryRequested{Attempts: 1, Status: events.Exhausted, Request: events.Request{
		EventID: read[events.Log](c.get("/api/WebhookLog/" + id.String())).EventID, EventType: "order.created", Payload: `{"p": 1.10}`,
		Webhook: changed.Ref(), WebhookCreatedDate: hook.CreatedDate, PolicyRevision: hook.PolicyRevision,
	}}, facts[0].Data)
}

func TestARefusedRetryNamesEveryLogAtFaultAndSendsNothing(t *testing.T) {
	c := start(t)
	const body = `{"url": "https://shop.example/"}`
	live, _ := c.webhook(body)
	gone, gonePath := c.webhook(body)
	off, _ := c.webhook(`{"url": "https://shop.example/", "status": "disabled"}`)
	foreign, _ := c.otherScheme().webhook(body)
	discarded := story(live, "1", events.DeliveryFinished{Status: events.Exhausted, Discarded: true})
	c.apply(discarded...)
	good := c.log(live, "1", events.Failed)
	refused := uuid.UUIDs{c.log(gone, "1", events.Failed), c.log(off, "1", events.Skipped), discarded[0].ID}
	missing := uuid.UUIDs{c.log(foreign, "1", events.Failed)}
	for range 2 * app.LogsPerRead {
		missing = append(missing, uuid.New())
	}
	c.delete(gonePath).is(http.StatusNoContent)

	c.retry(append(refused, good)...).refused(http.StatusConflict, refused.Strings()...)
	both := c.retry(append(append(uuid.UUIDs{good}, refused...), missing...)...).
		refused(http.StatusNotFound, append(refused.Strings(), missing.Strings()...)...)
	require.NotContains(t, both.body, good.String())
	require.EqualValues(t, missing, read[problem](both).MissingLogs)
	require.EqualValues(t, refused, read[problem](both).RefusedLogs)

	const path = "/api/WebhookLog/RetryWebhook"
	c.post(path, `["`+good.String()+`", "seven"]`).refused(http.StatusBadRequest, `[1]: "seven" is not a UUID`)
	c.post(path, `[null]`).refused(http.StatusBadRequest, `[0]`)
	c.post(path, `[]`).refused(http.StatusBadRequest, "1 to 1000")
	c.retry(make([]uuid.UUID, 1001)...).refused(http.StatusBadRequest, "more than 1000")
	require.Empty(t, c.retried())
}

func TestMoreLargeLogsThanAreHeldAreAllRetried(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	payload := `"` + strings.Repeat("x", app.HeldBytes/app.LogsPerRead) + `"`
	var ids []uuid.UUID
	for i := range app.LogsPerRead + 2 {
		if i == app.LogsPerRead {
			payload = "1"
		}
		ids = append(ids, c.log(hook, payload, events.Failed))
	}
	c.retry(append(ids, uuid.New())...).refused(http.StatusNotFound)
	require.Equal(t, len(ids), read[retryCount](c.retry(ids...).is(http.StatusAccepted)).Count)
	require.Equal(t, ids, c.retried())
}
