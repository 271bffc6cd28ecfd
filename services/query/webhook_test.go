package query

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/registry"
)

func TestAWebhookIsCreatedReadAndDeleted(t *testing.T) {
	c := start(t)
	const body = `{"ID": "3FA85F64-5717-4562-B3FC-2C963F66AFA6", "Url": " https://shop.example/a?b=1&c=2 ", "eventtypes": ["order.*"]}`
	hook, path := c.webhook(body)
	require.Equal(t, "/api/Webhook/3fa85f64-5717-4562-b3fc-2c963f66afa6", path)
	require.Equal(t, "https://shop.example/a?b=1&c=2", hook.URL)
	require.Equal(t, []string{"order.*"}, hook.EventTypes)
	require.Equal(t, hook.Webhook, read[events.Webhook](c.get(path).is(http.StatusOK)))
	require.Equal(t, registry.AdminActor, c.facts(events.TypeWebhookCreated)[0].Actor)

	c.post("/api/Webhook", body).refused(http.StatusConflict, hook.ID.String())
	c.delete(path).is(http.StatusNoContent)
	c.get(path).refused(http.StatusNotFound, hook.ID.String())
	c.delete(path).refused(http.StatusNotFound)
}

func TestSecretsAreMaskedInAnswersAndErrors(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://user:CANARY@shop.example/", "headers": {"Authorization": "CANARY"}, "secret": "CANARY-secret"}`)
	require.Equal(t, "CANARY-secret", hook.Secret)
	c.post(path+"/Test", "").is(http.StatusAccepted)
	c.apply(c.facts(events.TypeDeliveryRequested)...)
	for _, a := range []answer{
		c.get(path).is(200), c.get("/api/Webhook").is(200), c.get(path + "/Contract").is(200), c.get("/api/WebhookLog").is(200),
		c.patch(path, `{"description": "d"}`).is(200),
		c.patch(path, `{"url": "https://user:CANARY@shop.example:port/"}`).is(400),
		c.patch(path, `{"headers": {"A": "CANARY\n"}}`).is(400),
		c.patch(path, `{"headers": "A: CANARY"}`).is(400),
		c.patch(path, `{"headers": {"A": ["CANARY"]}}`).is(400),
		c.patch(path, `{"secret": "CANARY`).is(400),
		c.patch(path, `{"secret": "whsk_CANARY", "signature": "ed25519"}`).is(400),
	} {
		require.NotContains(t, a.body, "CANARY")
	}
	require.Equal(t, "[]", c.get("/api/Webhook?filters=url@=CANARY").body, "a filter must not reveal a password")
}

func TestWebhooksAreFilteredSortedAndPaged(t *testing.T) {
	c := start(t)
	var hooks []app.CreatedWebhook
	for i := range 55 {
		hook, _ := c.webhook(fmt.Sprintf(`{"url": "https://shop.example/%d", "rateLimit": %d, "eventTypes": ["a", "t%d"]}`, i, i%3, i))
		hooks = append(hooks, hook)
	}
	first := c.get("/api/Webhook?count=true")
	require.Len(t, read[[]events.Webhook](first), 50)
	require.Equal(t, "55", first.header.Get("X-Total-Count"))
	require.Equal(t, "[]", c.get("/api/Webhook?page=3").body)

	var want, got []string
	for _, rate := range []float64{2, 1} {
		for _, hook := range hooks {
			if hook.RateLimit == rate {
				want = append(want, hook.URL)
			}
		}
	}
	for _, hook := range walk[events.Webhook](c, "/api/Webhook?filters=rateLimit>0,email==null&sorts=-RATELIMIT&pageSize=7", func() {}) {
		got = append(got, hook.URL)
	}
	require.Equal(t, want, got)
	require.Equal(t, []events.Webhook{hooks[54].Webhook}, read[[]events.Webhook](c.get("/api/Webhook?filters=eventTypes@=t54")))
}

func TestOneCallSaysWhoIsFailingInAnyScheme(t *testing.T) {
	c := start(t)
	c.webhook(`{"url": "https://well.example/"}`)
	ill, path := c.otherScheme().webhook(`{"url": "https://ill.example/"}`)
	require.NoError(t, c.service.cfg.Registry.ReportHealth(t.Context(),
		registry.WebhookKey{Scheme: "other", ID: ill.ID}, registry.Health{Failures: 1, Since: events.Now(), Created: ill.CreatedDate}))

	failing := read[[]events.Webhook](c.in("*").get("/api/Webhook?filters=failingSince!=null"))
	require.Len(t, failing, 1)
	require.Equal(t, []any{"other", ill.ID}, []any{failing[0].SchemeID, failing[0].ID})

	require.Len(t, read[[]events.Webhook](c.in("*").get("/api/Webhook?filters=failing==true")), 1)
	c.in("other").patch(path, `{"status": "disabled"}`).is(http.StatusOK)
	require.Empty(t, read[[]events.Webhook](c.in("*").get("/api/Webhook?filters=failing==true")))
}

func TestWebhooksAreRankedByTheirFailuresBeforeAPageIsCut(t *testing.T) {
	c := start(t)
	well, _ := c.webhook(`{"url": "https://well.example/"}`)
	ill, _ := c.otherScheme().webhook(`{"url": "https://ill.example/", "id": "` + well.ID.String() + `"}`)
	c.apply(story(ill, "1", events.DeliveryFinished{Status: events.Exhausted})...)

	for _, query := range []string{"sorts=-failureRate&pageSize=1", "filters=failureRate>0.5"} {
		require.Equal(t, []events.Webhook{ill.Webhook}, read[[]events.Webhook](c.in("*").get("/api/Webhook?"+query)), query)
	}
}

func TestATestEventBeginsOneLog(t *testing.T) {
	c := start(t)
	c.webhook(`{"url": "https://bystander.example/", "eventTypes": ["hookline.test"]}`)
	hook, path := c.webhook(`{"url": "https://shop.example/", "eventTypes": ["order.*"]}`)
	receipt := read[app.TestReceipt](c.post(strings.ToLower(path)+"/test", "{}").is(http.StatusAccepted))

	facts := c.facts(events.TypeDeliveryRequested)
	require.Len(t, facts, 1)
	require.Equal(t, registry.AdminActor, facts[0].Actor)
	log, _ := events.Fold(facts)
	require.Equal(t, []any{receipt.LogID, receipt.EventID, events.EventTest, hook.ID}, []any{log.ID, log.EventID, log.EventType, log.WebhookID})
	require.NoError(t, events.CheckPayload([]byte(log.Data), maxPayload))
}
