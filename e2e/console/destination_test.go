package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs/certstest"
)

func reachAnotherKindOfReceiver(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	previews := func(text string) {
		t.Helper()
		b.until(`document.getElementById("transformed").innerText.includes(%q)`, text)
	}
	b.enter(manager(c))
	b.visit(base(c) + "/webhooks/new")
	b.fill("url", receiver.URL)
	b.click("Change the body")
	b.fill("sampleData", `{"id": "<b>7</b>"}`)
	b.click("CloudEvents")
	previews(`"specversion"`)
	require.Equal(t, "Content-Type: application/cloudevents+json", b.value("headers"))
	b.click("Slack")
	previews(`"plain_text"`)
	previews("<b>7</b>")
	require.Empty(t, b.value("headers"))
	b.fill("transform", `{"text": data.name}`)
	previews("no such key: name")
	b.follow("Add the webhook")
	receiver.Expect(eval[string](b, `document.getElementById("secret").textContent`))

	// An event that it fails on is sent once it is mended.
	failed := c.AwaitLog(c.Publish("order.paid", `{"id": 7}`), events.Failed, 0)
	b.visit(base(c) + "/logs/" + failed.ID.String())
	b.see("the transformation failed", "no such key: name")
	require.Zero(t, b.count("#again"))
	b.follow("Edit the webhook")
	b.fill("transform", `{"text": "Order " + string(data.id)}`)
	b.follow("Save")
	b.follow("Replay")
	b.follow("Send what it missed")
	require.Equal(t, `{"text":"Order 7"}`, receiver.Await(1)[0].Body)

	page := base(c) + "/webhooks/" + failed.WebhookID.String()
	certificate, key := certstest.New(t).PEM(t)
	b.visit(page + "/edit")
	b.click("OAuth2")
	b.click("Certificates")
	for name, value := range map[string]string{"tokenUrl": "https://127.0.0.1:1/token", "clientId": "shop", "clientSecret": "CANARY", "certificate": certificate, "key": "mine"} {
		b.fill(name, value)
	}
	b.follow("Save")
	b.see("Private key: is not PEM")
	b.fill("key", key)
	b.follow("Save")
	b.see("Client certificate: it expires on", "Client shop at https://127.0.0.1:1/token")

	// An edit keeps the secrets that it does not show.
	b.follow("Edit")
	require.Equal(t, []string{events.Masked, events.Masked}, []string{b.value("clientSecret"), b.value("key")})
	b.fill("scopes", "a b")
	b.fill("ca", certificate)
	b.follow("Save")
	b.see("Saved.", "Trusted authority")

	b.follow("Edit")
	for _, name := range []string{"tokenUrl", "clientId", "scopes", "certificate", "ca"} {
		b.fill(name, "")
	}
	b.fill("url", "poll:")
	b.follow("Save")
	var saved events.Webhook
	c.Must(http.StatusOK, "GET", "/api/Webhook/"+failed.WebhookID.String(), nil, &saved)
	require.Equal(t, []any{events.PollURL, true, true}, []any{saved.URL, saved.OAuth2 == nil, saved.TLS == nil})
}
