package query

import (
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sieve"
)

func (s *Service) eventTypeRoutes() []route {
	const one = "/api/EventType/" + restParameter
	return []route{{
		method: http.MethodPost, path: "/api/EventType", access: provisioners, handler: takes(s.createEventType), status: http.StatusCreated, idempotent: true,
		id: "createEventType", summary: "Add an event type to the catalogue", required: []string{"name"},
		description: "There is one catalogue for all schemes.", also: map[int]string{http.StatusConflict: "The name is taken."},
		example: `{"name": "order.created", "description": "An order was placed.", ` +
			`"schema": {"type": "object", "required": ["total"]}, "examples": [{"total": 120}]}`,
	}, {
		method: http.MethodGet, path: "/api/EventType", access: signedIn, handler: gives(s.listEventTypes), query: listParameters,
		id: "listEventTypes", summary: "List the event types, by name", answerHeaders: listHeaders,
	}, {
		method: http.MethodGet, path: one, access: signedIn, handler: gives(s.getEventType),
		id: "getEventType", summary: "Read an event type", description: "A / in the name may be written as it is, or as %2F.",
	}, {
		method: http.MethodPatch, path: one, access: provisioners, handler: takes(s.updateEventType),
		id: "updateEventType", summary: "Change an event type", example: `{"deprecated": true}`,
		description: "Only the fields given change, and null clears one.",
	}, {
		method: http.MethodDelete, path: one, access: provisioners, handler: gives(s.deleteEventType), status: http.StatusNoContent,
		id: "deleteEventType", summary: "Take an event type out of the catalogue", description: "Webhooks that name it stay as they are.",
	}}
}

func (s *Service) eventTypeCheckRoutes() []route {
	const path = "/api/Setting/" + registry.EventTypeCheckSetting
	return []route{{
		method: http.MethodGet, path: path, access: adminOnly, handler: gives(s.getEventTypeCheck),
		id: "getEventTypeCheck", summary: "Read how far events and webhooks are held to the catalogue",
	}, {
		method: http.MethodPut, path: path, access: adminOnly, handler: takes(s.setEventTypeCheck),
		id: "setEventTypeCheck", summary: "Set how far events and webhooks are held to the catalogue", example: `{"value": "schemas"}`,
		description: "It holds in every scheme, over REST and NATS, and needs no restart.",
	}}
}

type eventTypeInput struct {
	Name        label                    `json:"name,omitzero" doc:"Dot-separated parts of letters, digits, _, -, / and :. It cannot be changed."`
	Description field[string]            `json:"description,omitzero"`
	Schema      field[json.RawMessage]   `json:"schema,omitzero" doc:"A JSON Schema, of draft 2020-12 unless $schema names another. Each $ref must point inside it."`
	Examples    field[[]json.RawMessage] `json:"examples,omitzero" doc:"Payloads that fit the schema. A test sends the first."`
	Deprecated  field[bool]              `json:"deprecated,omitzero"`
	Archived    field[bool]              `json:"archived,omitzero" doc:"Keeps it from customers' choices and from contracts. EventTypeCheck takes it for unknown."`
	CreatedDate ignored                  `json:"createdDate,omitzero"`
	UpdatedDate ignored                  `json:"updatedDate,omitzero"`
}

func (in *eventTypeInput) fields() app.EventTypeFields {
	return app.EventTypeFields{
		Name: string(in.Name), Description: in.Description.ifGiven(), Schema: in.Schema.ifGiven(),
		Examples: in.Examples.ifGiven(), Deprecated: in.Deprecated.ifGiven(), Archived: in.Archived.ifGiven(),
	}
}

var eventTypeColumns = []column[events.EventType]{
	textColumn("name", func(t events.EventType) string { return t.Name }),
	textColumn("description", func(t events.EventType) string { return t.Description }),
	{Field: sieve.Field{Name: "deprecated", Kind: sieve.Bool}, get: func(t events.EventType) sieve.Value { return sieve.Value{Bool: t.Deprecated} }},
	{Field: sieve.Field{Name: "archived", Kind: sieve.Bool}, get: func(t events.EventType) sieve.Value { return sieve.Value{Bool: t.Archived} }},
	timeColumn("createdDate", func(t events.EventType) *time.Time { return &t.CreatedDate }),
	timeColumn("updatedDate", func(t events.EventType) *time.Time { return &t.UpdatedDate }),
}

func (s *Service) createEventType(c *call, in eventTypeInput) (events.EventType, error) {
	created, err := s.app.CreateEventType(c.ctx, c.caller, in.fields())
	if err == nil {
		c.http.Set(fiber.HeaderLocation, "/api/EventType/"+url.PathEscape(created.Name))
	}
	return created, err
}

func (s *Service) listEventTypes(c *call) ([]events.EventType, error) {
	all, err := s.app.EventTypes(c.caller)
	if err != nil {
		return nil, err
	}
	return list(c, all, eventTypeColumns, "name")
}

func (s *Service) getEventType(c *call) (events.EventType, error) {
	name, err := c.name()
	if err != nil {
		return events.EventType{}, err
	}
	return s.app.EventType(c.caller, name)
}

func (s *Service) updateEventType(c *call, in eventTypeInput) (events.EventType, error) {
	name, err := c.name()
	if err != nil {
		return events.EventType{}, err
	}
	return s.app.UpdateEventType(c.ctx, c.caller, name, in.fields())
}

func (s *Service) deleteEventType(c *call) (nothing, error) {
	name, err := c.name()
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.app.DeleteEventType(c.ctx, c.caller, name)
}

type eventTypeCheckSetting struct {
	Value string `json:"value" enum:"off,names,schemas" doc:"names refuses an unknown type, and a new pattern that matches none. schemas also refuses a payload that breaks its schema."`
}

func (s *Service) getEventTypeCheck(c *call) (eventTypeCheckSetting, error) {
	check, err := s.app.EventTypeCheck(c.caller)
	return eventTypeCheckSetting{string(check)}, err
}

func (s *Service) setEventTypeCheck(c *call, in eventTypeCheckSetting) (eventTypeCheckSetting, error) {
	if err := s.app.SetEventTypeCheck(c.ctx, c.caller, in.Value); err != nil {
		return eventTypeCheckSetting{}, err
	}
	return s.getEventTypeCheck(c)
}
