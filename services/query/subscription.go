package query

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/hookline/hookline/internal/app"
)

// removedPaths were Loyale's before it had logs. Its clients expect 404 from them.
var removedPaths = []string{"/api/Webhook/Failed", "/api/Webhook/FailedRetry", "/api/Webhook/FailedRetryAll"}

var errRemovedPath = refuse(http.StatusNotFound,
	"this route does not exist; find failed logs with GET /api/WebhookLog, and send them again with POST /api/WebhookLog/RetryWebhook")

func (s *Service) subscriptionRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook/Subscribe", access: managers, handler: takes(s.subscribe), status: http.StatusCreated, idempotent: true,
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

func (in *subscriptionInput) subscription() app.Subscription {
	return app.Subscription{Topic: string(in.Topic), URL: in.URL, Email: in.Email}
}

func (s *Service) subscribe(c *call, in subscriptionInput) (app.CreatedWebhook, error) {
	hook, created, err := s.app.Subscribe(c.ctx, c.caller, c.scheme, in.subscription())
	if created {
		c.locateWebhook(hook.ID)
	} else {
		c.http.Status(http.StatusOK)
	}
	return hook, err
}

func (s *Service) unsubscribe(c *call, in subscriptionInput) (nothing, error) {
	for key, value := range map[string]*string{"topic": (*string)(&in.Topic), "url": &in.URL, "email": &in.Email} {
		inQuery := c.query[key]
		if *value = strings.TrimSpace(*value); *value != "" && inQuery != "" && *value != inQuery {
			return nothing{}, badRequest("%s: the body and the query give different values", key)
		}
		*value = cmp.Or(*value, inQuery)
	}
	return nothing{}, s.app.Unsubscribe(c.ctx, c.caller, c.scheme, in.subscription())
}
