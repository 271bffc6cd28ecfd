package events

import (
	"encoding/json"
	"strings"
	"time"
)

// EventType is an entry of the server's catalogue.
type EventType struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of its payloads, or nil.
	Schema json.RawMessage `json:"schema,omitzero"`
	// Examples are payloads.
	Examples []json.RawMessage `json:"examples"`
	// Deprecated only informs: such events are still accepted and delivered.
	Deprecated bool `json:"deprecated"`
	// An Archived type can still be read and changed. To the check, to contracts and to a creation it is as one that was deleted.
	Archived    bool      `json:"archived,omitzero"`
	CreatedDate time.Time `json:"createdDate"`
	UpdatedDate time.Time `json:"updatedDate"`
}

// MatchEventType reports whether a webhook with this pattern gets events of this type.
// A * stands for one part, or at the end for one or more, but never for the first part of Hookline's own types.
func MatchEventType(pattern, eventType string) bool {
	if strings.HasPrefix(pattern, "*") && IsOwnEventType(eventType) {
		return false
	}
	for pattern != "*" {
		wanted, patternRest, patternGoesOn := strings.Cut(pattern, ".")
		part, typeRest, typeGoesOn := strings.Cut(eventType, ".")
		if !patternGoesOn || !typeGoesOn {
			return pattern == eventType
		}
		if wanted != "*" && wanted != part {
			return false
		}
		pattern, eventType = patternRest, typeRest
	}
	return true
}

// EventTypeCheck says how far events and webhooks are held to the catalogue.
type EventTypeCheck string

// The checks. Each includes those before it.
const (
	CheckOff EventTypeCheck = "off"
	// CheckNames refuses an event whose type is not in the catalogue, and a pattern that matches no type.
	CheckNames EventTypeCheck = "names"
	// CheckSchemas also refuses a payload that breaks its type's schema.
	CheckSchemas EventTypeCheck = "schemas"
)

// EventTypeCreated records a new entry of the catalogue.
type EventTypeCreated struct {
	EventType EventType `json:"eventType"`
}

// EventTypeUpdated records a change to an entry of the catalogue.
type EventTypeUpdated struct {
	EventType EventType `json:"eventType"`
	// Changed names the fields.
	Changed []string `json:"changed"`
}

// EventTypeDeleted records that an entry left the catalogue.
type EventTypeDeleted struct {
	Name string `json:"name"`
}

// FactType implements [Data].
func (*EventTypeCreated) FactType() Type { return TypeEventTypeCreated }

// FactType implements [Data].
func (*EventTypeUpdated) FactType() Type { return TypeEventTypeUpdated }

// FactType implements [Data].
func (*EventTypeDeleted) FactType() Type { return TypeEventTypeDeleted }
