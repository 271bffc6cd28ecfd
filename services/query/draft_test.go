package query

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

const fullWebhook = `{
	"url": "https://user:pass@shop.example/", "eventTypes": ["a"], "email": "ops@shop.example", "description": "d",
	"headers": {"X-Key": "k"}, "signature": {"header": "X-Sig"}, "policy": {"preset": "standard", "window": "2d"},
	"filter": "data.total > 100", "rateLimit": 5, "maxConcurrency": 3, "ordered": true, "status": "paused"
}`

// stored returns a webhook with its secrets in the clear.
func (c client) stored(hook app.CreatedWebhook) registry.Draft {
	stored, ok := c.service.cfg.Registry.Webhook(hook.SchemeID, hook.ID)
	require.True(c.t, ok)
	return stored.Draft()
}

func TestPatchChangesOnlyWhatIsGivenAndNullClears(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(fullWebhook)
	want := c.stored(hook)

	c.patch(path, `{"description": "new", "secret": null}`).is(http.StatusOK)
	want.Description = "new"
	require.Equal(t, want, c.stored(hook))

	c.patch(path, `{"email": null, "filter": null, "rateLimit": null, "headers": null, "eventTypes": null, "ordered": false}`).is(http.StatusOK)
	want.Email, want.Filter, want.RateLimit, want.Ordered = "", "", 0, false
	want.Headers, want.EventTypes = map[string]string{}, []string{}
	require.Equal(t, want, c.stored(hook))

	c.patch(path, `{"url": null}`).refused(http.StatusBadRequest, "url: is required")
	c.patch(path, `{"id": "3fa85f64-5717-4562-b3fc-2c963f66afa6"}`).refused(http.StatusBadRequest, "cannot be changed")
}

func TestAWebhookThatWasReadCanBeSentBackWhole(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(fullWebhook)
	before, shown := c.stored(hook), c.get(path).body
	require.JSONEq(t, shown, c.patch(path, shown).is(http.StatusOK).body)
	require.Equal(t, before, c.stored(hook))

	other := c.otherScheme()
	other.post("/api/Webhook", shown).refused(http.StatusBadRequest, "mask")
	for _, preset := range policy.Presets() {
		original := c.post("/api/Webhook", `{"url": "https://shop.example/", "signature": "ed25519", "policy": "`+preset+`"}`)
		want := read[app.CreatedWebhook](original)
		got, _ := other.webhook(original.body)
		want.SchemeID, want.CreatedDate, want.UpdatedDate = "other", got.CreatedDate, got.UpdatedDate
		require.Equal(t, want, got)
	}
}

func TestAPolicyOverridesItsPresetOrTheServersDefault(t *testing.T) {
	sns, err := policy.Preset("sns")
	require.NoError(t, err)
	c := start(t, func(cfg *Config) { cfg.DefaultPolicy = sns })
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	require.Equal(t, sns.Revision(), hook.PolicyRevision)

	require.Equal(t, "github", read[events.Webhook](c.patch(path, `{"policy": "GitHub"}`)).Policy.Preset)
	sns.Timeout = policy.Duration(time.Minute)
	require.Equal(t, sns.Revision(), read[events.Webhook](c.patch(path, `{"policy": {"timeout": "1m"}}`)).PolicyRevision)
	require.Equal(t, hook.PolicyRevision, read[events.Webhook](c.patch(path, `{"policy": null}`)).PolicyRevision)
}

func TestOnlyAChangeOfKeyKindReplacesTheSecret(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	c.patch(path, `{"signature": "github"}`).is(http.StatusOK)
	require.Equal(t, hook.Secret, c.stored(hook).Secret)
	require.Contains(t, read[events.Webhook](c.patch(path, `{"signature": "ed25519"}`)).PublicKey, "whpk_")
	c.patch(path, `{"signature": "standard"}`).is(http.StatusOK)
	require.Contains(t, c.stored(hook).Secret, "whsec_")
}

