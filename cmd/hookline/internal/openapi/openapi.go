// Package openapi reads the webhooks of an OpenAPI 3.1 document as event types.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

// EventType is one of a document's webhooks, as a clean draft.
type EventType struct {
	Name string
	catalog.Draft
}

// Catalogue is what a document holds.
type Catalogue struct {
	EventTypes []EventType
	// Notes say what was left out, and why.
	Notes []string
}

// Read takes JSON or YAML. It follows only references into the document itself.
func Read(content []byte) (*Catalogue, error) {
	document, err := parse(content)
	if err != nil {
		return nil, err
	}
	webhooks := document.get("webhooks")
	switch version := document.get("openapi").text(); {
	case version == "":
		return nil, errors.New("is not an OpenAPI 3.1 document: it has no field openapi")
	case len(webhooks.values()) == 0 || !webhooks.isObject:
		return nil, fmt.Errorf("has no webhooks; OpenAPI lists them under that field from version 3.1, and this is %.20s", version)
	}
	c := new(Catalogue)
	for i, name := range webhooks.names {
		if err := c.add(document, strings.TrimSpace(name), webhooks.children[i]); err != nil {
			return nil, fmt.Errorf("webhooks[%.200q]: %w", name, err)
		}
	}
	return c, nil
}

func (c *Catalogue) note(name, format string, args ...any) {
	c.Notes = append(c.Notes, name+": "+fmt.Sprintf(format, args...))
}

func (c *Catalogue) add(document *node, name string, item *node) (err error) {
	// A contract that Hookline wrote has both.
	if events.IsOwnEventType(name) || (strings.Contains(name, "*") && events.CheckEventTypePattern(name) == nil) {
		c.note(name, "left out, since it is a pattern or one of Hookline's own types")
		return nil
	}
	if !item.isObject {
		c.note(name, "left out, since it is no path item")
		return nil
	}
	if err := events.CheckEventType(name); err != nil {
		return err
	}
	if item, err = follow(document, item); err != nil {
		return err
	}
	operation := cmp.Or(item.get("post"), item.get("put"), item.get("patch"), item.get("get"), item.get("delete"))
	body, err := follow(document, operation.get("requestBody"))
	if err != nil {
		return err
	}
	media := jsonMedia(body.get("content"))
	t := EventType{name, catalog.Draft{Deprecated: operation.get("deprecated").text() == "true"}}
	for _, part := range []*node{operation, item, body} {
		t.Description = cmp.Or(t.Description, part.get("description").text(), part.get("summary").text())
	}
	var schema *node
	if given := media.get("schema"); given != nil {
		if schema, err = bundle(document, given); err == nil {
			t.Schema, err = schema.appendJSON(nil)
		}
		if err != nil {
			return fmt.Errorf("schema: %w", err)
		}
	}
	if err := t.Clean(catalog.Draft{}); err != nil {
		return err
	}
	examples, err := examplesOf(document, media, schema)
	if err != nil {
		return err
	}
	c.addExamples(&t, examples)
	c.EventTypes = append(c.EventTypes, t)
	return nil
}

// addExamples leaves out those that the server would refuse, since a document's examples are seldom checked.
func (c *Catalogue) addExamples(t *EventType, examples []*node) {
	schema := catalog.NewSchema(t.Schema)
	for i, example := range examples {
		text, err := example.appendJSON(nil)
		more := catalog.Draft{Examples: append(slices.Clone(t.Examples), text)}
		if err == nil {
			err = cmp.Or(schema.Check(text), more.Clean(catalog.Draft{}))
		}
		if err != nil {
			c.note(t.Name, "example %d is left out: %v", i+1, err)
		} else {
			t.Examples = more.Examples
		}
	}
}

// jsonMedia picks from a request body's content.
func jsonMedia(content *node) (media *node) {
	if content == nil {
		return nil
	}
	for i, name := range content.names {
		name, _, _ = strings.Cut(strings.ToLower(name), ";")
		if name = strings.TrimSpace(name); name == "application/json" {
			return content.children[i]
		} else if strings.HasSuffix(name, "json") || strings.HasSuffix(name, "/*") {
			media = cmp.Or(media, content.children[i])
		}
	}
	return media
}

// examplesOf returns the media's own, or else its schema's.
func examplesOf(document, media, schema *node) (examples []*node, err error) {
	keep := func(example *node) {
		if example != nil {
			examples = append(examples, example)
		}
	}
	keep(media.get("example"))
	for _, example := range media.get("examples").values() {
		if example, err = follow(document, example); err != nil {
			return nil, err
		}
		keep(example.get("value"))
	}
	// Those of a schema with a $ref may stand beside it, or where it leads.
	target, _ := follow(schema, schema) // One that leads nowhere has none.
	for _, each := range []*node{schema, target} {
		if examples == nil {
			examples = slices.Clone(each.get("examples").values())
			keep(each.get("example"))
		}
	}
	return examples, nil
}

// follow returns what a Reference Object stands for, and any other node as it is.
func follow(document, n *node) (_ *node, err error) {
	for seen := map[*node]bool{}; n.get("$ref") != nil; {
		ref := n.get("$ref").text()
		if seen[n] {
			return nil, fmt.Errorf("the $ref %.200q leads back to itself", ref)
		}
		seen[n] = true
		if n, _, err = resolve(document, ref); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// resolve follows a reference from root. It also returns the last schema with an $id on the way, or else root.
func resolve(root *node, ref string) (target, base *node, err error) {
	fragment, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil, nil, fmt.Errorf("the $ref %.200q leaves the document, and nothing is fetched; bundle it into one file first", ref)
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	pointer := jsontext.Pointer(fragment)
	if !pointer.IsValid() {
		return nil, nil, fmt.Errorf("the $ref %.200q is not a JSON pointer such as #/components/schemas/Order", ref)
	}
	target, base = root, root
	for token := range pointer.Tokens() {
		if target = target.get(token); target == nil {
			return nil, nil, fmt.Errorf("the $ref %.200q points at nothing", ref)
		}
		if target.get("$id").text() != "" {
			base = target
		}
	}
	return target, base, nil
}
