package query

import (
	"net/http"

	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy/contract"
)

func (s *Service) previewRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Contract", access: managers, handler: takes(s.previewContract),
		id: "previewContract", summary: "Read the contract that a webhook would have", example: `{"policy": "standard", "ordered": true}`,
		description: "Nothing is stored. No field is required, and only policy and signature are checked.",
	}}
}

func (s *Service) previewContract(_ *call, in webhookInput) (contract.Contract, error) {
	d := registry.Draft{Policy: s.cfg.DefaultPolicy}
	if err := in.applyTo(&d, s.cfg.DefaultPolicy); err != nil {
		return contract.Contract{}, err
	}
	if d.MaxConcurrency == 0 {
		d.MaxConcurrency = registry.DefaultMaxConcurrency
	}
	return contract.New(contract.Terms{
		Policy: d.Policy, EventTypes: d.EventTypes, Signature: d.Signature, Ordered: d.Ordered,
		RateLimit: d.RateLimit, MaxConcurrency: d.MaxConcurrency, Retention: s.cfg.Registry.Retention(s.cfg.Retention),
	}), nil
}
