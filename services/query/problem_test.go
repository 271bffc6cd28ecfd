package query

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/broker"
)

func TestWithoutTheDatabaseOnlyLogsAreUnavailable(t *testing.T) {
	c := start(t)
	require.NoError(t, c.service.cfg.Views.Close())
	_, path := c.webhook(`{"url": "https://shop.example/"}`)
	c.post("/api/Event", `{"type": "a", "data": 1}`).is(http.StatusAccepted)
	for _, a := range []answer{
		c.get("/api/WebhookLog"), c.get("/api/WebhookLog/" + uuid.NewString()), c.get("/api/Event/1"),
		c.retry(uuid.New()), c.post(path+"/Recover", `{"since": "2020-01-01"}`),
	} {
		require.Equal(t, "1", a.refused(http.StatusServiceUnavailable, "database").header.Get("Retry-After"))
	}
}

func TestWithoutNATSChangesAreUnavailable(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	log := c.log(hook, "1", "failed")
	c.service.cfg.Broker.Close()
	for _, a := range []answer{
		c.post("/api/Event", `{"type": "a", "data": 1}`), c.post("/api/Webhook", `{"url": "https://shop.example/"}`), c.delete(path),
		c.post(path+"/Test", ""), c.retry(log), c.post(path+"/Recover", `{"since": "2020-01-01"}`),
	} {
		require.Equal(t, "1", a.refused(http.StatusServiceUnavailable, "NATS").header.Get("Retry-After"))
	}
}

func TestABusyBrokerAsksClientsToSlowDown(t *testing.T) {
	var request fasthttp.RequestCtx
	explain(fmt.Errorf("write: %w", broker.ErrBusy)).write(&request)
	require.Equal(t, http.StatusTooManyRequests, request.Response.StatusCode())
	require.Equal(t, "1", string(request.Response.Header.Peek("Retry-After")))
}
