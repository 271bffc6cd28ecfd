package query

import (
	"cmp"
	"errors"
	"net/http"
	"net/mail"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// removedPaths were Loyale's before it had logs. Its clients expect 404 from them.
var removedPaths = []string{"/api/Webhook/Failed", "/api/Webhook/FailedRetry", "/api/Webhook/FailedRetryAll"}

var errRemovedPath = refuse(http.StatusNotFound,
	"this route does not exist; find failed logs with GET /api/WebhookLog, and send them again with POST /api/WebhookLog/RetryWebhook")

func (s *Service) subscriptionRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook/Subscribe", access: managers, handler: takes(s.subscribe), status: http.StatusCreated,
		id: "subscribe", summary: "Create a webhook for one topic", required: []string{"url"},
		example: `{"topic": "order.created", "url": "https://shop.example/hooks", "email": "ops@shop.example"}`,
		also:    map[int]string{http.StatusOK: "A webhook with this topic, url and email exists, and is the answer."},
	}, {
		method: http.MethodDelete, path: "/api/Webhook/Unsubscribe", access: managers, handler: takes(s.unsubscribe), status: http.StatusNoContent,
		query: []parameter{{name: "topic"}, {name: "url"}, {name: "email"}},
		id:    "unsubscribe", summary: "Take a topic from the webhooks that name it", example: `{"topic": "order.created"}`, optionalBody: true,
		description: "The fields go in the body or the query; url and email narrow the match. A webhook that is left with no topic is deleted.",
	}}
}

type subscriptionInput struct {
	Topic label  `json:"topic" doc:"An event type."`
	URL   string `json:"url,omitzero" doc:"Required to subscribe."`
	Email string `json:"email,omitzero"`
}

// clean gives the fields the form in which the registry stores them.
func (in *subscriptionInput) clean() error {
	in.Topic, in.URL, in.Email = label(strings.TrimSpace(string(in.Topic))), strings.TrimSpace(in.URL), strings.TrimSpace(in.Email)
	if address, err := mail.ParseAddress(in.Email); err == nil && address.Name != "" {
		in.Email = address.Address
	}
	if in.Topic == "" {
		return badRequest("topic: is required")
	}
	if err := events.CheckEventTypePattern(string(in.Topic)); err != nil {
		return badRequest("topic: %v", err)
	}
	return nil
}

func (s *Service) subscribe(c *call, in subscriptionInput) (createdWebhook, error) {
	if err := in.clean(); err != nil {
		return createdWebhook{}, err
	}
	s.subscribing.Lock()
	defer s.subscribing.Unlock()
	for _, hook := range s.naming(c.scheme, in.Topic) {
		if d := hook.Draft(); d.URL == in.URL && strings.EqualFold(d.Email, in.Email) {
			c.http.Status(http.StatusOK)
			return createdWebhook{hook.Webhook, hook.Secret()}, nil
		}
	}
	return s.storeWebhook(c, uuid.Nil, registry.Draft{
		URL: in.URL, Email: in.Email, EventTypes: []string{string(in.Topic)}, Policy: s.cfg.DefaultPolicy,
	})
}

func (s *Service) unsubscribe(c *call, in subscriptionInput) (nothing, error) {
	for key, value := range map[string]*string{"topic": (*string)(&in.Topic), "url": &in.URL, "email": &in.Email} {
		inQuery := c.query[key]
		if *value = strings.TrimSpace(*value); *value != "" && inQuery != "" && *value != inQuery {
			return nothing{}, badRequest("%s: the body and the query give different values", key)
		}
		*value = cmp.Or(*value, inQuery)
	}
	if err := in.clean(); err != nil {
		return nothing{}, err
	}
	hooks := slices.DeleteFunc(s.naming(c.scheme, in.Topic), func(hook *registry.Webhook) bool {
		d := hook.Draft()
		return (in.URL != "" && in.URL != d.URL && in.URL != hook.URL) || (in.Email != "" && !strings.EqualFold(in.Email, d.Email))
	})
	if len(hooks) == 0 {
		narrowed := ""
		if in.URL+in.Email != "" {
			narrowed = " and has the url and email given"
		}
		return nothing{}, refuse(http.StatusNotFound, "no webhook names the topic %q%s", in.Topic, narrowed)
	}
	for _, hook := range hooks {
		if err := s.dropTopic(c, hook.ID, string(in.Topic)); err != nil && !errors.Is(err, registry.ErrNotFound) {
			return nothing{}, err
		}
	}
	return nothing{}, nil
}

// naming returns the webhooks that list topic itself, not a pattern that covers it.
func (s *Service) naming(scheme string, topic label) []*registry.Webhook {
	return slices.DeleteFunc(s.cfg.Registry.Webhooks(scheme), func(hook *registry.Webhook) bool {
		return !slices.Contains(hook.EventTypes, string(topic))
	})
}

var errLastTopic = errors.New("the webhook has no other topic")

// dropTopic deletes a webhook rather than leave it with no event types, which would mean all of them.
func (s *Service) dropTopic(c *call, id uuid.UUID, topic string) error {
	_, err := s.cfg.Registry.UpdateWebhook(c.ctx, c.actor(), c.scheme, id, func(d *registry.Draft) error {
		if slices.Equal(d.EventTypes, []string{topic}) {
			return errLastTopic
		}
		d.EventTypes = slices.DeleteFunc(d.EventTypes, func(t string) bool { return t == topic })
		return nil
	})
	if errors.Is(err, errLastTopic) {
		return s.cfg.Registry.DeleteWebhook(c.ctx, c.actor(), c.scheme, id)
	}
	return err
}
