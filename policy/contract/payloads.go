package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// MaxPayloadsBytes bounds the descriptions, schemas and examples in one contract. Types past it are only named.
const MaxPayloadsBytes = 1 << 20

// EventType describes the payloads of one type.
type EventType struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is a JSON Schema, or nil.
	Schema     json.RawMessage   `json:"schema,omitzero"`
	Examples   []json.RawMessage `json:"examples,omitempty"`
	Deprecated bool              `json:"deprecated,omitzero"`
}

// Payloads says what the events hold, as far as the sender's catalogue does.
type Payloads struct {
	EventTypes []EventType `json:"eventTypes"`
	Text       Text        `json:"text"`
}

func newPayloads(t Terms) *Payloads {
	if len(t.Catalogue) == 0 || t.Transformed {
		return nil
	}
	p := &Payloads{EventTypes: slices.Clone(t.Catalogue)}
	slices.SortFunc(p.EventTypes, func(a, b EventType) int { return cmp.Compare(a.Name, b.Name) })
	p.Text.say("These are the types in the sender's catalogue that you receive. The header `hookline-event-type` says which one a request holds.")
	room := MaxPayloadsBytes
	for i, entry := range p.EventTypes {
		fitted := room >= 0
		room -= len(entry.Description) + len(entry.Schema)
		for _, example := range entry.Examples {
			room -= len(example)
		}
		if room < 0 {
			p.EventTypes[i] = EventType{Name: entry.Name, Deprecated: entry.Deprecated}
		}
		if room < 0 && fitted {
			p.Text.say("From %s on they are only named, for lack of room. `GET /api/EventType/{name}` describes each.", code(entry.Name))
		}
	}
	return p
}

func (p *page) payloads(payloads *Payloads) {
	if payloads == nil {
		return
	}
	p.section("Event types", payloads.Text)
	for _, entry := range payloads.EventTypes {
		fmt.Fprintf(p, "\n### %s\n", code(entry.Name))
		if entry.Deprecated {
			fmt.Fprint(p, "\nThis type is deprecated.\n")
		}
		if entry.Description != "" {
			p.fenced("text", entry.Description)
		}
		if entry.Schema != nil {
			p.json("Its payload's JSON Schema:", entry.Schema)
		}
		for i, example := range entry.Examples {
			p.json(fmt.Sprintf("Example %d:", i+1), example)
		}
	}
}

func (p *page) json(caption string, value json.RawMessage) {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil {
		text.Write(value)
	}
	fmt.Fprintf(p, "\n%s\n", caption)
	p.fenced("json", text.String())
}

// fenced writes a block that nothing in its text can close.
func (p *page) fenced(language, text string) {
	fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
	fmt.Fprintf(p, "\n%s%s\n%s\n%[1]s\n", fence, language, text)
}

// media is the type's payload in an OpenAPI document.
func (t EventType) media() apiMedia {
	media := apiMedia{Schema: anyPayload}
	if t.Schema != nil {
		media.Schema = standalone(t.Name, t.Schema)
	}
	for i, example := range t.Examples {
		if media.Examples == nil {
			media.Examples = map[string]apiExample{}
		}
		media.Examples[fmt.Sprintf("example%02d", i+1)] = apiExample{example}
	}
	return media
}

// standalone gives a schema with references an $id. Without one, they would point into the document around it.
func standalone(name string, schema json.RawMessage) json.RawMessage {
	var keywords map[string]json.RawMessage
	if !bytes.Contains(schema, []byte(`"$ref"`)) || json.Unmarshal(schema, &keywords) != nil || keywords["$id"] != nil {
		return schema
	}
	id, _ := json.Marshal("urn:hookline:event-type:" + name) // A string.
	_, members, _ := bytes.Cut(schema, []byte("{"))
	return fmt.Appendf(nil, `{"$id":%s,%s`, id, members)
}
