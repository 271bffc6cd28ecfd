package query

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPreviewIsTheContractThatTheWebhookThenHas(t *testing.T) {
	c := start(t)
	const body = `{"url": "https://shop.example/", "eventTypes": ["order.*"], "policy": {"preset": "sns", "timeout": "20s"}, "signature": "github", "rateLimit": 2}`
	preview := c.post("/api/Contract", body).is(http.StatusOK).body
	require.Equal(t, "[]", c.get("/api/Webhook").body)
	_, path := c.webhook(body)
	require.JSONEq(t, c.get(path+"/Contract").body, preview)

	c.post("/api/Contract", `{"policy": {"timeout": "soon"}}`).refused(http.StatusBadRequest, "policy.timeout")
}
