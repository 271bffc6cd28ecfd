package query

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/policy"
)

func (s *Service) webhookRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook", access: managers, handler: takes(s.createWebhook), status: http.StatusCreated,
		id: "createWebhook", summary: "Create a webhook", description: "Only url is required.", required: []string{"url"},
		example: `{"url": "https://shop.example/hooks", "eventTypes": ["order.*"], "policy": {"preset": "standard", "timeout": "10s"}}`,
		also:    map[int]string{http.StatusConflict: "The id is taken."},
	}, {
		method: http.MethodGet, path: "/api/Webhook", access: readersAcross, handler: gives(s.listWebhooks), query: listParameters,
		id: "listWebhooks", summary: "List the webhooks, oldest first", answerHeaders: listHeaders,
		description: "filters=failingSince!=null lists those that are failing now.",
	}, {
		method: http.MethodGet, path: "/api/Webhook/{id}", access: readers, handler: gives(s.getWebhook),
		id: "getWebhook", summary: "Read a webhook",
	}, {
		method: http.MethodPatch, path: "/api/Webhook/{id}", access: managers, handler: takes(s.updateWebhook),
		id: "updateWebhook", summary: "Change a webhook", example: `{"status": "paused", "email": null}`, notNull: []string{"url"},
		description: "Only the fields given change, and null gives a field its default. A masked URL or header value keeps the stored one.",
	}, {
		method: http.MethodDelete, path: "/api/Webhook/{id}", access: managers, handler: gives(s.deleteWebhook), status: http.StatusNoContent,
		id: "deleteWebhook", summary: "Delete a webhook", description: "Its waiting deliveries are cancelled. Its logs stay.",
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/Test", access: managers, handler: gives(s.testWebhook), status: http.StatusAccepted,
		id: "testWebhook", summary: "Send a hookline.test event to this webhook alone",
	}}
}

type createdWebhook struct {
	events.Webhook
	Secret string `json:"secret"`
}

var webhookStatuses = []string{string(events.Active), string(events.Paused), string(events.Disabled)}

var webhookColumns = []column[*registry.Webhook]{
	uuidColumn("id", func(w *registry.Webhook) uuid.UUID { return w.ID }),
	textColumn("schemeId", func(w *registry.Webhook) string { return w.SchemeID }),
	textColumn("url", func(w *registry.Webhook) string { return w.URL }),
	textColumn("eventTypes", func(w *registry.Webhook) string { return strings.Join(w.EventTypes, " ") }),
	{Field: sieve.Field{Name: "email", Kind: sieve.Text, Nullable: true}, get: func(w *registry.Webhook) sieve.Value {
		if w.Email == nil {
			return sieve.Value{Null: true}
		}
		return sieve.Value{Text: *w.Email}
	}},
	textColumn("description", func(w *registry.Webhook) string { return w.Description }),
	choiceColumn("signature", slices.Concat(methodNames, []string{"custom"}), func(w *registry.Webhook) string { return w.Signature.String() }),
	choiceColumn("policy.preset", policy.Presets(), func(w *registry.Webhook) string { return w.Policy.Preset }),
	textColumn("policyRevision", func(w *registry.Webhook) string { return w.PolicyRevision }),
	textColumn("filter", func(w *registry.Webhook) string { return w.Filter }),
	numberColumn("rateLimit", func(w *registry.Webhook) float64 { return w.RateLimit }),
	numberColumn("maxConcurrency", func(w *registry.Webhook) float64 { return float64(w.MaxConcurrency) }),
	{Field: sieve.Field{Name: "ordered", Kind: sieve.Bool}, get: func(w *registry.Webhook) sieve.Value { return sieve.Value{Bool: w.Ordered} }},
	choiceColumn("status", webhookStatuses, func(w *registry.Webhook) string { return string(w.Status) }),
	timeColumn("failingSince", func(w *registry.Webhook) *time.Time { return w.FailingSince }),
	timeColumn("createdDate", func(w *registry.Webhook) *time.Time { return &w.CreatedDate }),
	timeColumn("updatedDate", func(w *registry.Webhook) *time.Time { return &w.UpdatedDate }),
}

func (s *Service) pathWebhook(c *call) (*registry.Webhook, error) {
	id, err := c.uuid("webhook")
	if err != nil {
		return nil, err
	}
	hook, ok := s.cfg.Registry.Webhook(c.scheme, id)
	if !ok {
		return nil, refuse(http.StatusNotFound, "webhook %s does not exist in the scheme %q", id, c.scheme)
	}
	return hook, nil
}

func (s *Service) createWebhook(c *call, in webhookInput) (createdWebhook, error) {
	draft := registry.Draft{Policy: s.cfg.DefaultPolicy}
	if err := in.applyTo(&draft, s.cfg.DefaultPolicy); err != nil {
		return createdWebhook{}, err
	}
	return s.storeWebhook(c, in.id(), draft)
}

func (s *Service) storeWebhook(c *call, id uuid.UUID, draft registry.Draft) (createdWebhook, error) {
	hook, err := s.cfg.Registry.CreateWebhook(c.ctx, c.actor(), c.scheme, id, draft)
	if err != nil {
		return createdWebhook{}, err
	}
	c.http.Set(fiber.HeaderLocation, "/api/Webhook/"+hook.ID.String())
	return createdWebhook{hook.Webhook, hook.Secret()}, nil
}

func (s *Service) listWebhooks(c *call) ([]events.Webhook, error) {
	page, err := list(c, s.cfg.Registry.Webhooks(c.scheme), webhookColumns, "createdDate,id,schemeId")
	shown := make([]events.Webhook, len(page))
	for i, hook := range page {
		shown[i] = hook.Webhook
	}
	return shown, err
}

func (s *Service) getWebhook(c *call) (events.Webhook, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return events.Webhook{}, err
	}
	return hook.Webhook, nil
}

func (s *Service) updateWebhook(c *call, in webhookInput) (events.Webhook, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return events.Webhook{}, err
	}
	if id := in.id(); id != uuid.Nil && id != hook.ID {
		return events.Webhook{}, badRequest("id: %s is not the path's %s, and an id cannot be changed", id, hook.ID)
	}
	hook, err = s.cfg.Registry.UpdateWebhook(c.ctx, c.actor(), c.scheme, hook.ID, func(d *registry.Draft) error {
		return in.applyTo(d, s.cfg.DefaultPolicy)
	})
	if err != nil {
		return events.Webhook{}, err
	}
	return hook.Webhook, nil
}

func (s *Service) deleteWebhook(c *call) (nothing, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.cfg.Registry.DeleteWebhook(c.ctx, c.actor(), c.scheme, hook.ID)
}

type testReceipt struct {
	EventID string    `json:"eventId"`
	LogID   uuid.UUID `json:"logId"`
}

func (s *Service) testWebhook(c *call) (testReceipt, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return testReceipt{}, err
	}
	payload, err := json.Marshal(struct {
		Type      string    `json:"type"`
		WebhookID uuid.UUID `json:"webhookId"`
		Timestamp time.Time `json:"timestamp"`
	}{events.EventTest, hook.ID, events.Now()})
	if err != nil {
		return testReceipt{}, err
	}
	eventID := events.NewID().String()
	fact := events.NewLog(c.scheme, hook.Request(eventID, events.EventTest, string(payload)))
	fact.Actor = c.actor()
	return testReceipt{EventID: eventID, LogID: fact.ID}, s.cfg.Broker.Record(c.ctx, fact)
}
