package query

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

func TestTheContractComesInTheFormAskedFor(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(fullWebhook)
	path += "/Contract"
	c.do(http.MethodPut, "/api/Setting/WebhookLogRetention", `{"value": "7d"}`).is(http.StatusOK)
	want := contract.New(contract.Terms{
		Policy: hook.Policy, EventTypes: []string{"a"}, Signature: hook.Signature,
		Ordered: true, RateLimit: 5, MaxConcurrency: 3, Retention: 7 * 24 * time.Hour,
	})
	asJSON, err := want.JSON()
	require.NoError(t, err)
	asOpenAPI, err := want.OpenAPI()
	require.NoError(t, err)

	for accept, body := range map[string]string{
		"": string(asJSON), "*/*": string(asJSON), "text/html": string(asJSON), "text/markdown;q=0.5, application/json": string(asJSON),
		"text/markdown": want.Markdown(), "Text/Markdown; charset=UTF-8": want.Markdown(), "text/markdown, */*;q=0.1": want.Markdown(),
	} {
		require.Equal(t, body, c.with("Accept", accept).get(path).is(http.StatusOK).body, accept)
	}
	require.Equal(t, want.Markdown(), c.with("Accept", "application/json").get(path+"?Format=Markdown").body)
	require.Equal(t, string(asOpenAPI), c.get(path+"?format=openapi").body)
	c.get(path+"?format=pdf").refused(http.StatusBadRequest, `"pdf"`)
}

func TestEveryPresetsContractFitsTheDocument(t *testing.T) {
	c := start(t)
	for _, preset := range policy.Presets() {
		_, path := c.webhook(`{"url": "https://shop.example/", "signature": "ed25519", "policy": "` + preset + `"}`)
		require.Equal(t, preset, read[contract.Contract](c.get(path+"/Contract").is(http.StatusOK)).Policy.Preset)
	}
}
