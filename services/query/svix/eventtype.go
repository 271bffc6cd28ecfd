package svix

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

func (s *surface) eventTypeOperations() {
	const one = "/event-type/{name}"
	serve(s, operation{method: http.MethodGet, path: "/event-type", need: app.SignedIn}, s.listEventTypes)
	serve(s, operation{method: http.MethodPost, path: "/event-type", need: app.Provision, status: http.StatusCreated}, s.createEventType)
	serve(s, operation{method: http.MethodGet, path: one, need: app.SignedIn}, s.getEventType)
	serve(s, operation{method: http.MethodPut, path: one, need: app.Provision}, s.putEventType)
	serve(s, operation{method: http.MethodPatch, path: one, need: app.Provision}, s.patchEventType)
	serve(s, operation{method: http.MethodDelete, path: one, need: app.Provision, status: http.StatusNoContent}, s.deleteEventType)
}

type eventTypeIn struct {
	Name        string           `json:"name"`
	Description optional[string] `json:"description"`
	Deprecated  optional[bool]   `json:"deprecated"`
	Archived    optional[bool]   `json:"archived"`
	// Schemas has one for each version.
	Schemas optional[map[string]json.RawMessage] `json:"schemas"`

	// Hookline lacks the rest.
	GroupName    string   `json:"groupName"`
	FeatureFlag  string   `json:"featureFlag"`
	FeatureFlags []string `json:"featureFlags"`
}

const noFeatureFlags = "Hookline has no feature flags; every token sees every event type"

// eventTypeFields reads a body.
func (c *call) eventTypeFields(m mode) (fields app.EventTypeFields, _ error) {
	var in eventTypeIn
	switch err := c.decode(&in); {
	case err != nil:
		return fields, err
	case in.GroupName != "":
		return fields, invalid("groupName: Hookline has no groups of event types")
	case in.FeatureFlag != "":
		return fields, invalid("featureFlag: " + noFeatureFlags)
	case len(in.FeatureFlags) > 0:
		return fields, invalid("featureFlags: " + noFeatureFlags)
	case len(in.Schemas.value) > 1:
		return fields, invalid("schemas: has %d versions, and Hookline keeps one; send the newest", len(in.Schemas.value))
	}
	fields = app.EventTypeFields{Name: in.Name, Description: in.Description.field(m), Deprecated: in.Deprecated.field(m), Archived: in.Archived.field(m)}
	if in.Schemas.field(m) != nil {
		fields.Schema = new(json.RawMessage)
	}
	for _, schema := range in.Schemas.value {
		*fields.Schema = schema
	}
	return fields, nil
}

type eventTypeOut struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Archived    bool            `json:"archived"`
	Deprecated  bool            `json:"deprecated"`
	Schemas     *schemaVersions `json:"schemas"`
	CreatedAt   time.Time       `json:"createdAt"`
	UpdatedAt   time.Time       `json:"updatedAt"`
}

type schemaVersions struct {
	Only json.RawMessage `json:"1"`
}

func showEventType(t events.EventType) eventTypeOut {
	out := eventTypeOut{Name: t.Name, Description: t.Description, Archived: t.Archived, Deprecated: t.Deprecated, CreatedAt: t.CreatedDate, UpdatedAt: t.UpdatedDate}
	if t.Schema != nil {
		out.Schemas = &schemaVersions{t.Schema}
	}
	return out
}

type eventTypeSearch struct {
	Ordering
	WithContent  bool `query:"with_content"`
	WithArchived bool `query:"include_archived"`
}

func (s *surface) listEventTypes(c *call, in *eventTypeSearch) (out list[eventTypeOut], _ error) {
	p, err := newPage[events.EventType](in.Paging, in.descending(false))
	if err != nil {
		return out, err
	}
	types, err := s.App.EventTypes(c.caller)
	if err != nil {
		return out, err
	}
	for _, t := range types {
		if t.Archived && !in.WithArchived {
			continue
		}
		if !in.WithContent {
			t.Schema = nil
		}
		p.offer(place{id: t.Name}, t, len(t.Schema))
	}
	return render(p, always(showEventType))
}

func (s *surface) getEventType(c *call, _ *none) (eventTypeOut, error) {
	t, err := s.App.EventType(c.caller, c.name("name"))
	return showEventType(t), err
}

func (s *surface) createEventType(c *call, _ *none) (out eventTypeOut, _ error) {
	fields, err := c.eventTypeFields(reset)
	if err != nil {
		return out, err
	}
	t, err := s.App.CreateEventType(c.Context(), c.caller, fields)
	return showEventType(t), err
}

func (s *surface) putEventType(c *call, _ *none) (out eventTypeOut, _ error) {
	fields, err := c.eventTypeFields(reset)
	if err != nil {
		return out, err
	}
	name := c.name("name")
	t, err := s.App.UpdateEventType(c.Context(), c.caller, name, fields)
	if isNotFound(err) {
		c.status, fields.Name = http.StatusCreated, name
		t, err = s.App.CreateEventType(c.Context(), c.caller, fields)
	}
	return showEventType(t), err
}

func (s *surface) patchEventType(c *call, _ *none) (out eventTypeOut, _ error) {
	fields, err := c.eventTypeFields(keep)
	if err != nil {
		return out, err
	}
	t, err := s.App.UpdateEventType(c.Context(), c.caller, c.name("name"), fields)
	return showEventType(t), err
}

type deletionOptions struct {
	Expunge bool `query:"expunge"`
}

func (s *surface) deleteEventType(c *call, options *deletionOptions) (none, error) {
	if options.Expunge {
		return none{}, s.App.DeleteEventType(c.Context(), c.caller, c.name("name"))
	}
	_, err := s.App.UpdateEventType(c.Context(), c.caller, c.name("name"), app.EventTypeFields{Archived: new(true)})
	return none{}, err
}
