package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

var operational = []string{events.EventWebhookFailing, events.EventWebhookRecovered, events.EventWebhookDisabled, events.EventDeliveryExhausted}

func types(requests []harness.Request) (all []string) {
	for _, r := range requests {
		all = append(all, r.Header.Get("Hookline-Event-Type"))
	}
	return all
}

func awaitStatus(t *testing.T, c *harness.Client, hook harness.Webhook, status events.WebhookStatus) {
	t.Helper()
	harness.Until(t, "the webhook to be "+string(status), func() bool { return c.Reread(hook).Status == status })
}

func TestSustainedFailure(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cases(t, s, map[string]func(*testing.T, *harness.Client){
		"a dead letter holds the payload and the outcome": func(t *testing.T, c *harness.Client) {
			_, hook := receive(t, c, harness.Statuses(404), object{"policy": "sns"})
			log := c.AwaitLog(c.Publish("a", `{"n": 1}`), events.Failed, 1)
			letters := s.Facts(events.DeadSubject(c.Scheme, hook.ID))
			require.Len(t, letters, 1)
			letter := letters[0].Data.(*events.DeliveryDeadLettered)
			require.Equal(t, []any{log.ID.String(), `{"n": 1}`, 404}, []any{letters[0].Subject, letter.Payload, letter.Outcome.LastStatusCode})
		},
		"Recover leaves out what is discarded": func(t *testing.T, c *harness.Client) {
			_, hook := receive(t, c, harness.Statuses(500), object{"policy": object{"preset": "github", "onExhausted": "discard"}})
			require.True(t, c.AwaitLog(c.Publish("a", "1"), events.Exhausted, 1).Discarded)
			require.Zero(t, recoverAll(c, hook, true))
		},
		"no request follows a 410": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(410), object{"policy": "standard", "maxConcurrency": 1})
			c.PublishMany("a", 0, 30)
			c.AwaitLogs(30, "inProgress==false")
			require.Equal(t, events.Disabled, c.Reread(hook).Status)
			require.Equal(t, 29, c.Count("status==skipped"))
			require.Len(t, r.Requests(), 1)
		},
		"a success, and enabling, start the count again": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(500, 500, 200), object{"policy": object{
				"schedule": []string{"100ms", "100ms", "1h"}, "disableAfter": object{"consecutiveFailures": 3},
			}})
			for range 2 {
				c.AwaitLog(c.Publish("a", "1"), events.Delivered, 3)
			}
			r.Play(harness.Statuses(500))
			require.Len(t, c.AwaitLog(c.Publish("a", "1"), events.Skipped, 3).WebhookAttempts, 3)
			r.Play(harness.Statuses(500, 500, 200))
			c.Change(hook, object{"status": "active"})
			c.AwaitLog(c.Publish("a", "1"), events.Delivered, 3)
		},
		"operational webhooks are told": func(t *testing.T, c *harness.Client) {
			watcher, _ := receive(t, c, harness.Statuses(200), object{"eventTypes": operational})
			r, hook := receive(t, c, harness.Statuses(500), object{"policy": object{"preset": "standard", "schedule": []string{}}})
			c.Publish("a", "1")
			require.ElementsMatch(t, []string{events.EventWebhookFailing, events.EventDeliveryExhausted}, types(watcher.Await(2)))
			r.Play(harness.Statuses(200))
			c.Publish("a", "2")
			require.Equal(t, events.EventWebhookRecovered, types(watcher.Await(3))[2])
			r.Play(harness.Statuses(410))
			c.Publish("a", "3")
			require.ElementsMatch(t, []string{events.EventWebhookFailing, events.EventWebhookDisabled}, types(watcher.Await(5))[3:])
			for _, told := range watcher.Requests() {
				require.Contains(t, told.Body, hook.ID.String())
			}
			require.Len(t, r.Requests(), 3, "a webhook for all types gets none of them")
		},
		"operational webhooks that fail set off no loop": func(t *testing.T, c *harness.Client) {
			watchers := harness.NewReceiver(t, harness.Statuses(500, 200))
			c.AddWebhook(watchers.URL, object{"eventTypes": operational, "policy": waits()})
			c.AddWebhook(watchers.URL, object{"eventTypes": operational, "policy": waits("1200ms")})
			receive(t, c, harness.Statuses(500), object{"policy": waits()})
			c.Publish("a", "1")
			c.AwaitLogs(5, "inProgress==false")
			requireNoMore(t, watchers, 2+4, time.Now().Add(2*time.Second))
		},
	})
}

func TestMailTellsOfFailuresAndNothingLeaksASecret(t *testing.T) {
	t.Parallel()
	smtp := smtptest.Start(t, smtptest.Config{})
	smtp.SetDown(true)
	s := harness.Start(t, harness.Flag("smtp-url", "smtp://"+smtp.Addr), harness.Flag("log-level", "debug"))
	hook := s.AddWebhook(harness.Refusing(t)+"/h?token=CANARY", object{
		"email": "ops@shop.example", "headers": object{"Authorization": "Bearer CANARY"}, "policy": waits("100ms"),
	})
	log := s.AwaitLog(s.Publish("order.created", `"PAYLOAD"`), events.Exhausted, 2)
	s.Crash()
	smtp.SetDown(false)
	smtp.Wait(t, 2)

	_, gone := receive(t, s.Client, harness.Statuses(410), object{"email": "gone@shop.example", "policy": "standard"})
	s.Must(202, "POST", gone.Path()+"/Test", nil, nil)
	awaitStatus(t, s.Client, gone, events.Disabled)
	mails := smtp.Wait(t, 3)
	require.Len(t, mails, 3)
	require.Regexp(t, "Retrying", mails[0].Subject+mails[1].Subject)
	require.Regexp(t, "Retry limit reached", mails[0].Subject+mails[1].Subject)
	for _, mail := range mails[:2] {
		require.Equal(t, "ops@shop.example", mail.To)
		require.Contains(t, mail.Body, log.ID.String())
		require.Contains(t, mail.Body, "connection refused")
	}
	require.Equal(t, "gone@shop.example", mails[2].To)
	require.Contains(t, mails[2].Body, "Recover")

	require.NotContains(t, fmt.Sprint(mails), "PAYLOAD")
	for _, text := range []string{
		fmt.Sprint(mails), s.Output(), log.WebhookAttempts[0].ReasonPhrase,
		string(s.Must(http.StatusOK, "GET", "/metrics", nil, nil).Body), fmt.Sprint(s.Reread(hook).Headers),
	} {
		require.NotContains(t, text, "CANARY")
	}
}