func TestABadFieldIsRefusedOnCreateAndOnUpdate(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	for member, want := range map[string]string{
		`"headers": {"X-A": "a\r\nX-B: b"}`:              `headers["X-A"]: the value holds a line break`,
		`"headers": {"Bad Name": "a"}`:                   `headers["Bad Name"]: is not a header name`,
		`"headers": {"WEBHOOK-ID": "a"}`:                 `headers["WEBHOOK-ID"]: Hookline sets`,
		`"headers": {"Host": "a"}`:                       `headers["Host"]: Hookline sets`,
		`"headers": {"A": 1}`:                            "headers.A: must be a string, not a number",
		`"policy": {"schedule": ["1s", "2s", "5 mins"]}`: `policy.schedule[2]: "5 mins" is not a duration`,
		`"policy": {"retries": 3}`:                       `policy: unknown field "retries"`,
		`"policy": {"schedule": ["1ms"]}`:                "policy.schedule[0]",
		`"policy": "slack"`:                              `"slack"`,
		`"signature": "md5"`:                             `signature: "md5"`,
		`"filter": "data.total >"`:                       "filter:",
		`"event_types": []`:                              "event_types: is an unknown field; the fields are id, uid, importedId, url, eventTypes",
		`"eventTypes": "a"`:                              "eventTypes: must be an array, not a string",
		`"maxConcurrency": 1.5`:                          "maxConcurrency: 1.5 is not a whole number",
		`"rateLimit": 1e999`:                             "rateLimit: 1e999 is not a number",
		`"rateLimit": "5"`:                               "rateLimit: must be a number, not a string",
		`"ordered": "yes"`:                               "ordered: must be true or false",
		`"id": "seven"`:                                  `id: "seven" is not a UUID`,
		`"URL": "https://b.example/"`:                    "URL: is given twice",
	} {
		body := `{"url": "https://a.example/", ` + member + `}`
		c.post("/api/Webhook", body).refused(http.StatusBadRequest, want)
		c.patch(path, body).refused(http.StatusBadRequest, want)
	}
	require.Equal(t, []events.Webhook{hook.Webhook}, read[[]events.Webhook](c.get("/api/Webhook")))
}

func TestOAuth2AndTLSCanBeSentBackAndRemoved(t *testing.T) {
	c := start(t)
	cert, key := certstest.New(t).PEM(t)
	hook, path := c.webhook(`{"url": "https://shop.example/", "tls": ` + encode(t, events.TLS{Certificate: cert, Key: key}) + `,
		"oauth2": {"tokenUrl": "https://id.example/token", "clientId": "shop", "clientSecret": "CANARY"}}`)
	shown := c.get(path).body
	require.NotRegexp(t, "CANARY|PRIVATE", shown)
	require.Contains(t, shown, `"certificateExpiresDate"`)
	require.JSONEq(t, shown, c.patch(path, shown).is(http.StatusOK).body)
	require.Equal(t, key, c.stored(hook).TLS.Key)

	c.patch(path, `{"tls": {"cert": ""}}`).refused(http.StatusBadRequest, "tls.cert: is an unknown field; the fields are certificate, key, ca")
	require.Nil(t, read[events.Webhook](c.patch(path, `{"tls": null}`).is(http.StatusOK)).TLS)
	require.Equal(t, "CANARY", c.stored(hook).OAuth2.ClientSecret)
	require.Nil(t, read[events.Webhook](c.patch(path, `{"oauth2": null}`).is(http.StatusOK)).OAuth2)
}

func TestABrokerOrTokenEndpointThatTheGuardRefusesIsRefusedAtOnce(t *testing.T) {
	addresses, err := guard.New([]string{"127.0.0.2"})
	require.NoError(t, err)
	c := start(t, func(cfg *Config) { cfg.Guard = &addresses })
	_, path := c.webhook(`{"url": "http://127.0.0.1/"}`) // As every release has taken it.
	c.webhook(`{"url": "nats://127.0.0.2/a"}`)
	for body, field := range map[string]string{
		`{"url": " nats://127.1/a"}`:             "url",
		`{"url": "amqp://localhost?exchange=x"}`: "url",
		`{"url": "https://shop.example", "oauth2": {"tokenUrl": "http://127.0.0.1/", "clientId": "a", "clientSecret": "b"}}`: "oauth2.tokenUrl",
	} {
		c.post("/api/Webhook", body).refused(http.StatusBadRequest, field+": the address guard refused 127.0.0.1")
		c.patch(path, body).refused(http.StatusBadRequest, field+": the address guard refused 127.0.0.1")
	}
}
