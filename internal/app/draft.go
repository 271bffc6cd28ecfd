package app

import (
	"cmp"
	"maps"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// WebhookFields are what a caller says of a webhook. A nil field stays as it
// is, and one that points at a zero value gets its default.
type WebhookFields struct {
	// ID is generated if it is zero. It cannot be changed.
	ID          uuid.UUID
	UID         *string
	URL         *string
	EventTypes  *[]string
	Channels    *[]string
	Email       *string
	Description *string
	Metadata    *events.Metadata
	Headers     *map[string]string
	OAuth2      *events.OAuth2
	TLS         *events.TLS
	// Secret stays if it is empty, so that no default replaces the one that receivers hold.
	Secret         string
	Signature      *signature.Method
	Policy         *policy.Spec
	Filter         *string
	Transform      *string
	RateLimit      *float64
	MaxConcurrency *int
	Ordered        *bool
	Status         *events.WebhookStatus
}

// newDraft returns the defaults, with the fields that were given.
func (a *App) newDraft(scheme string, in *WebhookFields) (registry.Draft, error) {
	d := registry.Draft{Policy: a.defaultPolicy(scheme)}
	err := in.applyTo(&d, d.Policy)
	return d, err
}

// applyTo writes the fields that were given into d. The registry checks the result.
func (in *WebhookFields) applyTo(d *registry.Draft, defaultPolicy policy.Policy) (err error) {
	wasEd25519 := d.Signature == signature.Ed25519
	set(&d.UID, in.UID)
	set(&d.URL, in.URL)
	set(&d.EventTypes, in.EventTypes)
	set(&d.Channels, in.Channels)
	set(&d.Email, in.Email)
	set(&d.Description, in.Description)
	set(&d.Metadata, in.Metadata)
	set(&d.Signature, in.Signature)
	set(&d.Filter, in.Filter)
	set(&d.Transform, in.Transform)
	set(&d.RateLimit, in.RateLimit)
	set(&d.MaxConcurrency, in.MaxConcurrency)
	set(&d.Ordered, in.Ordered)
	set(&d.Status, in.Status)
	d.OAuth2, d.TLS = cmp.Or(in.OAuth2, d.OAuth2), cmp.Or(in.TLS, d.TLS)
	if in.Headers != nil {
		d.Headers = maps.Clone(*in.Headers) // The registry unmasks them in place, and may call again.
	}
	switch {
	case in.Secret != "":
		d.Secret = in.Secret
	case wasEd25519 != (d.Signature == signature.Ed25519):
		d.Secret = "" // Receivers hold a shared secret and must never hold a private key, so a new one is generated.
	}
	if in.Policy != nil {
		d.Policy, err = in.Policy.Resolve(defaultPolicy)
	}
	return err
}

func set[T any](target, given *T) {
	if given != nil {
		*target = *given
	}
}
