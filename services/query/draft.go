package query

import (
	"maps"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// webhookInput is the body of both POST and PATCH.
type webhookInput struct {
	ID             field[*identifier]          `json:"id,omitzero" doc:"Generated if left out. It cannot be changed."`
	URL            field[string]               `json:"url,omitzero" doc:"Credentials in it are sent as Basic authentication, and masked in answers."`
	EventTypes     field[[]string]             `json:"eventTypes,omitzero" doc:"Types, or patterns such as order.* and *.created. None means all."`
	Email          field[string]               `json:"email,omitzero" doc:"Is told when deliveries fail."`
	Description    field[string]               `json:"description,omitzero"`
	Headers        field[map[string]string]    `json:"headers,omitzero" doc:"Sent with each request, and replaced as a whole. Answers mask the values."`
	Secret         field[string]               `json:"secret,omitzero" doc:"Generated if left out. A new one ends the old one at once."`
	Signature      field[signature.Method]     `json:"signature,omitzero"`
	Policy         field[policy.Spec]          `json:"policy,omitzero" doc:"A preset's name, or fields that override their preset or else the server's default."`
	Filter         field[string]               `json:"filter,omitzero" doc:"CEL over type and data."`
	RateLimit      field[float64]              `json:"rateLimit,omitzero" doc:"Requests a second; 0 means no limit."`
	MaxConcurrency field[count]                `json:"maxConcurrency,omitzero" doc:"64 by default."`
	Ordered        field[bool]                 `json:"ordered,omitzero"`
	Status         field[events.WebhookStatus] `json:"status,omitzero" doc:"active, paused or disabled."`

	SchemeID       ignored `json:"schemeId,omitzero"`
	PublicKey      ignored `json:"publicKey,omitzero"`
	PolicyRevision ignored `json:"policyRevision,omitzero"`
	FailingSince   ignored `json:"failingSince,omitzero"`
	CreatedDate    ignored `json:"createdDate,omitzero"`
	UpdatedDate    ignored `json:"updatedDate,omitzero"`
}

func (in *webhookInput) id() uuid.UUID {
	if in.ID.value == nil {
		return uuid.Nil
	}
	return uuid.UUID(*in.ID.value)
}

// applyTo writes the fields that were given into d. The registry checks the result.
func (in *webhookInput) applyTo(d *registry.Draft, defaultPolicy policy.Policy) (err error) {
	wasEd25519 := d.Signature == signature.Ed25519
	in.URL.applyTo(&d.URL)
	in.EventTypes.applyTo(&d.EventTypes)
	in.Email.applyTo(&d.Email)
	in.Description.applyTo(&d.Description)
	in.Signature.applyTo(&d.Signature)
	in.Filter.applyTo(&d.Filter)
	in.RateLimit.applyTo(&d.RateLimit)
	in.MaxConcurrency.applyTo((*count)(&d.MaxConcurrency))
	in.Ordered.applyTo(&d.Ordered)
	in.Status.applyTo(&d.Status)
	if in.Headers.given {
		d.Headers = maps.Clone(in.Headers.value) // The registry unmasks them in place, and may call again.
	}
	switch {
	case in.Secret.value != "": // A null one must not replace the secret that receivers hold.
		d.Secret = in.Secret.value
	case wasEd25519 != (d.Signature == signature.Ed25519):
		d.Secret = "" // Receivers hold a shared secret and must never hold a private key, so a new one is generated.
	}
	if in.Policy.given {
		d.Policy, err = in.Policy.value.Resolve(defaultPolicy)
	}
	return err
}
