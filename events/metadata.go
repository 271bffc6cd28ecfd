package events

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Limits on the metadata of a scheme or a webhook.
const (
	MaxMetadataKeys = 50
	// MaxMetadataBytes counts the keys and the values.
	MaxMetadataBytes = 16 << 10
)

// Metadata is a map of strings that Hookline only keeps. In JSON it is an object.
// It is a value and not a Go map, so that a [Scheme] can be compared. The zero value is empty.
type Metadata struct {
	// object is the JSON, with its keys in order, or "" if there are none.
	object string
}

// NewMetadata copies entries. Bytes that are not UTF-8 become U+FFFD.
func NewMetadata(entries map[string]string) Metadata {
	if len(entries) == 0 {
		return Metadata{}
	}
	// With these options no map of strings fails.
	object, _ := json.Marshal(entries, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return Metadata{string(object)}
}

// Map returns a copy of the entries, and never nil.
func (m Metadata) Map() map[string]string {
	entries := map[string]string{}
	_ = json.Unmarshal([]byte(m.String()), &entries, jsontext.AllowDuplicateNames(true)) // NewMetadata wrote it.
	return entries
}

// String returns m as JSON.
func (m Metadata) String() string { return cmp.Or(m.object, "{}") }

// Check refuses metadata that is past a limit.
func (m Metadata) Check() error {
	entries, size := m.Map(), 0
	for key, value := range entries {
		size += len(key) + len(value)
	}
	switch {
	case len(entries) > MaxMetadataKeys:
		return fmt.Errorf("has %d entries; the limit is %d", len(entries), MaxMetadataKeys)
	case size > MaxMetadataBytes:
		return fmt.Errorf("has %d bytes in all; the limit is %d", size, MaxMetadataBytes)
	}
	return nil
}

// MarshalJSON writes an object, also when m is empty.
func (m Metadata) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON replaces m with an object of strings. null is the empty one.
func (m *Metadata) UnmarshalJSON(encoded []byte) error {
	if *m = (Metadata{}); string(encoded) == "{}" {
		return nil // Most webhooks have none, and a start reads them all.
	}
	var values map[string]jsontext.Value
	if json.Unmarshal(encoded, &values) != nil {
		return errors.New(`must be an object of strings with each key once, like {"plan": "gold"}`)
	}
	entries := make(map[string]string, len(values))
	for key, value := range values {
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return fmt.Errorf("the value of %.80q must be a string", key)
		}
		entries[key] = string(text)
	}
	*m = NewMetadata(entries)
	return nil
}
