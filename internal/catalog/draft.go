// Package catalog holds the rules of the catalogue of event types: what an entry
// may hold, and whether a payload fits its schema. The registry stores the entries.
package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
)

// Limits on an entry. JSON is measured without its white space.
const (
	MaxDescriptionBytes = 16 << 10
	MaxSchemaBytes      = 256 << 10
	MaxExamples         = 20
	// MaxExamplesBytes is for all of them together.
	MaxExamplesBytes = 128 << 10
)

// Draft is what a user decides of an event type, beside its name.
type Draft struct {
	Description string
	// Schema is empty or null for none.
	Schema     json.RawMessage
	Examples   []json.RawMessage
	Deprecated bool
	Archived   bool
}

// DraftOf returns a draft that shares t's JSON, so its fields may be replaced but not written into.
func DraftOf(t events.EventType) Draft {
	return Draft{Description: t.Description, Schema: t.Schema, Examples: t.Examples, Deprecated: t.Deprecated, Archived: t.Archived}
}

// Clean gives d the form in which it is stored, or says which field is at fault.
// Examples must fit the schema, except for those that old has: a schema can be changed before its examples are.
func (d *Draft) Clean(old Draft) (err error) {
	d.Description = strings.TrimSpace(strings.ReplaceAll(d.Description, "\r\n", "\n"))
	switch {
	case len(d.Description) > MaxDescriptionBytes:
		return fmt.Errorf("description: has %d bytes; the limit is %d", len(d.Description), MaxDescriptionBytes)
	case !utf8.ValidString(d.Description) || strings.ContainsRune(d.Description, 0):
		return errors.New("description: holds a NUL character or is not UTF-8")
	}
	if d.Schema, err = cleanSchema(d.Schema); err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	if d.Examples, err = cleanExamples(d.Examples); err != nil {
		return err
	}
	schema := NewSchema(d.Schema)
	for i, example := range d.Examples {
		if slices.ContainsFunc(old.Examples, func(known json.RawMessage) bool { return same(known, example) }) {
			continue
		}
		if err := schema.Check(example); err != nil {
			return fmt.Errorf("examples[%d]: %w", i, err)
		}
	}
	return nil
}

func cleanSchema(schema json.RawMessage) (json.RawMessage, error) {
	if text := string(bytes.TrimSpace(schema)); text == "" || text == "null" {
		return nil, nil
	}
	schema, err := compact(schema)
	if err != nil {
		return nil, err
	}
	if len(schema) > MaxSchemaBytes {
		return nil, fmt.Errorf("has %d bytes; the limit is %d", len(schema), MaxSchemaBytes)
	}
	return schema, vet(schema)
}

func cleanExamples(given []json.RawMessage) (examples []json.RawMessage, err error) {
	if len(given) > MaxExamples {
		return nil, fmt.Errorf("examples: has %d entries; the limit is %d", len(given), MaxExamples)
	}
	examples, size := make([]json.RawMessage, len(given)), 0
	for i := range given {
		if examples[i], err = compact(given[i]); err != nil {
			return nil, fmt.Errorf("examples[%d]: %w", i, err)
		}
		size += len(examples[i])
	}
	if size > MaxExamplesBytes {
		return nil, fmt.Errorf("examples: have %d bytes in all; the limit is %d", size, MaxExamplesBytes)
	}
	return examples, nil
}

// compact drops white space and needless escapes. Numbers and the order of members stay as written.
func compact(text json.RawMessage) (json.RawMessage, error) {
	value := jsontext.Value(bytes.Clone(text))
	err := value.Format()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("is not JSON: %w, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return json.RawMessage(value), err
}

func same(a, b json.RawMessage) bool { return bytes.Equal(a, b) }

// ChangedFrom names the fields in which two clean drafts differ.
func (d *Draft) ChangedFrom(old Draft) (changed []string) {
	if d.Archived != old.Archived {
		changed = append(changed, "archived")
	}
	if d.Deprecated != old.Deprecated {
		changed = append(changed, "deprecated")
	}
	if d.Description != old.Description {
		changed = append(changed, "description")
	}
	if !slices.EqualFunc(d.Examples, old.Examples, same) {
		changed = append(changed, "examples")
	}
	if !same(d.Schema, old.Schema) {
		changed = append(changed, "schema")
	}
	return changed
}

// Bytes is what d counts for in the size of the catalogue.
func (d Draft) Bytes() int {
	size := len(d.Description) + len(d.Schema)
	for _, example := range d.Examples {
		size += len(example)
	}
	return size
}

// StaleExample says what is wrong with the first example that its type's schema has outgrown, or returns nil.
func StaleExample(t events.EventType) error {
	schema := NewSchema(t.Schema)
	for i, example := range t.Examples {
		if err := schema.Check(example); err != nil {
			return fmt.Errorf("examples[%d] %w", i, err)
		}
	}
	return nil
}

// ExamplesIn returns those that a schema lists at its top level.
func ExamplesIn(schema json.RawMessage) []json.RawMessage {
	var top struct {
		Examples []json.RawMessage `json:"examples"`
	}
	_ = json.Unmarshal(schema, &top) // A schema may be missing, or be true or false.
	return top.Examples
}
