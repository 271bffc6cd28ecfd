package console

import (
	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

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
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	grace, err := policy.ParseDuration(v.field("grace"))
	if err != nil {
		return v.secretForm(v.field("grace"), invalid("grace: %v", err))
	}
	before, err := v.client.WebhookSecret(v.ctx, hook.ID)
	if err != nil {
		return err
	}
	after, err := v.client.RotateSecret(v.ctx, hook.ID, v.field("secret"), grace)
	switch header := hook.Signature.HeaderWithoutGrace(); {
	case err != nil:
		return v.secretForm(v.field("grace"), err)
	case after.Secret == before.Secret && after.GraceEndDate.Before(before.GraceEndDate):
		v.tell("warn", "That is the present secret, which goes on signing. Older ones have stopped.")
	case after.Secret == before.Secret:
		v.tell("warn", "That is the present secret, so nothing has changed, and it goes on signing. Leave the field empty for a new one.")
	case grace == 0:
		v.tell("good", "The secret is rotated. The old one no longer signs.")
	case header != "":
		v.tell("warn", "The secret is rotated. %s uses the new one from now on, so give it to the receiver at once.", header)
	default:
		v.tell("good", "The secret is rotated. The old one signs too for %s.", policy.Duration(grace))
	}
	return v.redirect(webhookPath(v.Scheme, hook.ID) + "/secret")
}

// endGrace rotates to the present secret, with no grace.
func endGrace(v *visit) error {
	id, err := v.webhookID()
	if err != nil {
		return err
	}
	present, err := v.client.WebhookSecret(v.ctx, id)
	if err == nil {
		_, err = v.client.RotateSecret(v.ctx, id, present.Secret, 0)
	}
	if err != nil {
		return err
	}
	v.tell("good", "Only the present secret signs now.")
	return v.redirect(webhookPath(v.Scheme, id) + "/secret")
}
