package query

import (
	"net/http"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy/contract"
)

func (s *Service) previewRoutes() []route {
	h := takes(s.previewContract)
	h.out = reflect.TypeFor[contract.Contract]()
	return []route{{
		method: http.MethodPost, path: "/api/Contract", access: managers, handler: h,
		id: "previewContract", summary: "Read the contract that a webhook would have", example: `{"policy": "standard", "ordered": true}`,
		description: "Nothing is stored. No field is required, and only policy and signature are checked.",
	}}
}

func (s *Service) previewContract(_ *call, in webhookInput) (jsontext.Value, error) {
	d := registry.Draft{Policy: s.cfg.DefaultPolicy}
	if err := in.applyTo(&d, s.cfg.DefaultPolicy); err != nil {
		return nil, err
	}
	if d.MaxConcurrency == 0 {
		d.MaxConcurrency = registry.DefaultMaxConcurrency
	}
	return contract.New(contract.Terms{
		Policy: d.Policy, EventTypes: d.EventTypes, Signature: d.Signature, Ordered: d.Ordered, ContentType: d.ContentType(),
		RateLimit: d.RateLimit, MaxConcurrency: d.MaxConcurrency, Retention: s.cfg.Registry.Retention(s.cfg.Retention),
	}).JSON()
}
