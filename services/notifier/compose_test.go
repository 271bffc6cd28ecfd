package notifier_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

func assertSays(t *testing.T, m smtptest.Mail, subject string, parts ...string) {
	t.Helper()
	assert.Equal(t, subject, m.Subject)
	for _, part := range parts {
		assert.Contains(t, m.Body, part)
	}
	assert.Contains(t, m.Body, " https://shop.example/hooks\n")
	assert.Contains(t, m.Header.Get("Content-Type"), "text/plain")
	assert.NotContains(t, fmt.Sprint(m), "CANARY")
}

func TestTheFirstMailOfEachKindGoesAtOnce(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.start()
	failed, ended := firstFailure(r.hook), exhaustion(r.hook)
	r.record(failed, ended)
	mails := r.smtp.Wait(t, 2)
	assert.Equal(t, "hookline@sender.example", mails[0].From)
	assert.Equal(t, "ops@shop.example", mails[0].To)
	assertSays(t, mails[0], "[Hookline] Retrying a delivery to shop.example",
		r.hook.ID.String(), "order.created", "status:  503", `"Service Unavailable"`, "2030-01-02T03:04:05Z",
		"X-Scheme: default", "RetryWebhook\n  [\""+failed.Subject+`"]`, "gathered for 1h.")
	assertSays(t, mails[1], "[Hookline] Retry limit reached for a delivery to shop.example",
		"Last status:  none", `"connection refused"`, "Attempts:     12", "no more automatic attempts", "RetryWebhook\n  [\""+ended.Subject+`"]`)
}

func TestADiscardedLogIsNotOfferedForRetry(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.start()
	r.record(exhaustion(r.hook, func(f *events.DeliveryFinished) { f.Discarded = true }))
	m := r.smtp.Wait(t, 1)[0]
	assertSays(t, m, "[Hookline] Retry limit reached for a delivery to shop.example", "discarded the delivery")
	assert.NotContains(t, m.Body, "POST")
}

func TestAPolicyThatEndsAWebhookSaysHowToResume(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.start()
	end := func(hook *registry.Webhook, how policy.DisableAction) {
		require.NoError(t, r.registry.ReportHealth(t.Context(), hook.Key(), registry.Health{
			Created: hook.CreatedDate, Failures: 9, Since: time.Date(2020, 5, 5, 12, 0, 0, 0, time.UTC), End: how, Reason: "9 failures in a row",
		}))
	}
	end(r.hook, policy.DisableWebhook)
	path := "/api/Webhook/" + r.hook.ID.String()
	assertSays(t, r.smtp.Wait(t, 1)[0], "[Hookline] Disabled the webhook to shop.example", "9 failures in a row",
		"PATCH "+path+"\n"+`  {"status": "active"}`, "POST "+path+"/Recover\n"+`  {"since": "2020-05-05T11:00:00Z"}`)

	end(r.webhook("gone@shop.example"), policy.DeleteWebhook)
	m := r.smtp.Wait(t, 2)[1]
	assert.Equal(t, "gone@shop.example", m.To)
	assertSays(t, m, "[Hookline] Deleted the webhook to shop.example", "9 failures in a row", "POST /api/Webhook\n")
}

func TestADigestRecoversFromItsOldestLog(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.smtp.SetDown(true)
	r.start()
	facts := failures(r.hook, 25)
	facts[3].Subject = events.DeriveID(time.Date(2020, 5, 5, 12, 0, 0, 999e6, time.UTC), 1, uuid.Nil).String()
	r.record(facts...)
	r.caughtUp()
	r.smtp.SetDown(false)
	m := r.smtp.Wait(t, 1)[0]
	assertSays(t, m, "[Hookline] Retrying 25 deliveries to shop.example",
		"The latest 10:", facts[24].Subject, `{"since": "2020-05-05T12:00:00Z", "includeRetrying": true}`)
	assert.Equal(t, 10, strings.Count(m.Body, "\nLog: "))
}

func TestAReasonPhraseStaysOneShortQuotedLine(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.start()
	r.record(firstFailure(r.hook, func(a *events.DeliveryAttempted) {
		a.Attempt.ReasonPhrase = "x\"\r\n.\r\nBcc: a@b.example\u202e\x00 " + strings.Repeat("é", 5000)
	}))
	m := r.smtp.Wait(t, 1)[0]
	assert.Regexp(t, `\nReason: +"x\\" \. Bcc: a@b\.example é{89}\.\.\."\n`, m.Body)
	assert.Empty(t, m.Header.Get("Bcc"))
}
