package query

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/policy"
)

func (s *Service) schemeRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Scheme", access: provisioners, handler: takes(s.createScheme), status: http.StatusCreated, idempotent: true,
		id: "createScheme", summary: "Create a scheme", example: `{"id": "acme", "name": "Acme Ltd"}`,
		description: "At least one of id, uid and name is needed. A name that is left out is the id, or else the uid.",
		also:        map[int]string{http.StatusConflict: "The id or the uid is taken."},
	}, {
		method: http.MethodGet, path: "/api/Scheme", access: provisioners, handler: gives(s.listSchemes), query: listParameters,
		id: "listSchemes", summary: "List the schemes, by id", answerHeaders: listHeaders,
	}, {
		method: http.MethodGet, path: "/api/Scheme/{id}", access: signedIn, handler: gives(s.pathScheme),
		id: "getScheme", summary: "Read a scheme",
		description: "It must have the scope provision, or be one of this scheme's own with the scope read.",
		also:        map[int]string{http.StatusForbidden: "The token may not read this scheme."},
	}, {
		method: http.MethodPatch, path: "/api/Scheme/{id}", access: provisioners, handler: takes(s.updateScheme),
		id: "updateScheme", summary: "Change a scheme", example: `{"name": "Acme Group", "uid": "auth0|5f7c"}`, notNull: []string{"name"},
		description: "Only the fields given change, and so only the limits given. Null removes the uid or the metadata, and elsewhere gives the server's default.",
		also:        map[int]string{http.StatusConflict: "The uid is taken."},
	}, {
		method: http.MethodDelete, path: "/api/Scheme/{id}", access: provisioners, handler: gives(s.deleteScheme), status: http.StatusNoContent,
		patient: true, // Each of up to 50,000 webhooks takes a write.
		id:      "deleteScheme", summary: "Delete a scheme", description: "Its deliveries stop, and its webhooks, tokens, logs and facts are removed.",
	}}
}

type schemeInput struct {
	ID            label                      `json:"id,omitzero" doc:"1 to 64 letters, digits, _ and -; letter case is ignored. A UUID if left out. It cannot be changed."`
	UID           field[label]               `json:"uid,omitzero" doc:"Your own id for it: printable text of up to 256 bytes, case-sensitive, and unique."`
	ImportedID    field[label]               `json:"importedId,omitzero" doc:"The id that it had in Svix, which names it under /api/v1. Case-sensitive, and unique."`
	Name          field[string]              `json:"name,omitzero"`
	Metadata      field[events.Metadata]     `json:"metadata,omitzero" doc:"Only kept, and replaced as a whole. Up to 50 entries, with 16 KiB in all."`
	Status        field[events.SchemeStatus] `json:"status,omitzero" doc:"active; or suspended, where new events are refused and deliveries wait."`
	Limits        field[*limitsInput]        `json:"limits,omitzero" doc:"For each, null gives the server's default, and 0 no limit."`
	DefaultPolicy field[*defaultPolicy]      `json:"defaultPolicy,omitzero" doc:"The base of its webhooks' policies, from when they are next set."`
	Retention     field[*policy.Duration]    `json:"retention,omitzero" doc:"How long its ended logs are kept, such as 90d."`
	Payloads      field[events.Payloads]     `json:"payloads,omitzero" doc:"inline; or sealed, where new events' payloads and answers are encrypted at rest."`

	LimitsInForce ignored `json:"limitsInForce,omitzero"`
	CreatedDate   ignored `json:"createdDate,omitzero"`
}

func (in *schemeInput) fields() app.SchemeFields {
	return app.SchemeFields{
		ID: string(in.ID), Name: in.Name.ifGiven(), UID: (*string)(in.UID.ifGiven()), Metadata: in.Metadata.ifGiven(),
		ImportedID: (*string)(in.ImportedID.ifGiven()),
		Status:     in.Status.ifGiven(), Limits: limitFields(in.Limits), Retention: in.Retention.ifGiven(), Payloads: in.Payloads.ifGiven(),
		DefaultPolicy: field[*policy.Spec]{in.DefaultPolicy.given, (*policy.Spec)(in.DefaultPolicy.value)}.ifGiven(),
	}
}

var schemeColumns = []column[events.Scheme]{
	textColumn("id", func(s events.Scheme) string { return s.ID }),
	nullableTextColumn("uid", func(s events.Scheme) *string { return s.UID }),
	nullableTextColumn("importedId", func(s events.Scheme) *string { return nullIfEmpty(s.ImportedID) }),
	textColumn("name", func(s events.Scheme) string { return s.Name }),
	textColumn("status", func(s events.Scheme) string { return string(s.Status) }),
	textColumn("payloads", func(s events.Scheme) string { return string(s.Payloads) }),
	timeColumn("createdDate", func(s events.Scheme) *time.Time { return &s.CreatedDate }),
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *Service) createScheme(c *call, in schemeInput) (events.Scheme, error) {
	return s.app.CreateScheme(c.ctx, c.caller, in.fields())
}

func (s *Service) listSchemes(c *call) ([]events.Scheme, error) {
	schemes, err := s.app.Schemes(c.caller)
	if err != nil {
		return nil, err
	}
	return list(c, schemes, schemeColumns, "id")
}

func (s *Service) pathScheme(c *call) (events.Scheme, error) {
	id, err := c.id()
	if err != nil {
		return events.Scheme{}, err
	}
	return s.app.Scheme(c.caller, id)
}

func (s *Service) updateScheme(c *call, in schemeInput) (events.Scheme, error) {
	id, err := c.id()
	if err != nil {
		return events.Scheme{}, err
	}
	return s.app.UpdateScheme(c.ctx, c.caller, id, in.fields())
}

func (s *Service) deleteScheme(c *call) (nothing, error) {
	id, err := c.id()
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.app.DeleteScheme(c.ctx, c.caller, id)
}
