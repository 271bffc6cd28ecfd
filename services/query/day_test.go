package query

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookline/hookline/events"
)

func TestADateIsAWholeDayInListsAndInTheRecord(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	token := read[createdToken](c.post("/api/Token", `{"name": "a", "scopes": ["read"], "expiresDate": "2999-03-01 12:00"}`))
	scheme := read[events.Scheme](c.get("/api/Scheme/default"))
	for list, at := range map[string]time.Time{
		"/api/Webhook?filters=createdDate": hook.CreatedDate, "/api/Webhook?filters=updatedDate": hook.UpdatedDate,
		"/api/Token?filters=expiresDate": *token.ExpiresDate, "/api/Scheme?filters=createdDate": scheme.CreatedDate,
	} {
		assert.NotEqual(t, "[]", c.get(list+"=="+at.Format(time.DateOnly)).is(http.StatusOK).body, list)
		assert.Equal(t, "[]", c.get(list+"!="+at.Format(time.DateOnly)).is(http.StatusOK).body, list)
	}

	day := c.facts(events.TypeWebhookCreated)[0].Time.Format(time.DateOnly)
	for _, path := range []string{"/api/Audit", "/api/Audit/Export"} {
		assert.Contains(t, c.get(path+"?since="+day+"&until="+day).is(http.StatusOK).body, hook.ID.String(), path)
		assert.NotContains(t, c.get(path+"?since=2020-01-01&until="+day).is(http.StatusOK).body, hook.ID.String(), path)
	}
}

func TestRecoverTakesTheSameDateTwiceForThatDay(t *testing.T) {
	c := start(t, withConsole)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	midnight := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, offset := range []time.Duration{-time.Microsecond, 0, 12 * time.Hour, 24*time.Hour - time.Microsecond, 24 * time.Hour} {
		log := story(hook, "1", events.DeliveryFinished{Status: events.Exhausted})
		log[0].Time = midnight.Add(offset)
		c.apply(log...)
	}
	for body, want := range map[string]int{
		`{"since": "2026-03-01", "until": "2026-03-01"}`:                     3,
		`{"since": "2026-03-01T00:00:00Z", "until": "2026-03-01T00:00:00Z"}`: 1,
		`{"since": "2026-02-28", "until": "2026-03-01"}`:                     2,
	} {
		assert.Equal(t, want, read[retryCount](c.post(path+"/Recover", body).is(http.StatusAccepted)).Count, body)
	}

	for _, day := range []string{"2026-03-01", "2026-03-01T00:00"} {
		before := len(c.retried())
		form := url.Values{"since": {day}, "until": {day}}
		c.browser().signIn().post("/console/s/default/webhooks/"+hook.ID.String()+"/recover", form.Encode()).is(http.StatusSeeOther)
		assert.Len(t, c.retried()[before:], 3, day)
	}
}
