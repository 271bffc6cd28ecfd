package query

import (
	"net/http"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

func (s *Service) schemeRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Scheme", access: provisioners, handler: takes(s.createScheme), status: http.StatusCreated, idempotent: true,
		id: "createScheme", summary: "Create a scheme", example: `{"id": "acme", "name": "Acme Ltd"}`,
		description: "At least one of id and name is needed. The name is the id if left out.",
		also:        map[int]string{http.StatusConflict: "The id is taken."},
	}, {
		method: http.MethodGet, path: "/api/Scheme", access: provisioners, handler: gives(s.listSchemes), query: listParameters,
		id: "listSchemes", summary: "List the schemes, by id", answerHeaders: listHeaders,
	}, {
		method: http.MethodGet, path: "/api/Scheme/{id}", access: provisioners, handler: gives(s.pathScheme),
		id: "getScheme", summary: "Read a scheme",
	}, {
		method: http.MethodPatch, path: "/api/Scheme/{id}", access: provisioners, handler: takes(s.renameScheme),
		id: "updateScheme", summary: "Rename a scheme", example: `{"name": "Acme Group"}`, required: []string{"name"},
	}, {
		method: http.MethodDelete, path: "/api/Scheme/{id}", access: provisioners, handler: gives(s.deleteScheme), status: http.StatusNoContent,
		patient: true, // Each of up to 50,000 webhooks takes a write.
		id:      "deleteScheme", summary: "Delete a scheme", description: "Its deliveries stop, and its webhooks, tokens, logs and facts are removed.",
	}}
}

type schemeInput struct {
	ID          label   `json:"id,omitzero" doc:"1 to 64 letters, digits, _ and -. A UUID if left out. It cannot be changed."`
	Name        string  `json:"name,omitzero"`
	CreatedDate ignored `json:"createdDate,omitzero"`
}

var schemeColumns = []column[events.Scheme]{
	textColumn("id", func(s events.Scheme) string { return s.ID }),
	textColumn("name", func(s events.Scheme) string { return s.Name }),
	timeColumn("createdDate", func(s events.Scheme) *time.Time { return &s.CreatedDate }),
}

func (s *Service) createScheme(c *call, in schemeInput) (events.Scheme, error) {
	return s.app.CreateScheme(c.ctx, c.caller, string(in.ID), in.Name)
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

func (s *Service) renameScheme(c *call, in schemeInput) (events.Scheme, error) {
	scheme, err := s.pathScheme(c)
	if err != nil {
		return scheme, err
	}
	if id := strings.TrimSpace(string(in.ID)); id != "" && !strings.EqualFold(id, scheme.ID) {
		return scheme, badRequest("id: %.80q is not the path's %q, and an id cannot be changed", id, scheme.ID)
	}
	return s.app.RenameScheme(c.ctx, c.caller, scheme.ID, in.Name)
}

func (s *Service) deleteScheme(c *call) (nothing, error) {
	id, err := c.id()
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.app.DeleteScheme(c.ctx, c.caller, id)
}
