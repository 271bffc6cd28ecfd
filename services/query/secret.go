package query

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/policy"
)

const defaultGrace = 24 * time.Hour

func (s *Service) secretRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/api/Webhook/{id}/Secret", access: managers, handler: gives(s.getSecret),
		id: "getSecret", summary: "Read a webhook's secret",
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/RotateSecret", access: managers, handler: takes(s.rotateSecret),
		id: "rotateSecret", summary: "Give a webhook a new secret", example: `{"grace": "24h"}`, optionalBody: true,
	}}
}

type rotationInput struct {
	Grace  *policy.Duration `json:"grace,omitzero" doc:"How long the old secret signs too: 24h by default, and 0s to end it now."`
	Secret string           `json:"secret,omitzero" doc:"Generated if left out."`
}

type webhookSecret struct {
	Secret    string `json:"secret"`
	PublicKey string `json:"publicKey,omitempty" doc:"Verifies an ed25519 webhook's requests."`
}

func (s *Service) getSecret(c *call) (webhookSecret, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return webhookSecret{}, err
	}
	return webhookSecret{hook.Secret(), hook.PublicKey}, nil
}

func (s *Service) rotateSecret(c *call, in rotationInput) (webhookSecret, error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return webhookSecret{}, err
	}
	grace := defaultGrace
	if in.Grace != nil {
		grace = in.Grace.Std()
	}
	if hook, err = s.cfg.Registry.RotateSecret(c.ctx, c.actor(), c.scheme, hook.ID, in.Secret, grace); err != nil {
		return webhookSecret{}, err
	}
	return webhookSecret{hook.Secret(), hook.PublicKey}, nil
}
