package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func seeWhereARedirectPoints(t *testing.T, b *tab, c *harness.Client) {
	const target = "https://shop.example/<b>new</b>"
	c.AddWebhook(harness.NewReceiver(t, harness.Raw("HTTP/1.1 308 Moved\r\nLocation: "+target+"\r\n\r\n")).URL, once())
	log := c.AwaitLog(c.Publish("order.paid", "1"), events.Exhausted, 1)
	b.enter(manager(c))
	b.visit(base(c) + "/logs/" + log.ID.String())
	b.see("Redirects to " + target)
	require.Zero(t, b.count(".timeline a"), "a receiver's text is no link")
}
