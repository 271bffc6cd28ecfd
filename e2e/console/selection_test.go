package console_test

import (
	"strconv"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

// exhausted gives a scheme a webhook with count logs that have failed for good. Its receiver takes all that follows.
func exhausted(t *testing.T, c *harness.Client, count int) (*harness.Receiver, harness.Webhook) {
	receiver := harness.NewReceiver(t, harness.Statuses(500))
	hook := c.AddWebhook(receiver.URL, once())
	c.PublishMany("order.old", 0, count)
	c.AwaitLogs(count, "status==exhausted")
	receiver.Play(harness.Statuses(200))
	return receiver, hook
}

func (b *tab) back() {
	b.t.Helper()
	from := eval[string](b, "location.href")
	eval[bool](b, "history.back(), true")
	b.until("location.href !== %q", from)
}

// focusedRow is the address of the row that holds the focus, or empty.
func (b *tab) focusedRow() string {
	return eval[string](b, `document.activeElement.closest("tbody tr")?.querySelector("a.row").pathname ?? ""`)
}

func selectionSurvivesBack(t *testing.T, b *tab, c *harness.Client) {
	receiver, _ := exhausted(t, c, 3)
	b.enter(manager(c))
	b.follow("Logs")
	// Until it has refreshed itself, Chromium may keep the page for Back, with its old rows.
	b.until(`performance.getEntriesByType("resource").some(entry => entry.initiatorType === "fetch")`)
	b.press("jxjxjx")
	opened := b.focusedRow()
	b.leave(func() { b.press("\r") })
	c.PublishMany("order.new", 3, 3)
	c.AwaitLogs(3, "status==delivered")

	b.back()
	b.see("order.new", "Retry 3 selected")
	require.Equal(t, []string{"order.old", "order.old", "order.old"},
		eval[[]string](b, `[...document.querySelectorAll("tr:has([name=log]:checked) a.row")].map(a => a.innerText)`))
	require.Equal(t, opened, b.focusedRow())

	b.press("r")
	b.leave(func() { b.press("\r") })
	b.see("Sending 3 logs again")
	require.Equal(t, opened, b.focusedRow(), "the keyboard is where it was before the retry")
	c.AwaitLogs(3, "eventType==order.old,status==delivered")
	b.until(`document.querySelectorAll(".badge.good").length === 6`)
	require.Equal(t, opened, b.focusedRow())
	require.Len(t, receiver.Requests(), 9)

	eval[bool](b, "window.left = true, history.back(), true")
	b.until(`!document.body.innerText.includes("Sending 3")`)
	require.Zero(t, b.count("[name=log]:checked"), "what has been sent is not selected again")
}

func selectionDropsWhatHasLeft(t *testing.T, b *tab, c *harness.Client) {
	exhausted(t, c, 2)
	b.enter(manager(c))
	b.visit(base(c) + "/logs?status=exhausted")
	b.press("jxjx")
	b.leave(func() { b.press("\r") })
	b.follow("Retry now")
	b.see("Last attempt: 200 OK")
	require.Equal(t, "again", eval[string](b, "document.activeElement.id"))
	eval[bool](b, "history.go(-2), true")
	b.see("Retry 1 selected", "are not selected any more")
}

func keysSendNothing(t *testing.T, b *tab, c *harness.Client) {
	receiver, _ := exhausted(t, c, 25)
	b.enter(manager(c))
	b.follow("Logs")

	const box = `document.querySelectorAll("[name=log]")[21]`
	row := eval[string](b, `(e => (e.focus(), e.closest("tr").querySelector("a.row").pathname))(`+box+`)`)
	c.Publish("order.new", "1")
	b.see("order.new")
	require.Equal(t, "log", eval[string](b, "document.activeElement.name"), "a refresh leaves the focus on its checkbox")
	require.Equal(t, row, b.focusedRow())

	b.press(" ")
	b.see("Retry 1 selected")
	b.leave(func() { b.press("\r") })
	require.Equal(t, row, b.address())

	b.back()
	b.press("r")
	require.Equal(t, "Retry 1 selected", eval[string](b, "document.activeElement.innerText"))
	eval[bool](b, `document.querySelector("[name=q]").focus(), true`)
	b.press("ab" + kb.Escape + "j")
	require.Equal(t, "ab", eval[string](b, `document.querySelector("[name=q]").value`))
	require.NotEmpty(t, b.focusedRow())
	require.Len(t, receiver.Requests(), 26)
}

func filtersAgreeAfterBack(t *testing.T, b *tab, c *harness.Client) {
	exhausted(t, c, 2)
	b.enter(manager(c))
	b.visit(base(c) + "/logs?q=order")
	b.fill("q", "other")
	b.leave(func() { b.fill("status", "delivered") })
	b.back()
	require.Equal(t, "order||2", eval[string](b, `["q", "status"].map(name => document.querySelector("[name=" + name + "]").value).join("|")`)+"|"+strconv.Itoa(b.count("a.row")))
}
