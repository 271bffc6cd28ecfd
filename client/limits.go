package client

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/events"
)

const schemeLimitsPath = "/api/Setting/SchemeLimits"

// Override is a scheme's own value in place of the server's. The zero value is not sent, and so changes nothing.
type Override[T any] struct {
	given bool
	value *T
}

// Own gives a scheme a value of its own.
func Own[T any](value T) Override[T] { return Override[T]{true, &value} }

// ServerDefault takes a scheme's own value away.
func ServerDefault[T any]() Override[T] { return Override[T]{given: true} }

// IsZero reports that o changes nothing.
func (o Override[T]) IsZero() bool { return !o.given }

// MarshalJSON writes the value, or null for the server's default.
func (o Override[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.value) }

// LimitsInput changes some of a scheme's [events.SchemeLimits]. An own limit of 0 means none, whatever the server's default.
type LimitsInput struct {
	EventsPerSecond     Override[float64] `json:"eventsPerSecond,omitzero"`
	Backlog             Override[int]     `json:"backlog,omitzero"`
	Webhooks            Override[int]     `json:"webhooks,omitzero"`
	MaxConcurrency      Override[int]     `json:"maxConcurrency,omitzero"`
	DeliveriesPerSecond Override[float64] `json:"deliveriesPerSecond,omitzero"`
}

type schemeLimits struct {
	Value events.SchemeLimits `json:"value"`
}

// SchemeLimits returns the limits of the schemes that have none of their own. It needs the admin token.
func (c *Client) SchemeLimits(ctx context.Context) (events.SchemeLimits, error) {
	setting, err := call[schemeLimits](ctx, c, http.MethodGet, schemeLimitsPath, nil)
	return setting.Value, err
}

// SetSchemeLimits replaces them all, so a nil field lifts that limit. It needs the admin token.
func (c *Client) SetSchemeLimits(ctx context.Context, limits events.SchemeLimits) error {
	return c.Do(ctx, Request{Method: http.MethodPut, Path: schemeLimitsPath, Body: schemeLimits{limits}}, nil)
}
