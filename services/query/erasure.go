package query

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/internal/app"
)

func (s *Service) erasureRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Erasure", access: erasers, handler: takes(s.erase),
		patient: true, // It waits for the views, and counts the events that are queued.
		id:      "erase", summary: "Erase a subject's payloads, or those of some events", example: `{"subjectId": "customer-4711"}`,
		description: "Once it is answered, their logs have no data and no responses, and those that were waiting are cancelled. " +
			"Events that are accepted later are not erased. It cannot be undone, and is safe to repeat.",
	}}
}

type erasureInput struct {
	SubjectID label   `json:"subjectId,omitzero" doc:"As the events were published with it. Letter case counts."`
	EventIDs  []label `json:"eventIds,omitzero" doc:"Up to 1,000, in place of subjectId. One that is not known is passed over."`
}

// TransformSchema implements huma.SchemaTransformer: exactly one of the members must have a value.
func (erasureInput) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	given := func(name string, value *huma.Schema) *huma.Schema {
		return &huma.Schema{Required: []string{name}, Properties: map[string]*huma.Schema{name: value}}
	}
	schema.OneOf = []*huma.Schema{given("subjectId", label("").Schema(nil)), given("eventIds", &huma.Schema{Type: huma.TypeArray})}
	return schema
}

func (s *Service) erase(c *call, in erasureInput) (app.ErasureReceipt, error) {
	erasure := app.Erasure{SubjectID: string(in.SubjectID)}
	for _, id := range in.EventIDs {
		erasure.EventIDs = append(erasure.EventIDs, string(id))
	}
	return s.app.Erase(c.ctx, c.caller, c.scheme, erasure)
}
