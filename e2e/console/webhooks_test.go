package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func webhookLife(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	secret := func() string { return eval[string](b, `document.getElementById("secret").innerText`) }
	b.enter(manager(c))
	b.see("No webhooks yet")
	b.follow("Add a webhook")
	b.see("Based on loyale")
	b.fill("preset", "shopify")
	b.see("Based on shopify", "4h")
	b.click("The contract")
	b.see("at most 9 automatic attempts")

	b.fill("url", "example.com")
	b.fill("eventTypes", "order.*,  invoice.paid ")
	b.follow("Add the webhook")
	b.see("URL: must start with https://", "Based on shopify")
	b.fill("url", receiver.URL)
	b.fill("overrides", "schedule: [5 mins]")
	b.see(`"5 mins" is not a duration`)
	b.fill("overrides", "schedule: [7m]")
	b.see("7m")
	b.follow("Add the webhook")
	first := secret()
	receiver.Expect(first)

	var hooks []harness.Webhook
	c.Must(http.StatusOK, "GET", "/api/Webhook", nil, &hooks)
	require.Len(t, hooks, 1)
	hook := hooks[0]
	require.Equal(t, []string{"order.*", "invoice.paid"}, hook.EventTypes)
	require.Equal(t, "shopify", hook.Policy.Preset)
	require.Equal(t, 2, hook.Policy.MaxAttempts())

	b.fill("grace", "0s")
	b.follow("Rotate the secret")
	require.NotEqual(t, first, secret())
	receiver.Expect(secret())
	b.follow("Go to the webhook")
	b.follow("Pause")
	require.Equal(t, events.Paused, c.Reread(hook).Status)
	b.follow("Resume")
	b.follow("Send a test")
	b.see("hookline.test", "Last attempt: 200 OK")

	b.follow(receiver.URL)
	b.follow("Delete")
	b.follow("Delete the webhook")
	b.see("The webhook is deleted", "No webhooks yet")
}

func editKeepsSecrets(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	hook := c.AddWebhook(strings.Replace(receiver.URL, "//", "//ann:pass-CANARY@", 1), object{
		"headers": object{"X-Key": "key-CANARY"}, "signature": object{"header": "X-Own"}, "description": "two\nlines", "rateLimit": 2.5,
		"policy": object{"preset": "standard", "timeout": "7s", "outcomes": object{"410": nil}}, "email": "ops@example.com", "filter": "true",
	})
	b.enter(manager(c))
	b.visit(base(c) + "/webhooks/" + hook.ID.String() + "/edit")
	require.NotContains(t, eval[string](b, "document.documentElement.outerHTML"), "CANARY")
	b.follow("Save")
	b.see("Saved.")
	saved := c.Reread(hook).Webhook
	saved.UpdatedDate = hook.UpdatedDate
	require.Equal(t, hook.Webhook, saved)

	b.follow("Edit")
	b.fill("headers", "X-Key: xxxxx\n\nX-New: a: b\n")
	b.fill("overrides", b.value("overrides")+"window: 2h")
	b.fill("email", "")
	b.follow("Save")
	b.see("Saved.")
	saved = c.Reread(hook).Webhook
	require.Nil(t, saved.Email)
	require.Equal(t, "7s 2h", saved.Policy.Timeout.String()+" "+saved.Policy.Window.String())
	require.Equal(t, hook.Policy.Outcomes, saved.Policy.Outcomes)

	c.Publish("order.paid", `{}`)
	header := receiver.Await(1)[0].Header
	_, password, _ := (&http.Request{Header: header}).BasicAuth()
	require.Equal(t, []string{"pass-CANARY", "key-CANARY", "a: b"}, []string{password, header.Get("X-Key"), header.Get("X-New")})
}

func recoverRange(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(500, 200))
	hook := c.AddWebhook(receiver.URL, once())
	c.PublishMany("order.paid", 0, 3)
	c.AwaitLogs(3, "status==exhausted")
	b.enter(manager(c))
	b.visit(base(c) + "/webhooks/" + hook.ID.String())
	b.follow("Recover")
	b.fill("until", "2001-01-01T00:00")
	b.follow("Send them again")
	b.see("Until: ", "is before From")
	b.fill("until", "")
	b.follow("Send them again")
	b.see("Sending 3 logs again")
	c.AwaitLogs(3, "status==delivered")
}

func downloadTheContract(t *testing.T, b *tab, c *harness.Client) {
	c.Must(http.StatusCreated, "POST", "/api/EventType", object{"name": "deal.signed", "schema": object{"type": "object"}, "examples": []object{{"firm": "AT&T"}}}, nil)
	hook := c.AddWebhook(idle(t), object{"eventTypes": []string{"deal.*"}, "signature": "github", "policy": object{"preset": "standard", "onExhausted": "deadLetter"}})
	b.enter(manager(c))
	for _, format := range []string{"markdown", "openapi"} {
		want, err := c.Try("GET", hook.Path()+"/Contract?format="+format, nil)
		require.NoError(t, err)
		require.Equal(t, string(want.Body), b.download(webhookPage(c, hook)+"/contract?format="+format))
	}
}
