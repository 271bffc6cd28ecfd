package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func figuresKeepToTheirScheme(t *testing.T, b *tab, c *harness.Client, other *harness.Client) {
	ill := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(500)).URL, once())
	other.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, object{"id": ill.ID})
	c.AwaitLog(c.Publish("order.paid", "1"), events.Exhausted, 1)
	other.AwaitLog(other.Publish("order.paid", "1"), events.Delivered, 1)

	b.enter(harness.AdminToken)
	b.visit("/console/s/*/webhooks?q=" + ill.ID.String())
	require.Equal(t, []string{"0%", "100%"}, eval[[]string](b, `[...document.querySelectorAll("td.rate")].map(e => e.innerText)`))

	b.visit(base(c) + "/")
	b.see("1 webhook is failing")
	c.Change(ill, object{"status": "disabled"})
	b.until(`document.body.innerText.includes("disabled") && !document.body.innerText.includes("failing")`)
}

func aPageSaysWhatIsGone(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook("https://shop.example/", nil)
	gone := func(page string, remove func(), says string) {
		b.visit(base(c) + page)
		b.leave(remove)
		b.see(says)
		require.NotContains(t, b.text(), "Still trying")
	}
	token := newToken(c, "read")
	b.enter(token.Token)
	gone("/logs", func() { c.Must(http.StatusNoContent, "DELETE", "/api/Token/"+token.ID, nil, nil) }, "was revoked")
	b.enter(harness.AdminToken)
	gone("/webhooks/"+hook.ID.String(), func() { c.Must(http.StatusNoContent, "DELETE", hook.Path(), nil, nil) }, "does not exist")
	gone("/", func() { c.Must(http.StatusNoContent, "DELETE", "/api/Scheme/"+c.Scheme, nil, nil) }, "does not exist")
}
