package app

import (
	"cmp"
	"maps"
	"strings"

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
	ImportedID  *string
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

	// HeaderChanges sets some headers, removes those that are nil, and leaves the rest.
	HeaderChanges map[string]*string
	// UsualPreset is a new webhook's policy, unless its scheme or the server has chosen a default.
	UsualPreset string
}

// newDraft returns the defaults, with the fields that were given.
func (a *App) newDraft(scheme string, in *WebhookFields) (registry.Draft, error) {
	d := registry.Draft{Policy: a.defaultPolicy(scheme)}
	if owner, _ := a.cfg.Registry.Scheme(scheme); in.UsualPreset != "" && owner.DefaultPolicy == nil && d.Policy.Revision() == policy.Default().Revision() {
		var err error
		if d.Policy, err = policy.Preset(in.UsualPreset); err != nil {
			return d, invalid("policy: %v", err)
		}
	}
	err := in.applyTo(&d, d.Policy)
	return d, err
}

// applyTo writes the fields that were given into d. The registry checks the result.
func (in *WebhookFields) applyTo(d *registry.Draft, defaultPolicy policy.Policy) (err error) {
	wasEd25519 := d.Signature == signature.Ed25519
	set(&d.UID, in.UID)
	set(&d.ImportedID, in.ImportedID)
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
	in.changeHeaders(d)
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

func (in *WebhookFields) changeHeaders(d *registry.Draft) {
	if len(in.HeaderChanges) == 0 {
		return
	}
	headers := map[string]string{}
	maps.Copy(headers, d.Headers)
	for name := range in.HeaderChanges {
		maps.DeleteFunc(headers, func(old, _ string) bool { return strings.EqualFold(old, strings.TrimSpace(name)) })
	}
	for name, value := range in.HeaderChanges {
		if value != nil {
			headers[name] = *value
		}
	}
	d.Headers = headers
}

func set[T any](target, given *T) {
	if given != nil {
		*target = *given
	}
}
