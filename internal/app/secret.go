package app

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/policy"
)

const defaultGrace = 24 * time.Hour

// WebhookSecret is what signs a webhook's requests.
type WebhookSecret struct {
	Secret    string `json:"secret"`
	PublicKey string `json:"publicKey,omitempty" doc:"Verifies an ed25519 webhook's requests."`
}

// Secret returns a webhook's newest secret.
func (a *App) Secret(who Caller, scheme string, id uuid.UUID) (WebhookSecret, error) {
	hook, err := a.webhookFor(who, scheme, Manage, id)
	if err != nil {
		return WebhookSecret{}, err
	}
	return WebhookSecret{hook.Secret(), hook.PublicKey}, nil
}

// Rotation asks for a new secret.
type Rotation struct {
	// Secret is generated if it is empty.
	Secret string
	// Grace is how long the old secret signs too; a day if nil.
	Grace *policy.Duration
}

// RotateSecret gives a webhook a new secret.
func (a *App) RotateSecret(ctx context.Context, who Caller, scheme string, id uuid.UUID, in Rotation) (WebhookSecret, error) {
	if _, err := a.webhookFor(who, scheme, Manage, id); err != nil {
		return WebhookSecret{}, err
	}
	grace := defaultGrace
	if in.Grace != nil {
		grace = in.Grace.Std()
	}
	hook, err := a.cfg.Registry.RotateSecret(ctx, who.actor(), scheme, id, in.Secret, grace)
	if err != nil {
		return WebhookSecret{}, err
	}
	return WebhookSecret{hook.Secret(), hook.PublicKey}, nil
}
