package app

import (
	"context"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// CreatedWebhook is a webhook with its secret, for a caller who may manage it.
type CreatedWebhook struct {
	events.Webhook
	Secret string `json:"secret"`
}

// CreateWebhook needs only the URL.
func (a *App) CreateWebhook(ctx context.Context, who Caller, scheme string, in WebhookFields) (CreatedWebhook, error) {
	if err := a.Check(who, scheme, Manage); err != nil {
		return CreatedWebhook{}, err
	}
	draft, err := a.newDraft(scheme, &in)
	if err == nil {
		err = a.checkAddresses(&in, &events.Webhook{})
	}
	if err != nil {
		return CreatedWebhook{}, err
	}
	hook, err := once(ctx, a, who, scheme, func(ctx context.Context) (*registry.Webhook, error) {
		return a.cfg.Registry.CreateWebhook(ctx, who.actor(), scheme, in.ID, draft)
	})
	if err != nil {
		return CreatedWebhook{}, err
	}
	return CreatedWebhook{hook.Webhook, hook.Secret()}, nil
}

// Webhooks returns those of a scheme, or of all. The slice is the caller's, and what it points at must not be changed.
func (a *App) Webhooks(who Caller, scheme string) ([]*events.Webhook, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	hooks := a.cfg.Registry.Webhooks(scheme)
	shown := make([]*events.Webhook, len(hooks))
	for i, hook := range hooks {
		shown[i] = &hook.Webhook
	}
	return shown, nil
}

// Webhook returns one, without its secrets.
func (a *App) Webhook(who Caller, scheme string, id uuid.UUID) (events.Webhook, error) {
	hook, err := a.webhookFor(who, scheme, ReadWebhook, id)
	if err != nil {
		return events.Webhook{}, err
	}
	return hook.Webhook, nil
}

// webhookFor checks a right, and then finds the webhook.
func (a *App) webhookFor(who Caller, scheme string, need Right, id uuid.UUID) (*registry.Webhook, error) {
	if err := a.Check(who, scheme, need); err != nil {
		return nil, err
	}
	hook, ok := a.cfg.Registry.Webhook(scheme, id)
	if !ok && scheme == events.ServerScope {
		return nil, refuse(NotFound, "webhook %s is not one of the operator's; for a scheme's webhook, name that scheme in X-Scheme", id)
	} else if !ok {
		return nil, refuse(NotFound, "webhook %s does not exist in the scheme %q", id, scheme)
	}
	return hook, nil
}

// UpdateWebhook changes the fields given. A masked URL, header value, client secret or key keeps the stored one.
func (a *App) UpdateWebhook(ctx context.Context, who Caller, scheme string, id uuid.UUID, in WebhookFields) (events.Webhook, error) {
	before, err := a.webhookFor(who, scheme, Manage, id)
	if err == nil {
		err = a.checkAddresses(&in, &before.Webhook)
	}
	if err != nil {
		return events.Webhook{}, err
	}
	if in.ID != uuid.Nil && in.ID != id {
		return events.Webhook{}, invalid("id: %s is not the path's %s, and an id cannot be changed", in.ID, id)
	}
	hook, err := a.cfg.Registry.UpdateWebhook(ctx, who.actor(), scheme, id, func(d *registry.Draft) error {
		return in.applyTo(d, a.defaultPolicy(scheme))
	})
	if err != nil {
		return events.Webhook{}, err
	}
	return hook.Webhook, nil
}

// DeleteWebhook cancels a webhook's waiting deliveries. Its logs stay.
func (a *App) DeleteWebhook(ctx context.Context, who Caller, scheme string, id uuid.UUID) error {
	if _, err := a.webhookFor(who, scheme, Manage, id); err != nil {
		return err
	}
	return a.cfg.Registry.DeleteWebhook(ctx, who.actor(), scheme, id)
}
