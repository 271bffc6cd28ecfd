package console

import (
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
	"github.com/hookline/hookline/signature"
)

var signatures = []signature.Method{signature.Standard, signature.Ed25519, signature.GitHub, signature.Shopify, signature.Stripe}

type editPage struct {
	webhookForm
	// Hook is nil for a new webhook.
	Hook       *events.Webhook
	Presets    []string
	Signatures []signature.Method
	Terms      terms
	Error      string
}

func (v *visit) showForm(hook *events.Webhook, f webhookForm, failure error) error {
	p := editPage{webhookForm: f, Hook: hook, Presets: policy.Presets(), Signatures: signatures, Terms: v.preview(hook, &f)}
	var status int
	status, p.Error = v.outcome(failure)
	if hook == nil {
		return render(v, status, "edit", "Add a webhook", p)
	}
	return render(v, status, "edit", "Edit the webhook", p)
}

func showNewWebhook(v *visit) error {
	if v.Across() {
		v.tell("warn", "Choose the scheme that the webhook is for.")
		return v.redirect(root + "schemes")
	}
	return v.showForm(nil, webhookForm{}, nil)
}

func createWebhook(v *visit) error {
	f := v.postedForm()
	in, err := f.input(nil)
	if err != nil {
		return v.showForm(nil, f, err)
	}
	created, err := v.client.CreateWebhook(v.ctx, in)
	if err != nil {
		return v.showForm(nil, f, err)
	}
	v.tell("good", "The webhook is added. Its receiver needs the key below to verify requests.")
	return v.redirect(webhookPath(v.Scheme, created.ID) + "/secret")
}

func showEditWebhook(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	return v.showForm(&hook, formOf(&hook), nil)
}

func updateWebhook(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	f := v.postedForm()
	in, err := f.input(&hook)
	if err != nil {
		return v.showForm(&hook, f, err)
	}
	changed, err := v.client.UpdateWebhook(v.ctx, hook.ID, in)
	if err != nil {
		return v.showForm(&hook, f, err)
	}
	if changed.PublicKey != hook.PublicKey {
		v.tell("warn", "Saved. The new signature has a new key, which the receiver needs now.")
		return v.redirect(webhookPath(v.Scheme, hook.ID) + "/secret")
	}
	v.tell("good", "Saved.")
	return v.redirect(webhookPath(v.Scheme, hook.ID))
}

// previewPolicy gives the script the part of a form that shows its policy.
func previewPolicy(v *visit) error {
	var hook *events.Webhook
	if id := v.field("id"); id != "" {
		v.r.SetPathValue("id", id)
		found, err := v.pathWebhook()
		if err != nil {
			return err
		}
		hook = &found
	}
	return execute(v, http.StatusOK, "edit", "terms", v.preview(hook, new(v.postedForm())))
}

func (v *visit) preview(hook *events.Webhook, f *webhookForm) terms {
	t, err := v.termsOf(hook, f)
	_, t.Error = v.outcome(err)
	return t
}

func (v *visit) termsOf(hook *events.Webhook, f *webhookForm) (terms, error) {
	in, err := f.terms(hook)
	if err == nil && hook != nil && in.Policy.IsZero() {
		in.Policy, err = specOf(hook.Policy)
	}
	if err != nil {
		return terms{}, err
	}
	if hook != nil && in.Signature == nil {
		in.Signature = &hook.Signature
	}
	var promised contract.Contract
	if err := v.client.Do(v.ctx, client.Request{Method: http.MethodPost, Path: "/api/Contract", Body: in}, &promised); err != nil {
		return terms{}, err
	}
	return newTerms(&promised)
}
