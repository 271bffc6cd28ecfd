package app

import (
	"context"
	"regexp"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

const defaultGrace = 24 * time.Hour

// WebhookSecret is what signs a webhook's requests.
type WebhookSecret struct {
	Secret       string    `json:"secret"`
	PublicKey    string    `json:"publicKey,omitempty" doc:"Verifies an ed25519 webhook's requests."`
	GraceEndDate time.Time `json:"graceEndDate,omitzero" doc:"Until when an older secret signs too. It is absent if none does."`
}

func secretOf(hook *registry.Webhook) WebhookSecret {
	return WebhookSecret{hook.Secret(), hook.PublicKey, hook.GraceEnd(time.Now())}
}

// Secret returns a webhook's newest secret.
func (a *App) Secret(ctx context.Context, who Caller, scheme string, id uuid.UUID) (WebhookSecret, error) {
	hook, err := a.webhookFor(who, scheme, Manage, id)
	if err == nil {
		err = a.recordRead(ctx, who, hook)
	}
	if err != nil {
		return WebhookSecret{}, err
	}
	return secretOf(hook), nil
}

// credentialHeader matches the names of headers that are likely to hold one.
var credentialHeader = regexp.MustCompile(`(?i)auth|token|key|secret|pass|cookie|credential|signature|session|jwt`)

// WebhookHeaders returns a webhook's own headers, with their values [events.Masked]. Programs that were written for Svix read
// them back, so a caller who may manage a webhook with that signature is shown those whose names suggest no credential.
// A name can mislead, so that is recorded as the reading of a secret is.
func (a *App) WebhookHeaders(ctx context.Context, who Caller, scheme string, id uuid.UUID) (map[string]string, error) {
	hook, err := a.webhookFor(who, scheme, ReadWebhook, id)
	if err != nil {
		return nil, err
	}
	headers, shown := hook.Draft().Headers, false
	for name := range headers {
		if hook.Signature != signature.Svix || !who.has(events.ScopeManage) || credentialHeader.MatchString(name) {
			headers[name] = events.Masked
		} else {
			shown = true
		}
	}
	if shown {
		if err := a.recordRead(ctx, who, hook); err != nil {
			return nil, err
		}
	}
	return headers, nil
}

// recordRead must succeed before a caller is shown a secret that the same call did not make.
func (a *App) recordRead(ctx context.Context, who Caller, hook *registry.Webhook) error {
	fact := events.New(hook.SchemeID, hook.ID.String(), &events.SecretRead{Webhook: hook.Ref()})
	fact.Actor = who.actor()
	return a.cfg.Broker.Record(ctx, fact)
}

// Rotation asks for a new secret.
type Rotation struct {
	// Secret is generated if it is empty.
	Secret string
	// Seed is the 32 random bytes to generate it from, if a repeat has to come to the same one.
	Seed []byte
	// Grace is how long the old secret signs too; a day if nil.
	Grace *policy.Duration
}

// RotateSecret gives a webhook a new secret.
func (a *App) RotateSecret(ctx context.Context, who Caller, scheme string, id uuid.UUID, in Rotation) (WebhookSecret, error) {
	before, err := a.webhookFor(who, scheme, Manage, id)
	if err != nil {
		return WebhookSecret{}, err
	}
	if in.Secret == "" && in.Seed != nil {
		in.Secret = signature.SecretFromSeed(before.Signature, [32]byte(in.Seed))
	}
	grace := defaultGrace
	if in.Grace != nil {
		grace = in.Grace.Std()
	}
	hook, err := a.cfg.Registry.RotateSecret(ctx, who.actor(), scheme, id, in.Secret, grace)
	if err != nil {
		return WebhookSecret{}, err
	}
	return secretOf(hook), nil
}
