package query

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

const (
	subscribePath   = "/api/Webhook/Subscribe"
	unsubscribePath = "/api/Webhook/Unsubscribe"
)

func TestSubscribingAgainMakesNoTwin(t *testing.T) {
	c := start(t)
	answers := make([]answer, 10)
	var racers sync.WaitGroup
	for i := range answers {
		racers.Go(func() {
			answers[i] = c.post(subscribePath, `{"topic": 7, "url": "https://u:p@shop.example/", "email": "ops@shop.example"}`)
		})
	}
	racers.Wait()
	again := c.post(subscribePath, `{"Topic": " 7", "url": "https://u:p@shop.example/ ", "email": "Ops <OPS@shop.example>"}`).is(http.StatusOK)
	require.Equal(t, []string{"7"}, read[app.CreatedWebhook](again).EventTypes)
	for _, a := range answers {
		require.Equal(t, again.body, a.body)
	}

	c.post(subscribePath, `{"topic": 7, "url": "https://u:p@shop.example/"}`).is(http.StatusCreated)
	c.post(subscribePath, `{"url": "https://shop.example/"}`).refused(http.StatusBadRequest, "topic: is required")
	c.post(subscribePath, `{"topic": "a b", "url": "https://shop.example/"}`).refused(http.StatusBadRequest, `topic: "a b"`)
	c.post(subscribePath, `{"topic": "a"}`).refused(http.StatusBadRequest, "url: is required")
}

func TestUnsubscribingTakesOneTopicFromTheWebhooksThatMatch(t *testing.T) {
	c := start(t)
	c.webhook(`{"url": "https://one.example/", "eventTypes": ["a"]}`)
	c.webhook(`{"url": "https://two.example/", "eventTypes": ["a", "b"], "email": "ops@two.example"}`)
	c.webhook(`{"url": "https://three.example/", "eventTypes": ["a"]}`)
	c.webhook(`{"url": "https://all.example/"}`)
	left := func() (topics []string) {
		for _, hook := range read[[]events.Webhook](c.get("/api/Webhook")) {
			topics = append(topics, strings.Join(hook.EventTypes, " "))
		}
		return topics
	}

	c.delete(unsubscribePath).refused(http.StatusBadRequest, "topic: is required")
	c.delete(unsubscribePath+"?topic=a&ulr=https://one.example/").refused(http.StatusBadRequest, `"ulr"`)
	c.do(http.MethodDelete, unsubscribePath+"?topic=a", `{"topic": "b"}`).refused(http.StatusBadRequest, "different values")
	c.delete(unsubscribePath+"?topic=a&url=https://one.example/&email=ops@two.example").refused(http.StatusNotFound, `"a"`)
	require.Equal(t, []string{"a", "a b", "a", ""}, left())

	c.delete(unsubscribePath + "?TOPIC=a&url=https://one.example/").is(http.StatusNoContent)
	require.Equal(t, []string{"a b", "a", ""}, left())
	c.do(http.MethodDelete, unsubscribePath, `{"topic": "a"}`).is(http.StatusNoContent)
	require.Equal(t, []string{"b", ""}, left())
	c.do(http.MethodDelete, unsubscribePath, `{"topic": "a"}`).refused(http.StatusNotFound)
}

func TestTheFailedRoutesAreGone(t *testing.T) {
	c := start(t)
	for _, path := range []string{"/api/Webhook/Failed", "/api/webhook/failedretry", "/api/Webhook/FailedRetryAll"} {
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
			c.do(method, path, "{}").refused(http.StatusNotFound, "RetryWebhook")
		}
	}
}
