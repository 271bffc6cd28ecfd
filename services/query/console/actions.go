package console

import (
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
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
	if window := hook.Policy.Window; window > 0 && hook.Kind() != events.KindPoll {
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
