package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hookline/hookline/client"
)

var descriptions = map[string]string{
	"order.created":    "A customer has placed an order.",
	"order.shipped":    "An order has left the warehouse.",
	"order.delivered":  "The carrier has handed an order over.",
	"order.cancelled":  "An order was cancelled before it was shipped.",
	"payment.captured": "The money for an order has arrived.",
	"payment.failed":   "A payment was declined.",
	"refund.created":   "Money was paid back.",
	"customer.created": "A customer has signed up.",
	"customer.updated": "A customer's details have changed.",
	"stock.low":        "Few of an article are left.",
}

// schema is as much of JSON Schema as the samples need.
type schema struct {
	Type       string            `json:"type"`
	Required   []string          `json:"required,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
}

func schemaOf(value any) schema {
	switch value := value.(type) {
	case map[string]any:
		s := schema{Type: "object", Required: slices.Sorted(maps.Keys(value)), Properties: map[string]schema{}}
		for name, member := range value {
			s.Properties[name] = schemaOf(member)
		}
		return s
	case []any:
		return schema{Type: "array", Items: new(schemaOf(value[0]))}
	case string:
		return schema{Type: "string"}
	}
	return schema{Type: "number"}
}

// fillCatalogue describes the shop's event types, each by its first sample.
func fillCatalogue(ctx context.Context, api *client.Client) error {
	for name, description := range descriptions {
		example := sample(slices.Index(cycle, name)).Data
		in := client.EventTypeInput{Name: name, Description: &description, Examples: []json.RawMessage{example}}
		var value any
		err := json.Unmarshal(example, &value)
		if err == nil {
			in.Schema, err = json.Marshal(schemaOf(value))
		}
		if err == nil {
			_, err = api.CreateEventType(ctx, in)
		}
		if err != nil {
			return fmt.Errorf("describe %s: %w", name, err)
		}
	}
	return nil
}
