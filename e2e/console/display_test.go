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

func lineBreaks(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, object{
		"description": "Billing\r\nOwned by finance", "filter": "true &&\n\ttrue", "metadata": object{"note": "one\ntwo"},
	})
	c.AwaitLog(c.Publish("order.paid", "{\n  \"total\": 1\n}"), events.Delivered, 1)
	b.enter(manager(c))
	for page, shows := range map[string]string{
		"/webhooks": "Billing Owned by finance", "/webhooks/" + hook.ID.String(): "Billing\nOwned by finance", "/published": `"total":`,
	} {
		b.visit(base(c) + page)
		b.see(shows)
		require.NotRegexp(t, `\\[nrt]`, b.text(), page)
	}
}

func phoneCutsNothing(t *testing.T, b *tab, c *harness.Client) {
	start := harness.NewReceiver(t, harness.Statuses(500)).URL + strings.Repeat("/hooks/incoming", 10)
	c.AddWebhook(start+"/europe", once())
	c.AddWebhook(start+"/america", once())
	c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"name": "Northwind Traders International Holdings, staging"}, nil)
	c.Publish("order.paid", "1")
	c.AwaitLogs(2, "status==exhausted")
	b.enter(harness.AdminToken)
	b.do(chromedp.EmulateViewport(360, 740))

	for _, page := range []string{"/../../schemes?q=" + c.Scheme, "/webhooks", "/logs"} {
		b.visit(base(c) + page)
		require.Empty(t, eval[[]string](b, `[...document.querySelectorAll(".scheme, .segments, td.main, td.main .mono, td.target")]
			.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)`), page)
	}
	b.see("/europe", "/america")
	require.InDelta(t, 24, eval[float64](b, `document.querySelector("[name=log]").getBoundingClientRect().width`), 0)
	require.GreaterOrEqual(t, eval[int](b, `(e => Math.min(e.offsetWidth, e.offsetHeight))(document.querySelector("td.pick label"))`), 44)
	b.click("Select all")
	b.see("Retry 2 selected")
}
