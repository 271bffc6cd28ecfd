package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

func (b *tab) value(name string) string {
	return eval[string](b, `document.querySelector("[name=%s]").value`, name)
}

// idle is the URL of a receiver that the test sends nothing to.
func idle(t *testing.T) string { return harness.NewReceiver(t, harness.Statuses(200)).URL }

func webhookPage(c *harness.Client, hook harness.Webhook) string {
	return base(c) + "/webhooks/" + hook.ID.String()
}

func editBesideAnother(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(idle(t), object{"description": " two\r\nlines "})
	b.enter(harness.AdminToken)
	b.visit(webhookPage(c, hook) + "/edit")
	c.Change(hook, object{"headers": object{"X-Theirs": "1"}, "ordered": true, "policy": "sns"})
	b.fill("description", "mine")
	b.follow("Save")
	b.see("Saved.")
	saved := c.Reread(hook)
	require.Equal(t, []any{"mine", 1, true, "sns"}, []any{saved.Description, len(saved.Headers), saved.Ordered, saved.Policy.Preset})

	b.follow("Edit")
	c.Change(hook, object{"description": "theirs", "rateLimit": 5})
	b.fill("description", "mine again")
	b.follow("Save")
	b.see("Nothing was saved", "Description is now “theirs”")
	require.Equal(t, "theirs", c.Reread(hook).Description)
	b.follow("Save")
	saved = c.Reread(hook)
	require.Equal(t, []any{"mine again", 5.0}, []any{saved.Description, saved.RateLimit})

	// The other forms that edit.
	var scheme events.Scheme
	b.visit(base(c) + "/limits")
	c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"limits": object{"webhooks": 7}}, nil)
	b.fill("backlog", "9")
	b.follow("Save")
	c.Must(http.StatusOK, "GET", "/api/Scheme/"+c.Scheme, nil, &scheme)
	require.Equal(t, events.SchemeLimits{Webhooks: new(7), Backlog: new(9)}, scheme.Limits)

	var eventType events.EventType
	c.Must(http.StatusCreated, "POST", "/api/EventType", object{"name": "edited.twice"}, nil)
	b.visit(base(c) + "/event-types/edit?name=edited.twice")
	c.Must(http.StatusOK, "PATCH", "/api/EventType/edited.twice", object{"deprecated": true}, nil)
	b.fill("description", "mine")
	b.follow("Save")
	c.Must(http.StatusOK, "GET", "/api/EventType/edited.twice", nil, &eventType)
	require.Equal(t, []any{"mine", true}, []any{eventType.Description, eventType.Deprecated})
}

func readAPolicyBack(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(idle(t), object{"policy": object{"preset": "shopify", "timeout": "7s", "window": "2h"}})
	b.enter(manager(c))
	b.visit(webhookPage(c, hook) + "/edit")
	require.Equal(t, []string{"shopify", "timeout: 7s\nwindow: 2h\n"}, []string{b.value("preset"), b.value("overrides")})
	b.see("The webhook is deleted once it has had 9 failed attempts")

	b.fill("maxConcurrency", "5000")
	b.follow("Save")
	b.see("Requests at once: 5000 is not between")
	b.fill("maxConcurrency", "")
	b.fill("overrides", "window: 2h")
	b.follow("Save")
	saved := c.Reread(hook).Policy
	require.Equal(t, "shopify 5s 2h", saved.Preset+" "+saved.Timeout.String()+" "+saved.Window.String())
}

// compareThePolicyTable holds each table to the attempts that are made. A range allows the 30 s of the timeout, which is room for a busy machine.
func compareThePolicyTable(t *testing.T, b *tab, c *harness.Client) {
	b.enter(manager(c))
	for eventType, test := range map[string]struct {
		policy object
		status events.Status
		rows   int
		says   string
	}{
		"window":  {object{"schedule": []string{"1s", "1m"}, "window": "61s"}, events.Exhausted, 1, "No retry starts more than 1m1s"},
		"disable": {object{"schedule": []string{"1s", "1s"}, "jitter": 0.5, "disableAfter": object{"consecutiveFailures": 2}}, events.Skipped, 1, "is disabled once"},
		"never":   {object{"outcomes": object{"3xx": "fail", "4xx": "fail", "5xx": "fail", "timeout": "fail", "connection": "fail"}}, events.Failed, 0, "Not retried: 3xx, 4xx, 5xx"},
	} {
		hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(500)).URL, object{"policy": test.policy, "eventTypes": []string{eventType}})
		id := c.Publish(eventType, `{}`)
		b.visit(webhookPage(c, hook))
		b.see(test.says)
		rows := eval[[]string](b, `[...document.querySelectorAll(".schedule td:last-child")].map(cell => cell.innerText)`)
		require.Len(t, rows, test.rows, eventType)
		attempts := c.AwaitLog(id, test.status, len(rows)+1).WebhookAttempts
		for i, row := range rows {
			var bounds []time.Duration
			for text := range strings.SplitSeq(row, " to ") {
				bound, err := policy.ParseDuration(text)
				require.NoError(t, err)
				bounds = append(bounds, bound)
			}
			require.WithinRange(t, attempts[i+1].CreatedDate, attempts[0].CreatedDate.Add(bounds[0]), attempts[0].CreatedDate.Add(bounds[1]), eventType)
		}
	}
}

func rotateASecret(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	hook := c.AddWebhook(receiver.URL, object{"signature": "github"})
	secret := func() string { return eval[string](b, `document.getElementById("secret").innerText`) }
	sent := 0
	signatures := func() int {
		receiver.Expect(secret())
		c.Publish("order.paid", `{}`)
		sent++
		return len(strings.Fields(receiver.Await(sent)[sent-1].Header.Get("Webhook-Signature")))
	}
	b.enter(manager(c))
	b.visit(webhookPage(c, hook) + "/secret")
	b.see("X-Hub-Signature-256 holds one signature, so it has no grace period")

	b.fill("secret", secret())
	b.fill("grace", "0s")
	b.follow("Rotate the secret")
	b.see("nothing has changed, and it goes on signing")

	b.follow("Rotate the secret")
	b.see("X-Hub-Signature-256 uses the new one from now on", "An older secret signs too until")
	require.Equal(t, 2, signatures())
	b.fill("secret", secret())
	b.fill("grace", "0s")
	b.follow("Rotate the secret")
	b.see("Older ones have stopped")
	require.Equal(t, 1, signatures())

	b.follow("Rotate the secret")
	kept := secret()
	b.follow("End it now")
	require.NotContains(t, b.text(), "grace period is running")
	require.Equal(t, kept, secret())
	require.Equal(t, 1, signatures())
}

func addUnderAllSchemes(t *testing.T, b *tab, c *harness.Client) {
	nameAcmeLtd(c)
	for token, title := range map[string]string{harness.AdminToken: "Acme Ltd (" + c.Scheme + ")", manager(c.In("*")): c.Scheme} {
		b.enter(token)
		b.visit("/console/s/*/webhooks")
		require.Equal(t, "Webhooks · All schemes · Hookline", eval[string](b, "document.title"))
		b.follow("Add a webhook")
		b.until("document.activeElement.name === `q`")
		b.leave(func() { b.press(c.Scheme + "\r") })
		b.follow(strings.Fields(title)[0])
		require.Equal(t, base(c)+"/webhooks/new", b.address())
		require.Equal(t, "Add a webhook · "+title+" · Hookline", eval[string](b, "document.title"))
	}
}
