package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// Limits on rotating a secret.
const (
	MaxGrace = 90 * 24 * time.Hour
	// MaxRetiredSecrets sign beside the newest. One more rotation ends the oldest one's grace.
	MaxRetiredSecrets = 4
)

// CreateWebhook generates the id if it is [uuid.Nil]. The webhook gets every
// event that is published after this returns, and none from before it was called.
func (r *Registry) CreateWebhook(ctx context.Context, actor, scheme string, id uuid.UUID, d Draft) (*Webhook, error) {
	if err := d.clean(""); err != nil {
		return nil, err
	}
	if err := d.suitScheme(scheme); err != nil {
		return nil, err
	}
	if err := r.checkPatterns(d.EventTypes, nil); err != nil {
		return nil, err
	}
	if id == uuid.Nil {
		id = generatedID(ctx, events.NewID)
	}
	created, err := r.reserveWebhook(scheme, id)
	if err != nil {
		return nil, err
	}
	defer created()
	if err := r.keepPolicy(ctx, d.Policy); err != nil {
		return nil, err
	}
	published, err := r.cfg.Broker.Events.State(ctx)
	if err != nil {
		return nil, err
	}
	stored := &storedWebhook{Webhook: events.Webhook{ID: id, SchemeID: scheme}, AfterEvent: published.LastSeq}
	if err := r.store(stored, &d, nil); err != nil {
		return nil, err
	}
	// Whatever the copies' clocks say, no webhook is older than its scheme: that tells it from an earlier scheme's.
	if owner, _ := r.Scheme(scheme); owner.CreatedDate.After(stored.UpdatedDate) {
		stored.UpdatedDate = owner.CreatedDate
	}
	stored.CreatedDate = stored.UpdatedDate
	create := func() error {
		key := WebhookKey{scheme, id}.String()
		return r.change(ctx, key, func(e *entry) error {
			if e.Webhook != nil {
				return fmt.Errorf("webhook %s %w", id, ErrExists)
			}
			e.Webhook = stored
			e.note(actor, scheme, id.String(), &events.WebhookCreated{Webhook: stored.Webhook})
			return r.claimIDs(ctx, key, ownIDs{}, ownIDs{d.UID, d.ImportedID})
		})
	}
	if err := r.createIn(scheme, create, func() error { return r.DeleteWebhook(ctx, actor, scheme, id) }); err != nil {
		return nil, err
	}
	return r.load(stored)
}

// UpdateWebhook stores what edit makes of the webhook's draft. edit may run
// more than once, and its error comes back as it is. A masked URL, header
// value, client secret or key keeps the old one. A new Secret replaces all older ones at once.
func (r *Registry) UpdateWebhook(ctx context.Context, actor, scheme string, id uuid.UUID, edit func(*Draft) error) (*Webhook, error) {
	return r.update(ctx, actor, WebhookKey{scheme, id}, nil, edit)
}

// RotateSecret sets secret, or a generated one if that is empty. The old one signs too until grace has passed.
// The present secret with no grace ends that of the older ones.
func (r *Registry) RotateSecret(ctx context.Context, actor, scheme string, id uuid.UUID, secret string, grace time.Duration) (*Webhook, error) {
	if grace < 0 || grace > MaxGrace {
		return nil, invalid("grace: %s is not between 0s and %s", policy.Duration(grace), policy.Duration(MaxGrace))
	}
	return r.update(ctx, actor, WebhookKey{scheme, id}, &grace, func(d *Draft) error {
		d.Secret = secret
		return nil
	})
}

// update takes a grace only from a rotation.
func (r *Registry) update(ctx context.Context, actor string, key WebhookKey, grace *time.Duration, edit func(*Draft) error) (*Webhook, error) {
	var stored *storedWebhook
	err := r.changeWebhook(ctx, key, func(e *entry) error {
		stored = e.Webhook
		current, err := r.load(stored)
		if err != nil {
			return err
		}
		old, d := current.Draft(), current.Draft()
		if err := edit(&d); err != nil {
			return err
		}
		d.unmask(&old)
		if err := d.clean(old.URL); err != nil {
			return err
		}
		if err := d.suitScheme(key.Scheme); err != nil {
			return err
		}
		if err := r.checkPatterns(d.EventTypes, old.EventTypes); err != nil {
			return err
		}
		changed, retired := d.changedFrom(&old), current.secrets.inGrace(time.Now())
		if d.Secret != old.Secret {
			retired = retire(slices.DeleteFunc(retired, func(s retiredSecret) bool { return s.Secret == d.Secret }), old.Secret, orZero(grace))
		} else if grace != nil && *grace == 0 && len(retired) > 0 {
			changed, retired = append(changed, "secret"), nil
		}
		if len(changed) == 0 {
			return errUnchanged
		}
		if err := r.keepPolicy(ctx, d.Policy); err != nil {
			return err
		}
		if err := r.store(stored, &d, retired); err != nil {
			return err
		}
		if old.Status == events.Disabled && d.Status != events.Disabled {
			stored.Failures, stored.FailingSince = 0, nil
			stored.Epoch++
		}
		e.note(actor, key.Scheme, key.ID.String(), &events.WebhookUpdated{Webhook: stored.Webhook, Changed: changed})
		return r.claimIDs(ctx, key.String(), ownIDs{old.UID, old.ImportedID}, ownIDs{d.UID, d.ImportedID})
	})
	if err != nil {
		return nil, err
	}
	return r.load(stored)
}

// retire adds a secret to those in their grace. No grace means that the secret has leaked, and ends theirs too.
func retire(retired []retiredSecret, secret string, grace time.Duration) []retiredSecret {
	if grace == 0 {
		return nil
	}
	retired = slices.Insert(retired, 0, retiredSecret{Secret: secret, Until: events.Now().Add(grace)})
	return retired[:min(len(retired), MaxRetiredSecrets)]
}

// DeleteWebhook ends a webhook. The dispatcher cancels its waiting deliveries.
func (r *Registry) DeleteWebhook(ctx context.Context, actor, scheme string, id uuid.UUID) error {
	return r.changeWebhook(ctx, WebhookKey{scheme, id}, func(e *entry) error {
		e.note(actor, scheme, id.String(), &events.WebhookDeleted{Webhook: e.Webhook.Ref()})
		e.Webhook = nil
		return nil
	})
}

// changeWebhook is change for a webhook that must exist.
func (r *Registry) changeWebhook(ctx context.Context, key WebhookKey, edit func(*entry) error) error {
	return r.change(ctx, key.String(), func(e *entry) error {
		if e.Webhook == nil {
			return fmt.Errorf("webhook %s %w", key.ID, ErrNotFound)
		}
		return edit(e)
	})
}

// keepPolicy stores p by its revision, for the logs that will outlive a webhook's use of it.
func (r *Registry) keepPolicy(ctx context.Context, p policy.Policy) error {
	revision := p.Revision()
	if _, ok := r.Policy(revision); ok {
		return nil
	}
	return r.change(ctx, policyKind+"."+revision, func(e *entry) error {
		if e.Policy != nil {
			return errUnchanged
		}
		e.Policy = &p
		return nil
	})
}
