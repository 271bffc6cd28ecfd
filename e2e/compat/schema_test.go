package compat_test

import (
	"encoding/json"
	"path"
	"slices"
)

// direction says who writes a value. What a client sends may only get looser, and what it receives only tighter.
type direction bool

const (
	sent     direction = true
	received direction = false
)

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any    // A name, a list of names, or nil for any value.
	Format, Pattern      string
	Enum                 []any
	AnyOf, OneOf         []*schema
	Items                *schema
	Properties           map[string]*schema
	Required             []string
	AdditionalProperties *schema

	Minimum, MinLength, MinItems *float64
	Maximum, MaxLength, MaxItems *float64
}

var anything = &schema{}

// UnmarshalJSON reads the schemas true and false, of additionalProperties, as saying nothing.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// forms returns what s allows, by type.
func (d document) forms(s *schema, into map[string]*schema) map[string]*schema {
	if s.Ref != "" {
		return d.forms(d.Components.Schemas[path.Base(s.Ref)], into)
	}
	choices := slices.Concat(s.AnyOf, s.OneOf)
	for _, choice := range choices {
		d.forms(choice, into)
	}
	switch names := s.Type.(type) {
	case string:
		into[names] = s
	case []any:
		for _, name := range names {
			into[name.(string)] = s
		}
	default:
		if len(choices) == 0 {
			into["any value"] = s
		}
	}
	return into
}

func (c *comparison) schema(at string, way direction, old, s *schema) {
	then, now := c.then.forms(old, map[string]*schema{}), c.now.forms(s, map[string]*schema{})
	for name, was := range then {
		if form, kept := now[name]; !kept {
			c.report(at, "is no longer of the type %s", name)
		} else if name != "null" {
			c.values(at, way, was, form)
			c.members(at, way, was, form)
		}
	}
	for name := range now {
		if way == received && then[name] == nil {
			c.report(at, "can now be of the type %s", name)
		}
	}
}

// values lets an answer gain words of an enumeration, as docs/api.md warns that it may.
func (c *comparison) values(at string, way direction, old, s *schema) {
	if old.Format != s.Format {
		c.report(at, "has the format %q, not %q", s.Format, old.Format)
	}
	for _, word := range old.Enum {
		if s.Enum != nil && !slices.Contains(s.Enum, word) {
			c.report(at, "can no longer be %v", word)
		}
	}
	higher := func(was, is *float64) bool { return is != nil && (was == nil || *is > *was) }
	lower := func(was, is *float64) bool { return is != nil && (was == nil || *is < *was) }
	if way == sent && (old.Enum == nil && s.Enum != nil || s.Pattern != "" && s.Pattern != old.Pattern ||
		higher(old.Minimum, s.Minimum) || higher(old.MinLength, s.MinLength) || higher(old.MinItems, s.MinItems) ||
		lower(old.Maximum, s.Maximum) || lower(old.MaxLength, s.MaxLength) || lower(old.MaxItems, s.MaxItems)) {
		c.report(at, "has a tighter limit")
	}
}

func (c *comparison) members(at string, way direction, old, s *schema) {
	compare := func(at string, was, is *schema) {
		switch {
		case was != nil && is != nil:
			c.schema(at, way, was, is)
		case was != nil:
			c.report(at, "is gone")
		}
	}
	compare(at+"[]", old.Items, s.Items)
	compare(at+".*", old.AdditionalProperties, s.AdditionalProperties)
	for name, was := range old.Properties {
		compare(at+"."+name, was, s.Properties[name])
	}
	for _, name := range s.Required {
		if way == sent && !slices.Contains(old.Required, name) {
			c.report(at+"."+name, "is newly required")
		}
	}
	for _, name := range old.Required {
		if way == received && !slices.Contains(s.Required, name) {
			c.report(at+"."+name, "can now be left out")
		}
	}
}
