package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func searchFindsWhatIsRead(t *testing.T, b *tab, c *harness.Client) {
	const payload = `{"name":"Jos\u00e9","firm":"AT\u0026T","site":"https:\/\/shop.example\/a","amount":4711,"order":"inv-7"}`
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, object{"eventTypes": []string{"order.*"}})
	c.Publish("cart.left", payload)
	c.Publish("order.paid", payload)
	c.Must(http.StatusAccepted, "POST", "/api/Event", object{"id": "inv-7", "type": "order.billed", "data": 1}, nil)
	c.AwaitLogs(2, "status==delivered")
	b.enter(manager(c))

	for _, text := range []string{"José", "at&t", "https://shop.example/a", `"amount": 4711`} {
		b.visit(base(c) + "/logs?q=" + url.QueryEscape(text))
		b.see("order.paid", "cart.left")
		require.NotContains(t, b.text(), "order.billed")
	}
	for _, page := range []string{"/logs", "/published"} {
		b.visit(base(c) + page + "?q=inv-7")
		b.see("order.paid", "order.billed")
		b.follow("Show only those with this id")
		require.Equal(t, []string{"order.billed"}, eval[[]string](b, `[...document.querySelectorAll("a.row")].map(a => a.innerText)`))
	}
	b.visit(base(c) + "/published?q=José")
	require.Equal(t, 2, b.count("a.row"))

	b.visit(base(c) + "/logs?q=inv-7&status=exhausted")
	b.see("There are deliveries with this id, but none passes the other filters")
	require.NotContains(t, b.text(), "not sent")

	c.Must(http.StatusBadRequest, "POST", "/api/Event", object{"id": "refused-1", "type": "no type", "data": 1}, nil)
	for _, page := range []string{"/logs?q=", "/published?q=", "/events?q=", "/event?id="} {
		b.visit(base(c) + page + "refused-1")
		b.see("refused over REST is not kept")
	}
}

func findAmongManyWebhooks(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(500, 200))
	for i := range 101 {
		c.AddWebhook(fmt.Sprintf("%s/a/%d", receiver.URL, i), object{"eventTypes": []string{"none"}})
	}
	longer := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL+"/z", object{"eventTypes": []string{"cart.*"}})
	last := c.AddWebhook(receiver.URL+"/z", object{"eventTypes": []string{"order.*"}, "policy": object{"schedule": []string{"1s"}}})
	c.Publish("cart.left", "1")
	c.AwaitLog(c.Publish("order.paid", "1"), events.Delivered, 2)
	harness.Until(t, "the webhook to recover", func() bool { return c.Reread(last).FailingSince == nil })

	b.enter(manager(c))
	require.Equal(t, base(c)+"/webhooks/"+last.ID.String(), eval[string](b, `document.querySelector("a.row").pathname`), "the one with failures is first, though it is the newest")

	for typed, logs := range map[string]int{last.URL: 1, last.ID.String(): 1, "/Z": 2, "/a/1": 0} {
		b.visit(base(c) + "/logs")
		b.fill("webhook", typed)
		b.leave(func() { b.press("\r") })
		require.Equal(t, logs, b.count("a.row"), typed)
	}

	b.follow("Webhooks")
	b.follow("Next")
	b.follow("Next")
	b.follow("Previous")
	require.Equal(t, base(c)+"/webhooks?page=2", b.address())
	b.follow("Previous")
	require.Equal(t, base(c)+"/webhooks", b.address())
	b.search(longer.ID.String())
	require.Equal(t, []string{longer.URL}, eval[[]string](b, `[...document.querySelectorAll("a.row")].map(a => a.innerText)`))
}
