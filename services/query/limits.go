package query

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

func (s *Service) limitRoutes() []route {
	const path = "/api/Setting/" + registry.SchemeLimitsSetting
	return []route{{
		method: http.MethodGet, path: path, access: adminOnly, handler: gives(s.getDefaultLimits),
		id: "getSchemeLimits", summary: "Read the limits of schemes that have none of their own",
	}, {
		method: http.MethodPut, path: path, access: adminOnly, handler: takes(s.setDefaultLimits),
		id: "setSchemeLimits", summary: "Set the limits of schemes that have none of their own",
		example:     `{"value": {"eventsPerSecond": 100, "webhooks": 20}}`,
		description: "The value is replaced whole, so a limit that is left out is lifted. Each scheme has the limits to itself.",
	}}
}

type limitsInput struct {
	EventsPerSecond     field[*float64] `json:"eventsPerSecond,omitzero" doc:"With a burst of one second."`
	Backlog             field[*count]   `json:"backlog,omitzero" doc:"Deliveries that may wait."`
	Webhooks            field[*count]   `json:"webhooks,omitzero"`
	MaxConcurrency      field[*count]   `json:"maxConcurrency,omitzero" doc:"Requests in flight, to all its webhooks together."`
	DeliveriesPerSecond field[*float64] `json:"deliveriesPerSecond,omitzero" doc:"Requests a second, to all its webhooks together."`
}

// limitFields takes limits that are null as each of them being null.
func limitFields(limits field[*limitsInput]) app.LimitFields {
	in := limits.value
	switch {
	case !limits.given:
		return app.LimitFields{}
	case in == nil:
		rate, number := field[*float64]{given: true}, field[*count]{given: true}
		in = &limitsInput{rate, number, number, number, rate}
	}
	whole := func(f field[*count]) **int { return field[*int]{f.given, (*int)(f.value)}.ifGiven() }
	return app.LimitFields{
		EventsPerSecond: in.EventsPerSecond.ifGiven(), Backlog: whole(in.Backlog), Webhooks: whole(in.Webhooks),
		MaxConcurrency: whole(in.MaxConcurrency), DeliveriesPerSecond: in.DeliveriesPerSecond.ifGiven(),
	}
}

type limitsSetting struct {
	Value events.SchemeLimits `json:"value"`
}

type limitsSettingInput struct {
	Value field[*limitsInput] `json:"value"`
}

func (s *Service) getDefaultLimits(c *call) (limitsSetting, error) {
	limits, err := s.app.DefaultLimits(c.caller)
	return limitsSetting{limits}, err
}

func (s *Service) setDefaultLimits(c *call, in limitsSettingInput) (limitsSetting, error) {
	if !in.Value.given {
		return limitsSetting{}, badRequest(`value: is required; send {"value": {}} to lift every default limit`)
	}
	limits, err := s.app.SetDefaultLimits(c.ctx, c.caller, limitFields(in.Value))
	return limitsSetting{limits}, err
}

// defaultPolicy is a [policy.Spec] whose faults name this field.
type defaultPolicy policy.Spec

func (p *defaultPolicy) UnmarshalJSON(data []byte) error {
	return app.AboutDefaultPolicy((*policy.Spec)(p).UnmarshalJSON(data))
}

func (defaultPolicy) Schema(r huma.Registry) *huma.Schema { return specSchema{}.Schema(r) }
