package openapi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The keywords whose values hold schemas: one, an array of them, or an object of them. Any other's is data, even if it has a $ref.
var (
	holdsSchemas = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema",
	}
	namesSchemas = []string{"properties", "patternProperties", "dependentSchemas", "dependencies"}

	notInName = regexp.MustCompile(`[^\w.-]`)
)

// bundler copies a schema out of its document, with all that it refers to under $defs.
type bundler struct {
	document *node
	defs     *node
	// refs says where each schema that is referred to now lies.
	refs map[*node]string
	// copies keeps a YAML anchor from being copied once for each of its aliases.
	copies map[*node]*node
}

func bundle(document, schema *node) (*node, error) {
	b := &bundler{document: document, defs: newObject(), refs: map[*node]string{}, copies: map[*node]*node{}}
	base := document
	// Most payloads are just a reference, and read better as what it names.
	for b.refs[schema] == "" {
		if b.refs[schema] = "#"; !slices.Equal(schema.names, []string{"$ref"}) {
			break
		}
		var err error
		if schema, base, err = b.resolve(schema.get("$ref").text(), base); err != nil {
			return nil, err
		}
	}
	root, err := b.copy(schema, base)
	if err != nil || !root.isObject {
		return root, err
	}
	if dialect := schema.get("$schema"); strings.Contains(dialect.text(), "//json-schema.org/") { // OpenAPI's own adds only annotations.
		root.add("$schema", dialect)
	}
	if len(b.defs.names) > 0 {
		root.add("$defs", b.defs)
	}
	return root, nil
}

// resolve looks in the schema with an $id around the reference, as JSON Schema says, and then in the document, as most authors mean.
func (b *bundler) resolve(ref string, base *node) (target, itsBase *node, err error) {
	if target, itsBase, err = resolve(base, ref); err != nil {
		return resolve(b.document, ref)
	}
	return target, itsBase, nil
}

func (b *bundler) copy(schema, base *node) (_ *node, err error) {
	if made := b.copies[schema]; made != nil || schema.literal != nil {
		return cmp.Or(made, schema), nil
	}
	if !schema.isObject {
		return b.copyEach(schema, base)
	}
	if schema.get("$id").text() != "" {
		base = schema
	}
	made := newObject()
	for i, keyword := range schema.names {
		value := schema.children[i]
		switch {
		case keyword == "$id", keyword == "$schema", keyword == "$defs", keyword == "definitions":
			continue // No reference needs them now.
		case keyword == "$ref":
			value, err = b.refer(value.text(), base)
		case slices.Contains(holdsSchemas, keyword):
			value, err = b.copy(value, base)
		case slices.Contains(namesSchemas, keyword):
			value, err = b.copyEach(value, base)
		}
		if err != nil {
			return nil, err
		}
		made.add(keyword, value)
	}
	b.copies[schema] = made
	return made, nil
}

// copyEach takes an array or an object of schemas. Its result can only be written.
func (b *bundler) copyEach(all, base *node) (_ *node, err error) {
	made := &node{literal: all.literal, isObject: all.isObject, names: all.names, children: slices.Clone(all.children)}
	for i, schema := range all.children {
		if made.children[i], err = b.copy(schema, base); err != nil {
			return nil, err
		}
	}
	b.copies[all] = made
	return made, nil
}

// refer returns the reference that stands for ref in the bundle, and adds its target if that is new.
func (b *bundler) refer(ref string, base *node) (*node, error) {
	target, base, err := b.resolve(ref, base)
	if err != nil {
		return nil, err
	}
	if b.refs[target] == "" {
		last := cmp.Or(notInName.ReplaceAllString(ref[strings.LastIndex(ref, "/")+1:], "_"), "_")
		name := last
		for n := 2; b.defs.get(name) != nil; n++ {
			name = fmt.Sprintf("%s_%d", last, n)
		}
		// Both come first, since the target may refer to itself.
		def := new(node)
		b.defs.add(name, def)
		b.refs[target] = "#/$defs/" + name
		made, err := b.copy(target, base)
		if err != nil {
			return nil, err
		}
		*def = *made
	}
	return newString(b.refs[target]), nil
}
