package query

import (
	"html"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hookline/hookline/events"
)

func TestAFilterThatCannotBeMeantIsAnsweredWithAWarning(t *testing.T) {
	c := start(t, withConsole)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	c.log(hook, "1", events.Exhausted)
	for query, want := range map[string]string{
		"WebhookLog?filters=status==exausted":    `"exausted" matches no status; the values are pending, retrying, failed, exhausted, skipped, cancelled, delivered`,
		"Webhook?filters=status==enabled":        `"enabled" matches no status; the values are active, paused, disabled`,
		"Webhook?filters=signature==hmac":        `"hmac" matches no signature; the values are standard, ed25519, github, shopify, stripe, svix, custom`,
		"Webhook?filters=policy.preset==default": `"default" matches no policy.preset; the values are loyale, standard, sns, shopify, github, svix`,
	} {
		a := c.get("/api/" + query).is(http.StatusOK)
		assert.Equal(t, "[]", a.body, query)
		assert.Equal(t, []string{want}, a.header.Values("Hookline-Warning"), query)
	}
	for _, query := range []string{"WebhookLog?filters=status==failed", "Webhook?filters=signature==custom,description==none"} {
		assert.Empty(t, c.get("/api/"+query).is(http.StatusOK).header.Values("Hookline-Warning"), query)
	}

	page := c.browser().signIn().get("/console/s/default/logs?filters=" + url.QueryEscape("status==<b>exausted")).is(http.StatusOK).body
	assert.Contains(t, page, html.EscapeString(`"<b>exausted" matches no status`))
}
