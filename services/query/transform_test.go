package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestATransformationIsPreviewedAndNothingIsStored(t *testing.T) {
	c := start(t)
	c.post("/api/EventType", `{"name": "order.paid", "examples": [{"id": "o-1"}]}`).is(http.StatusCreated)
	for request, want := range map[string]string{
		`{"transform": "{'n': data.n + 1, 't': type}", "type": " a ", "data": {"n": 9007199254740993}}`: `{"n":9007199254740994,"t":"a"}`,
		`{"transform": "'<' + data.id + '>'\r\n", "type": "order.paid"}`:                                `"<o-1>"`,
		`{"transform": "[data]", "data": null}`:                                                         `[null]`,
		`{"transform": "data.type"}`:                                                                    `"hookline.test"`,
	} {
		require.Equal(t, want, read[transformResult](c.post("/api/Transform", request).is(http.StatusOK)).Body)
	}
	for request, want := range map[string]string{
		`{"data": 1}`:                              "transform: is required",
		`{"transform": "{'a': }", "data": 1}`:      "transform: is not valid CEL",
		`{"transform": "data.id", "data": {}}`:     "transform: fails on this event: no such key: id",
		`{"transform": "data", "type": "unknown"}`: "has no example",
		`{"transform": "[data, data]", "data": "` + strings.Repeat("a", maxPayload/2) + `"}`: "the payload limit is 1048576 bytes",
	} {
		c.post("/api/Transform", request).refused(http.StatusBadRequest, want)
	}
	require.Empty(t, c.facts(events.TypeDeliveryRequested))
}

func TestAWebhooksTransformationIsCheckedAndCanBeRemoved(t *testing.T) {
	c := start(t)
	c.post("/api/Webhook", `{"url": "https://shop.example/", "transform": "payload"}`).refused(http.StatusBadRequest, "transform: is not valid CEL")
	hook, path := c.webhook(`{"url": "https://shop.example/", "transform": " [data]\r\n"}`)
	require.Equal(t, "[data]", hook.Transform)
	require.Equal(t, "[data]", read[events.Webhook](c.patch(path, `{"description": "kept"}`)).Transform)
	require.Contains(t, c.get(path+"/Contract").body, "transformation makes of the event")
	require.Empty(t, read[events.Webhook](c.patch(path, `{"transform": null}`)).Transform)
	require.NotContains(t, c.get(path+"/Contract").body, "transformation")
	require.Equal(t, []string{"transform"}, c.facts(events.TypeWebhookUpdated)[1].Data.(*events.WebhookUpdated).Changed)
}

func TestAnOperationalEventIsTransformed(t *testing.T) {
	c := start(t)
	c.in("*").webhook(`{"url": "https://chat.example/", "transform": "{'text': type + ' in ' + data.schemeId}"}`)
	cause := events.New(events.DefaultScheme, events.NewID().String(), &events.DeliveryFinished{Status: events.Exhausted})
	requests, err := c.service.cfg.Registry.AnnounceExhausted(t.Context(), cause)
	require.NoError(t, err)
	require.Len(t, requests, 1)
	require.Equal(t, `{"text":"hookline.delivery.exhausted in default"}`, requests[0].Data.(*events.DeliveryRequested).Payload)
}
