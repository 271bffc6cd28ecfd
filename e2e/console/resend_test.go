package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func aRetryShowsUntilItsOutcome(t *testing.T, b *tab, c *harness.Client) {
	receiver, hook := exhausted(t, c, 3)
	page := base(c) + "/webhooks/" + hook.ID.String()
	c.Change(hook, object{"status": "paused"})
	b.enter(manager(c))
	b.follow("Logs")
	b.follow("order.old")
	b.see("Resuming that does not send this log again")
	require.NotContains(t, b.text(), "waits")
	b.follow("Retry now")
	b.see("Resending…", "the manual retry waits until that is resumed")
	require.NotContains(t, b.text(), "Retry now")
	log := b.address()

	// As a tab would that was opened before the retry.
	b.leave(func() { eval[bool](b, `document.getElementById("again").form.submit(), true`) })
	b.see("Left out 1 log whose manual retry is already under way")

	b.visit(page + "/recover")
	b.see("1 manual retry is waiting or running", "nothing is sent until it is resumed")
	b.follow("Send them again")
	b.see("Sending 2 logs again")
	b.until(`[...document.querySelectorAll("td.status")].filter(e => e.innerText.includes("resending")).length === 3`)
	require.Zero(t, b.count("[name=log]:enabled"))
	b.visit(page + "/recover")
	b.follow("Send them again")
	b.see("nothing was sent")

	answer := make(chan struct{})
	receiver.Play(func(_ http.ResponseWriter, r harness.Request) {
		select {
		case <-answer:
		case <-r.Gone:
		}
	})
	b.visit(page)
	b.follow("Resume")
	receiver.Await(4)
	b.see("3 manual retries are waiting or running")
	b.follow("See which")
	require.Equal(t, 3, b.count("a.row"))
	b.visit(log)
	b.see("Manual retry is queued or running")
	close(answer)
	b.see("Last attempt: 200 OK", "Send again")
	c.AwaitLogs(3, "status==delivered,retryRequestedDate==null")
	require.Len(t, receiver.Requests(), 6)
}

func aDroppedRetryIsNotShown(t *testing.T, b *tab, c *harness.Client) {
	_, hook := exhausted(t, c, 1)
	c.Change(hook, object{"status": "paused"})
	b.enter(manager(c))
	b.follow("Logs")
	b.follow("order.old")
	b.follow("Retry now")
	b.see("Resending…")
	c.Change(hook, object{"status": "disabled"})
	b.see("enable its webhook first")
	b.until(`!document.body.innerText.includes("Manual retry")`)
}

func oneBadLogStopsNoBulkRetry(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(500))
	hooks := map[string]harness.Webhook{}
	for _, name := range []string{"fine", "deleted", "disabled"} {
		hooks[name] = c.AddWebhook(receiver.URL+"/"+name, once())
	}
	c.Publish("order.paid", "1")
	c.AwaitLogs(3, "status==exhausted")
	receiver.Play(harness.Statuses(200))
	b.enter(manager(c))
	b.follow("Logs")
	eval[bool](b, `document.getElementById("all").click(), true`)
	c.Must(http.StatusNoContent, "DELETE", hooks["deleted"].Path(), nil, nil)
	c.Change(hooks["disabled"], object{"status": "disabled"})

	b.follow("Retry 3 selected")
	b.see("Sending 1 log again. Left out 2 logs")
	c.AwaitLogs(1, "status==delivered")
	for _, name := range []string{"deleted", "disabled"} {
		row := eval[string](b, `[...document.querySelectorAll("tr:has([name=log]:disabled)")].find(e => e.innerText.includes(%q)).innerText`, "/"+name)
		require.Contains(t, row, "webhook "+name)
	}
}

func pauseAndRecoverExplainThemselves(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(500)).URL, object{"policy": object{"schedule": []string{"1h"}, "window": "2h"}})
	c.AwaitLog(c.Publish("order.paid", "1"), events.Retrying, 1)
	b.enter(manager(c))
	b.visit(base(c) + "/webhooks/" + hook.ID.String())
	b.follow("Pause")
	b.see("The retry window of 2h keeps running", "waits: webhook paused")
	require.Equal(t, "Resume", eval[string](b, "document.activeElement.innerText"))
	b.follow("order.paid")
	b.see("it waits until that is resumed", "window of 2h")
	require.NotContains(t, strings.ToLower(b.text()), "is due in")

	b.back()
	b.follow("Recover")
	b.see("when each event was received", "a day before the webhook began to fail", "still retrying have not ended")
	b.follow("Send them again")
	b.see("Left out 1 log that will be retried automatically")
	b.click("Also those that wait")
	b.press("\r") // It does not send the form, or the next step would find no button.
	b.follow("Send them again")
	b.see("Sending 1 log again")
}

func resendToADisabledWebhook(t *testing.T, b *tab, c *harness.Client) {
	receiver, hook := exhausted(t, c, 1)
	b.enter(manager(c))
	for page, button := range map[string]string{"/replay": "Send what it missed", "/recover": "Send them again"} {
		b.visit(webhookPage(c, hook) + page)
		c.Change(hook, object{"status": "disabled"})
		b.follow(button)
		b.see("Nothing was sent, because the webhook is disabled")
		b.follow("Enable the webhook")
		require.Equal(t, webhookPage(c, hook)+page, b.address())
	}
	c.Change(hook, object{"status": "paused"})
	b.visit(webhookPage(c, hook) + "/replay")
	b.see("nothing is sent until it is resumed")
	require.Len(t, receiver.Requests(), 1)
}
