package query

import (
	"net/http"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/policy"
)

func (s *Service) secretRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/api/Webhook/{id}/Secret", access: managers, handler: gives(s.getSecret),
		id: "getSecret", summary: "Read a webhook's secret", description: "The record gains a `secret.read` fact.",
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/RotateSecret", access: managers, handler: takes(s.rotateSecret),
		id: "rotateSecret", summary: "Give a webhook a new secret", example: `{"grace": "24h"}`, optionalBody: true,
	}}
}

type rotationInput struct {
	Grace  *policy.Duration `json:"grace,omitzero" doc:"How long the old secret signs too: 24h by default, and 0s to end it now."`
	Secret string           `json:"secret,omitzero" doc:"Generated if left out."`
}

func (s *Service) getSecret(c *call) (app.WebhookSecret, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return app.WebhookSecret{}, err
	}
	return s.app.Secret(c.ctx, c.caller, c.scheme, id)
}

func (s *Service) rotateSecret(c *call, in rotationInput) (app.WebhookSecret, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return app.WebhookSecret{}, err
	}
	return s.app.RotateSecret(c.ctx, c.caller, c.scheme, id, app.Rotation{Secret: in.Secret, Grace: in.Grace})
}
