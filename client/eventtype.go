package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

const (
	eventTypesPath     = "/api/EventType"
	eventTypeCheckPath = "/api/Setting/EventTypeCheck"
)

func eventTypePath(name string) string { return eventTypesPath + "/" + url.PathEscape(name) }

// EventTypeInput creates an event type, which needs only Name, or changes one. A field at its
// zero value is not sent. To clear one, give new(""), new(false), an empty slice, or the schema null.
type EventTypeInput struct {
	// Name cannot be changed.
	Name        string  `json:"name,omitzero"`
	Description *string `json:"description,omitzero"`
	// Schema is a JSON Schema whose every $ref points inside it.
	Schema json.RawMessage `json:"schema,omitzero"`
	// Examples are payloads that fit the schema.
	Examples   []json.RawMessage `json:"examples,omitzero"`
	Deprecated *bool             `json:"deprecated,omitzero"`
	Archived   *bool             `json:"archived,omitzero"`
}

// CreateEventType adds to the server's one catalogue. Changes to it need the admin token, or the scope provision.
func (c *Client) CreateEventType(ctx context.Context, in EventTypeInput) (events.EventType, error) {
	return call[events.EventType](ctx, c, http.MethodPost, eventTypesPath, in)
}

// ListEventTypes returns one page of the catalogue, by name unless q sorts it. Any token may read it.
func (c *Client) ListEventTypes(ctx context.Context, q Query) (Page[events.EventType], error) {
	return list[events.EventType](ctx, c, eventTypesPath, q)
}

// EventTypes walks every event type that q selects.
func (c *Client) EventTypes(ctx context.Context, q Query) iter.Seq2[events.EventType, error] {
	return walk[events.EventType](ctx, c, eventTypesPath, q)
}

// EventType returns one entry of the catalogue.
func (c *Client) EventType(ctx context.Context, name string) (events.EventType, error) {
	if err := events.CheckEventTypeSyntax(name); err != nil { // An empty name would ask for the list.
		return events.EventType{}, &Problem{Status: http.StatusNotFound, Title: http.StatusText(http.StatusNotFound), Detail: err.Error()}
	}
	return call[events.EventType](ctx, c, http.MethodGet, eventTypePath(name), nil)
}

// UpdateEventType changes the fields given. Schema and Examples are replaced whole.
func (c *Client) UpdateEventType(ctx context.Context, name string, in EventTypeInput) (events.EventType, error) {
	return call[events.EventType](ctx, c, http.MethodPatch, eventTypePath(name), in)
}

// DeleteEventType takes a type out of the catalogue. Webhooks that name it stay as they are.
func (c *Client) DeleteEventType(ctx context.Context, name string) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: eventTypePath(name)}, nil)
}

type eventTypeCheck struct {
	Value events.EventTypeCheck `json:"value"`
}

// EventTypeCheck returns how far events and webhooks are held to the catalogue. It needs the admin token.
func (c *Client) EventTypeCheck(ctx context.Context) (events.EventTypeCheck, error) {
	setting, err := call[eventTypeCheck](ctx, c, http.MethodGet, eventTypeCheckPath, nil)
	return setting.Value, err
}

// SetEventTypeCheck applies to every scheme, without a restart. It needs the admin token.
func (c *Client) SetEventTypeCheck(ctx context.Context, check events.EventTypeCheck) error {
	return c.Do(ctx, Request{Method: http.MethodPut, Path: eventTypeCheckPath, Body: eventTypeCheck{check}}, nil)
}

// TestWebhookWith is [Client.TestWebhook] for an event of any type. Without data, the payload is the type's first example.
func (c *Client) TestWebhookWith(ctx context.Context, id uuid.UUID, eventType string, data []byte) (TestReceipt, error) {
	body, err := sample{Type: eventType}.with(data)
	if err != nil {
		return TestReceipt{}, err
	}
	return call[TestReceipt](ctx, c, http.MethodPost, webhookPath(id)+"/Test", body)
}

// sample is the body of a call that takes an event and does not publish it.
type sample struct {
	Type      string `json:"type"`
	Transform string `json:"transform,omitempty"`
}

// with encodes s, and adds data unless that is empty.
func (s sample) with(data []byte) ([]byte, error) {
	body, err := json.Marshal(s)
	if err != nil || len(data) == 0 {
		return body, err
	}
	// An encoder would respell the payload.
	return append(append(append(body[:len(body)-1], `,"data":`...), data...), '}'), events.CheckPayload(data, MaxPayload)
}
