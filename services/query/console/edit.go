package console

import (
	"cmp"
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/signature"
)

// mostChoices is as many event types as a form offers to pick from. Any other can be typed.
const mostChoices = 1000

var signatures = []signature.Method{signature.Standard, signature.Ed25519, signature.GitHub, signature.Shopify, signature.Stripe, signature.Svix}

type editPage struct {
	webhookForm
	// Hook is nil for a new webhook.
	Hook *events.Webhook
	// Was is the value of [wasField].
	Was         string
	Catalogue   client.Page[events.EventType]
	Presets     []presetChoice
	Signatures  []signature.Method
	Terms       terms
	Starters    []starter
	Transformed transformed
	Error       string
}

func (v *visit) showForm(p editPage, failure error) (err error) {
	if p.Catalogue, err = v.client.ListEventTypes(v.ctx, client.Query{Filters: notArchived, PageSize: mostChoices}); err != nil {
		return err
	}
	if p.Signatures = signatures; v.ShowsPolicy() {
		p.Presets, p.Terms = v.presetChoices(), v.preview(p.Hook, &p.webhookForm)
	}
	if p.Sample == (sample{}) {
		p.Sample = firstSample(p.Catalogue.Items, p.patterns())
	}
	p.Starters, p.Transformed = starters, v.tryTransform(&p.webhookForm)
	var status int
	status, p.Error = v.outcome(failure)
	if p.Hook == nil {
		return render(v, status, "edit", "Add a webhook", p)
	}
	return render(v, status, "edit", "Edit the webhook", p)
}

func showNewWebhook(v *visit) error {
	if v.Across() {
		return chooseSchemeForWebhook(v)
	}
	return v.showForm(editPage{webhookForm: webhookForm{EventTypes: v.field("eventTypes")}}, nil)
}

func createWebhook(v *visit) error {
	p := editPage{webhookForm: v.postedForm()}
	in, err := p.input()
	if err != nil {
		return v.showForm(p, err)
	}
	created, err := v.client.CreateWebhook(v.ctx, in)
	if err != nil {
		return v.showForm(p, err)
	}
	if created.Kind() == events.KindPoll {
		v.tell("good", "The webhook is added. Its receiver fetches the messages with a token that has the scope poll.")
		return v.redirect(webhookPath(v.Scheme, created.ID))
	}
	v.tell("good", "The webhook is added. Its receiver needs the key below to verify requests.")
	return v.redirect(webhookPath(v.Scheme, created.ID) + "/secret")
}

// storedForm is the form of the path's webhook, as that is now.
func (v *visit) storedForm() (editPage, error) {
	hook, err := v.pathWebhook()
	if err != nil {
		return editPage{}, err
	}
	f, err := v.formOf(&hook)
	return editPage{webhookForm: f, Hook: &hook, Was: versionOf(f.values())}, err
}

func showEditWebhook(v *visit) error {
	p, err := v.storedForm()
	if err != nil {
		return err
	}
	return v.showForm(p, nil)
}

func updateWebhook(v *visit) error {
	p, err := v.storedForm()
	if err != nil {
		return err
	}
	stored := p.values()
	clash := v.merge(stored)
	if p.webhookForm = v.postedForm(); clash != nil {
		return v.showForm(p, clash)
	}
	saved, err := v.save(p.Hook, formFrom(stored), p.webhookForm)
	if err != nil {
		return v.showForm(p, err)
	}
	if saved.PublicKey != p.Hook.PublicKey {
		v.tell("warn", "Saved. The new signature has a new key, which the receiver needs now.")
		return v.redirect(webhookPath(v.Scheme, saved.ID) + "/secret")
	}
	v.tell("good", "Saved.")
	return v.redirect(webhookPath(v.Scheme, saved.ID))
}

func (v *visit) save(hook *events.Webhook, stored, typed webhookForm) (saved events.Webhook, _ error) {
	from, storedErr := stored.input()
	to, err := typed.input()
	if err = cmp.Or(err, storedErr); err != nil {
		return saved, err
	}
	body, err := changes(from, to)
	if err == nil {
		err = v.client.Do(v.ctx, client.Request{Method: http.MethodPatch, Path: "/api/Webhook/" + hook.ID.String(), Body: body}, &saved)
	}
	return saved, err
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
	in, err := f.terms()
	if err != nil {
		return terms{}, err
	}
	if hook != nil && in.Signature == nil {
		in.Signature = &hook.Signature
	}
	promised, err := v.contract(client.Request{Method: http.MethodPost, Path: "/api/Contract", Body: in})
	if err != nil {
		return terms{}, err
	}
	return newTerms(promised)
}
