package console_test

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func strangersText(t *testing.T, b *tab, c *harness.Client) {
	const markup = `"'></textarea></pre></title><marquee>hi</marquee>`
	receiver := harness.NewReceiver(t, harness.Raw("HTTP/1.1 500 "+markup+"\r\nConnection: close\r\n\r\n"+markup))
	c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"name": markup}, nil)
	c.Publish("order.unmatched", strconv.Quote(markup))
	hook := c.AddWebhook(receiver.URL+"/"+markup, object{
		"description": markup, "filter": "type != " + strconv.Quote(markup), "policy": once()["policy"],
		"signature": object{"header": "X-Own", "format": markup + "{signature}"},
	})
	log := c.AwaitLog(c.Publish("order.paid", strconv.Quote(markup)), events.Exhausted, 1)

	b.enter(harness.AdminToken)
	webhook := "/webhooks/" + hook.ID.String()
	for _, page := range []string{
		"/", "/logs", "/logs?q=" + url.QueryEscape("<marquee>"), "/logs/" + log.ID.String(), "/events", "/webhooks",
		"/published", "/event?id=" + log.EventID, webhook + "/replay",
		webhook, webhook + "/edit", webhook + "/secret", webhook + "/recover", webhook + "/delete", "/limits", "/../../schemes?q=" + c.Scheme,
	} {
		b.visit(base(c) + page)
		require.Contains(t, eval[string](b, "document.body.textContent"), "<marquee>hi</marquee>", page)
		require.Zero(t, b.count("marquee"), page)
	}
}

func darkAndPhone(t *testing.T, b *tab, c *harness.Client) {
	long := strings.Repeat("long", 60)
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(500)).URL+"/"+long, object{"description": long, "eventTypes": []string{"order." + long[:100]}})
	log := c.AwaitLog(c.Publish("order."+long[:100], strconv.Quote(long)), events.Retrying, 1)
	c.Publish("cart."+long[:100], `1`)
	b.enter(manager(c))

	background := func() string { return eval[string](b, "getComputedStyle(document.body).backgroundColor") }
	before := background()
	b.click("Switch between light and dark")
	after := background()
	require.NotEqual(t, before, after)

	b.do(chromedp.EmulateViewport(360, 740))
	webhook := "/webhooks/" + hook.ID.String()
	for _, page := range []string{
		"/", "/logs", "/events", "/published", "/event?id=" + log.EventID, "/logs/" + log.ID.String(),
		"/webhooks", webhook, webhook + "/edit", webhook + "/recover", "/usage",
	} {
		b.visit(base(c) + page)
		require.Equal(t, after, background(), page)
		require.LessOrEqual(t, eval[int](b, "document.documentElement.scrollWidth"), 360, page)
	}
}
