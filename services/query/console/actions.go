package console

import (
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

func statusNotice(hook *events.Webhook) string {
	switch hook.Status {
	case events.Paused:
		return "The webhook is paused."
	case events.Disabled:
		return "The webhook is disabled. New events are logged as skipped."
	}
	return "The webhook is active."
}

// pauseNote says what a pause does to a webhook's deliveries.
func pauseNote(hook *events.Webhook) string {
	note := "Its deliveries wait until it is resumed, and use no attempts."
	if window := hook.Policy.Window; window > 0 {
		note += " The retry window of " + window.String() + " keeps running: a delivery whose first attempt is older than that by then ends as exhausted. " +
			"Recover can send those."
	}
	return note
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
	v.tell("good", "%s", statusNotice(&hook))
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
