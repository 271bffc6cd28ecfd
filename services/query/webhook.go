package query

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

func (s *Service) webhookRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook", access: managers, handler: takes(s.createWebhook), status: http.StatusCreated, idempotent: true,
		id: "createWebhook", summary: "Create a webhook", description: "Only url is required.", required: []string{"url"},
		example: `{"url": "https://shop.example/hooks", "eventTypes": ["order.*"], "policy": {"preset": "standard", "timeout": "10s"}}`,
		also:    map[int]string{http.StatusConflict: "The id or the uid is taken."},
	}, {
		method: http.MethodGet, path: "/api/Webhook", access: readersAcross, handler: gives(s.listWebhooks), query: listParameters,
		id: "listWebhooks", summary: "List the webhooks, oldest first", answerHeaders: listHeaders,
		description: "filters=failing==true lists those that are failing now.",
	}, {
		method: http.MethodGet, path: "/api/Webhook/{id}", access: webhookReaders, handler: gives(s.getWebhook),
		id: "getWebhook", summary: "Read a webhook",
	}, {
		method: http.MethodPatch, path: "/api/Webhook/{id}", access: managers, handler: takes(s.updateWebhook),
		id: "updateWebhook", summary: "Change a webhook", example: `{"status": "paused", "email": null}`, notNull: []string{"url"},
		description: "Only the fields given change, and null gives a field its default. A masked URL, header value, client secret or key keeps the stored one.",
		also:        map[int]string{http.StatusConflict: "The uid is taken."},
	}, {
		method: http.MethodDelete, path: "/api/Webhook/{id}", access: managers, handler: gives(s.deleteWebhook), status: http.StatusNoContent,
		id: "deleteWebhook", summary: "Delete a webhook", description: "Its waiting deliveries are cancelled. Its logs stay.",
	}}
}

var webhookStatuses = []string{string(events.Active), string(events.Paused), string(events.Disabled)}

var webhookColumns = []column[*events.Webhook]{
	uuidColumn("id", func(w *events.Webhook) uuid.UUID { return w.ID }),
	textColumn("schemeId", func(w *events.Webhook) string { return w.SchemeID }),
	nullableTextColumn("uid", func(w *events.Webhook) *string { return w.UID }),
	nullableTextColumn("importedId", func(w *events.Webhook) *string { return nullIfEmpty(w.ImportedID) }),
	textColumn("url", func(w *events.Webhook) string { return w.URL }),
	textColumn("eventTypes", func(w *events.Webhook) string { return strings.Join(w.EventTypes, " ") }),
	textColumn("channels", func(w *events.Webhook) string { return strings.Join(w.Channels, " ") }),
	nullableTextColumn("email", func(w *events.Webhook) *string { return w.Email }),
	textColumn("description", func(w *events.Webhook) string { return w.Description }),
	choiceColumn("signature", slices.Concat(methodNames, []string{"custom"}), func(w *events.Webhook) string { return w.Signature.String() }),
	choiceColumn("policy.preset", policy.Presets(), func(w *events.Webhook) string { return w.Policy.Preset }),
	textColumn("policyRevision", func(w *events.Webhook) string { return w.PolicyRevision }),
	textColumn("filter", func(w *events.Webhook) string { return w.Filter }),
	textColumn("transform", func(w *events.Webhook) string { return w.Transform }),
	numberColumn("rateLimit", func(w *events.Webhook) float64 { return w.RateLimit }),
	numberColumn("maxConcurrency", func(w *events.Webhook) float64 { return float64(w.MaxConcurrency) }),
	{Field: sieve.Field{Name: "ordered", Kind: sieve.Bool}, get: func(w *events.Webhook) sieve.Value { return sieve.Value{Bool: w.Ordered} }},
	choiceColumn("status", webhookStatuses, func(w *events.Webhook) string { return string(w.Status) }),
	{Field: sieve.Field{Name: "failing", Kind: sieve.Bool}, get: func(w *events.Webhook) sieve.Value { return sieve.Value{Bool: w.Failing()} }},
	timeColumn("failingSince", func(w *events.Webhook) *time.Time { return w.FailingSince }),
	timeColumn("createdDate", func(w *events.Webhook) *time.Time { return &w.CreatedDate }),
	timeColumn("updatedDate", func(w *events.Webhook) *time.Time { return &w.UpdatedDate }),
}

// pathWebhook returns the id of the webhook that the path names, by that or by its uid.
func (s *Service) pathWebhook(c *call) (uuid.UUID, error) {
	name, err := c.id()
	if err != nil {
		return uuid.Nil, err
	}
	if uid, isUID := events.CutUID(name); isUID {
		return s.app.WebhookID(c.caller, c.scheme, c.right, uid)
	}
	return c.uuid("webhook")
}

func (s *Service) createWebhook(c *call, in webhookInput) (app.CreatedWebhook, error) {
	hook, err := s.app.CreateWebhook(c.ctx, c.caller, c.scheme, in.fields())
	if err == nil {
		c.locateWebhook(hook.ID)
	}
	return hook, err
}

func (c *call) locateWebhook(id uuid.UUID) {
	c.http.Set(fiber.HeaderLocation, "/api/Webhook/"+id.String())
}

func (s *Service) listWebhooks(c *call) ([]events.Webhook, error) {
	hooks, err := s.app.Webhooks(c.caller, c.scheme)
	if err != nil {
		return nil, err
	}
	var rates map[views.WebhookKey]float64
	var ratesErr error
	// Only a query that names this field needs the database.
	failureRate := numberColumn("failureRate", func(w *events.Webhook) float64 {
		if rates == nil {
			rates, ratesErr = s.failureRates(c)
		}
		return rates[views.WebhookKey{Scheme: w.SchemeID, ID: w.ID}]
	})
	page, err := list(c, hooks, append(slices.Clip(webhookColumns), failureRate), "createdDate,id,schemeId")
	shown := make([]events.Webhook, len(page))
	for i, hook := range page {
		shown[i] = *hook
	}
	return shown, cmp.Or(err, ratesErr)
}

// failureRates returns each webhook's share of failed attempts in the last day. The map is never nil.
func (s *Service) failureRates(c *call) (map[views.WebhookKey]float64, error) {
	all, err := s.app.ActivityByWebhook(c.ctx, c.caller, c.scheme, events.Now().Add(-24*time.Hour))
	rates := make(map[views.WebhookKey]float64, len(all))
	for _, a := range all {
		rates[views.WebhookKey{Scheme: a.SchemeID, ID: a.WebhookID}] = float64(a.Failed) / float64(a.Failed+a.Successful)
	}
	return rates, err
}

func (s *Service) getWebhook(c *call) (events.Webhook, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return events.Webhook{}, err
	}
	return s.app.Webhook(c.caller, c.scheme, id)
}

func (s *Service) updateWebhook(c *call, in webhookInput) (events.Webhook, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return events.Webhook{}, err
	}
	return s.app.UpdateWebhook(c.ctx, c.caller, c.scheme, id, in.fields())
}

func (s *Service) deleteWebhook(c *call) (nothing, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.app.DeleteWebhook(c.ctx, c.caller, c.scheme, id)
}
