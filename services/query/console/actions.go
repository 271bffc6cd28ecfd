package console

import (
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/policy"
)

var statusNotices = map[events.WebhookStatus]string{
	events.Active:   "The webhook is active.",
	events.Paused:   "The webhook is paused. Its deliveries wait, and use no attempts.",
	events.Disabled: "The webhook is disabled. New events are logged as skipped.",
}

func setStatus(v *visit) error {
	id, err := v.webhookID()
	if err != nil {
		return err
	}
	hook, err := v.client.UpdateWebhook(v.ctx, id, client.WebhookInput{Status: events.WebhookStatus(v.field("status"))})
	if err != nil {
		return err
	}
	v.tell("good", "%s", statusNotices[hook.Status])
	return v.redirect(v.returnTo(webhookPath(v.Scheme, id)))
}

func testWebhook(v *visit) error {
	id, err := v.webhookID()
	if err != nil {
		return err
	}
	sent, err := v.client.TestWebhookWith(v.ctx, id, v.field("type"), nil)
	if err != nil {
		return err
	}
	return v.redirect(logPath(v.Scheme, sent.LogID) + "?new=1")
}

type secretPage struct {
	Hook         events.Webhook
	Secret       client.Secret
	Grace, Error string
}

func showSecret(v *visit) error { return v.secretForm("24h", nil) }

func (v *visit) secretForm(grace string, failure error) (err error) {
	p := secretPage{Grace: grace}
	if p.Hook, err = v.pathWebhook(); err != nil {
		return err
	}
	if p.Secret, err = v.client.WebhookSecret(v.ctx, p.Hook.ID); err != nil {
		return err
	}
	var status int
	status, p.Error = v.outcome(failure)
	return render(v, status, "secret", "Signing secret", p)
}

func rotateSecret(v *visit) error {
	id, err := v.webhookID()
	if err != nil {
		return err
	}
	grace, err := policy.ParseDuration(v.field("grace"))
	if err != nil {
		return v.secretForm(v.field("grace"), invalid("grace: %v", err))
	}
	if _, err := v.client.RotateSecret(v.ctx, id, v.field("secret"), grace); err != nil {
		return v.secretForm(v.field("grace"), err)
	}
	if grace == 0 {
		v.tell("good", "The secret is rotated. The old one no longer signs.")
	} else {
		v.tell("good", "The secret is rotated. The old one signs too for %s.", policy.Duration(grace))
	}
	return v.redirect(webhookPath(v.Scheme, id) + "/secret")
}

// rangePage is the form of Recover, or of Replay.
type rangePage struct {
	Hook                events.Webhook
	Since, Until, Error string
	IncludeRetrying     bool
}

func rangeFrom(hook events.Webhook, since time.Time) rangePage {
	return rangePage{Hook: hook, Since: since.UTC().Format("2006-01-02T15:04")}
}

// showRecovery offers the last day, or from a day before the webhook began to fail.
func showRecovery(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	since := time.Now()
	if hook.FailingSince != nil {
		since = *hook.FailingSince
	}
	return render(v, http.StatusOK, "recover", "Recover", rangeFrom(hook, since.Add(-24*time.Hour)))
}

func recoverLogs(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	p := rangePage{Hook: hook, Since: v.field("since"), Until: v.field("until"), IncludeRetrying: v.field("includeRetrying") != ""}
	var count int
	period, err := p.period()
	if err == nil {
		count, err = v.client.Recover(v.ctx, hook.ID, client.Recovery{Since: period.Since, Until: period.Until, IncludeRetrying: p.IncludeRetrying})
	}
	if err == nil && count == 0 {
		err = refusal(http.StatusOK, "No log of that range has ended undelivered, so nothing was sent.")
	}
	if err != nil {
		var status int
		status, p.Error = v.outcome(err)
		return render(v, status, "recover", "Recover", p)
	}
	v.tell("good", "Sending %s again.", english.Plural(count, "log", ""))
	return v.redirect(v.Base() + "/logs?webhook=" + hook.ID.String())
}

func (p *rangePage) period() (r client.EventRange, err error) {
	if r.Since, err = sieve.ParseTime(p.Since); err != nil {
		return r, invalid("since: %v", err)
	}
	if p.Until != "" {
		// The form's fields cannot hold a date alone, so its midnight stands for it.
		until, err := sieve.ParseMoment(strings.TrimSuffix(p.Until, "T00:00"))
		if err != nil {
			return r, invalid("until: %v", err)
		}
		r.Until = until.EndOfRange(r.Since)
	}
	return r, nil
}

// showReplay offers the last day.
func showReplay(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "replay", "Replay", rangeFrom(hook, time.Now().Add(-24*time.Hour)))
}

func replayEvents(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	p := rangePage{Hook: hook, Since: v.field("since"), Until: v.field("until")}
	var done client.Replayed
	period, err := p.period()
	if err == nil {
		done, err = v.client.Replay(v.ctx, hook.ID, period)
	}
	if err == nil && done == (client.Replayed{}) {
		err = refusal(http.StatusOK, "The webhook has a log of every event of that range that it matches, so nothing was sent.")
	}
	if err != nil {
		var status int
		status, p.Error = v.outcome(err)
		return render(v, status, "replay", "Replay", p)
	}
	if sending := english.Plural(done.Count, "event", ""); done.Through.IsZero() {
		v.tell("good", "Sending %s that the webhook had missed.", sending)
	} else {
		v.tell("warn", "Sending %s that the webhook had missed. The newest events are still queued, and were left out: replay again later.", sending)
	}
	return v.redirect(v.Base() + "/logs?webhook=" + hook.ID.String())
}

func confirmDeletion(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "delete", "Delete the webhook", hook)
}

func deleteWebhook(v *visit) error {
	id, err := v.webhookID()
	if err == nil {
		err = v.client.DeleteWebhook(v.ctx, id)
	}
	if err != nil {
		return err
	}
	v.tell("good", "The webhook is deleted. Its logs stay.")
	return v.redirect(v.Base() + "/webhooks")
}
