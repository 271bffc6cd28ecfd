package console_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func findWhyAndRetry(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, func(w http.ResponseWriter, _ harness.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, "down for maintenance")
	})
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL+"/healthy", object{"eventTypes": []string{"user.*"}})
	c.AddWebhook(receiver.URL+"/broken", object{"eventTypes": []string{"order.*"}, "policy": object{"schedule": []string{"2h30m"}}})
	c.AwaitLog(c.Publish("user.created", `{"name":"Someone else"}`), events.Delivered, 1)
	c.AwaitLog(c.Publish("order.paid", `{"customer":"Smith, Ann | Co","total":12345678901234567890}`), events.Retrying, 1)

	b.enter(manager(c))
	b.see("1 webhook is failing", "1 delivery waits for a retry", "50% of attempts")
	require.Contains(t, eval[string](b, `document.querySelector("a.row").innerText`), "/broken")
	require.Equal(t, 2, b.count(".chart rect:not(.hover)"))

	b.search("smith, ann | co")
	require.Equal(t, 1, b.count("a.row"))
	b.follow("order.paid")
	b.see("Not delivered yet", "503 Service Unavailable", "down for maintenance", "counts 503 as a failure", "due in 2 h", `"total": 12345678901234567890`)
	receiver.Play(harness.Statuses(200))
	b.follow("Retry now")
	b.see("Last attempt: 200 OK", "manual")
	require.Len(t, receiver.Requests(), 2)
}

func followFilterAndRetry(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	c.AddWebhook(receiver.URL, once())
	b.enter(manager(c))
	b.follow("Logs")
	b.see("No deliveries yet")
	c.Publish("first.fine", `1`)
	b.see("first.fine", "200 OK")
	receiver.Play(harness.Statuses(500, 200))
	c.PublishMany("then.broken", 0, 3)
	b.until(`document.querySelectorAll(".badge.bad").length === 3`)

	b.leave(func() { b.fill("status", "undelivered") })
	require.Equal(t, base(c)+"/logs?status=undelivered", b.address())
	require.NotContains(t, b.text(), "first.fine")
	b.press("jxjx")
	b.see("Held while you work")
	b.follow("Retry 2 selected")
	b.see("Sending 2 logs again")
	b.until(`document.querySelectorAll("a.row").length === 1`)
	require.Len(t, receiver.Requests(), 6)

	b.visit(base(c) + "/logs?filters=colour==red")
	b.see("cannot be shown", "colour")
}

func pageThroughLogs(t *testing.T, b *tab, c *harness.Client) {
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	c.PublishMany("order.paid", 0, 53)
	c.AwaitLogs(53, "status==delivered")
	b.enter(manager(c))
	b.visit(base(c) + "/logs?period=1h&q=order")
	require.Equal(t, 50, b.count("a.row"))
	b.follow("Older")
	require.Equal(t, 3, b.count("a.row"))
	b.follow("Newest")
	require.Equal(t, base(c)+"/logs?period=1h&q=order", b.address())
}

func findUndelivered(t *testing.T, b *tab, c *harness.Client, server *harness.Server) {
	id := c.Publish("cart.left", `{"cart":7}`)
	_, js := server.Publisher()
	_, err := js.Publish(t.Context(), events.PublishSubject(c.Scheme, "cart.broken"), []byte("not JSON at all"))
	require.NoError(t, err)

	b.enter(manager(c))
	b.search(id)
	b.see("went to no webhook", "unmatched", "cart.left")
	b.follow("Clear the filters")
	b.follow("Rejected and unmatched")
	b.see("cart.left", "rejected")
	b.click("cart.broken")
	b.see("not JSON at all")
}
