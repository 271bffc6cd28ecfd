package app

import (
	"cmp"
	"context"
	"errors"
	"net/mail"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// Subscription is a webhook as Loyale's clients see it: one topic, which is an event type, at one URL.
type Subscription struct{ Topic, URL, Email string }

// clean gives the fields the form in which the registry stores them.
func (in *Subscription) clean() error {
	in.Topic, in.URL, in.Email = strings.TrimSpace(in.Topic), strings.TrimSpace(in.URL), strings.TrimSpace(in.Email)
	if address, err := mail.ParseAddress(in.Email); err == nil && address.Name != "" {
		in.Email = address.Address
	}
	if in.Topic == "" {
		return invalid("topic: is required")
	}
	if err := events.CheckEventTypePattern(in.Topic); err != nil {
		return invalid("topic: %v", err)
	}
	return nil
}

// Subscribe creates a webhook, unless one has the topic, the URL and the address already. It then returns that.
func (a *App) Subscribe(ctx context.Context, who Caller, scheme string, in Subscription) (_ CreatedWebhook, created bool, _ error) {
	if err := cmp.Or(a.Check(who, scheme, Manage), in.clean()); err != nil {
		return CreatedWebhook{}, false, err
	}
	a.subscribing.Lock()
	defer a.subscribing.Unlock()
	var twin *registry.Webhook
	hook, err := once(ctx, a, who, scheme, func(ctx context.Context) (*registry.Webhook, error) {
		for _, hook := range a.naming(scheme, in.Topic) {
			if d := hook.Draft(); d.URL == in.URL && strings.EqualFold(d.Email, in.Email) {
				twin = hook
				return twin, nil
			}
		}
		return a.cfg.Registry.CreateWebhook(ctx, who.actor(), scheme, uuid.Nil, registry.Draft{
			URL: in.URL, Email: in.Email, EventTypes: []string{in.Topic}, Policy: a.defaultPolicy(scheme),
		})
	})
	if err == nil && hook == twin {
		err = a.recordRead(ctx, who, hook)
	}
	if err != nil {
		return CreatedWebhook{}, false, err
	}
	return CreatedWebhook{hook.Webhook, hook.Secret()}, hook != twin, nil
}

// Unsubscribe takes the topic from each webhook that names it. URL and Email, if given, narrow the match.
func (a *App) Unsubscribe(ctx context.Context, who Caller, scheme string, in Subscription) error {
	if err := cmp.Or(a.Check(who, scheme, Manage), in.clean()); err != nil {
		return err
	}
	hooks := slices.DeleteFunc(a.naming(scheme, in.Topic), func(hook *registry.Webhook) bool {
		d := hook.Draft()
		return (in.URL != "" && in.URL != d.URL && in.URL != hook.URL) || (in.Email != "" && !strings.EqualFold(in.Email, d.Email))
	})
	if len(hooks) == 0 {
		narrowed := ""
		if in.URL+in.Email != "" {
			narrowed = " and has the url and email given"
		}
		return refuse(NotFound, "no webhook names the topic %q%s", in.Topic, narrowed)
	}
	for _, hook := range hooks {
		if err := a.dropTopic(ctx, who, hook.Key(), in.Topic); err != nil && !errors.Is(err, registry.ErrNotFound) {
			return err
		}
	}
	return nil
}

// naming returns the webhooks that list topic itself, not a pattern that covers it.
func (a *App) naming(scheme, topic string) []*registry.Webhook {
	return slices.DeleteFunc(a.cfg.Registry.Webhooks(scheme), func(hook *registry.Webhook) bool {
		return !slices.Contains(hook.EventTypes, topic)
	})
}

var errLastTopic = errors.New("the webhook has no other topic")

// dropTopic deletes a webhook rather than leave it with no event types, which would mean all of them.
func (a *App) dropTopic(ctx context.Context, who Caller, hook registry.WebhookKey, topic string) error {
	_, err := a.cfg.Registry.UpdateWebhook(ctx, who.actor(), hook.Scheme, hook.ID, func(d *registry.Draft) error {
		if slices.Equal(d.EventTypes, []string{topic}) {
			return errLastTopic
		}
		d.EventTypes = slices.DeleteFunc(d.EventTypes, func(t string) bool { return t == topic })
		return nil
	})
	if errors.Is(err, errLastTopic) {
		return a.cfg.Registry.DeleteWebhook(ctx, who.actor(), hook.Scheme, hook.ID)
	}
	return err
}
