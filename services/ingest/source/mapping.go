package source

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// Mapping says which messages of a stream are events, and where their subjects name the scheme and the type.
type Mapping struct {
	// Stream is empty if it is to be found by the subject.
	Stream    string
	Transform jetstream.SubjectTransformConfig
}

// Parse reads a pattern such as app.{scheme}.{type}, after an optional STREAM:.
// A {type} at the end takes all the remaining parts. Without {scheme}, events go to the default scheme.
func Parse(text string) (Mapping, error) {
	var m Mapping
	fail := func(why string) (Mapping, error) {
		return m, fmt.Errorf("%q %s; write it like ORDERS:app.{scheme}.{type}", text, why)
	}
	pattern := strings.TrimSpace(text)
	if stream, rest, ok := strings.Cut(pattern, ":"); ok && !strings.ContainsAny(stream, ".{") {
		m.Stream, pattern = strings.TrimSpace(stream), strings.TrimSpace(rest)
	}
	parts, wildcards := strings.Split(pattern, "."), 0
	places := map[string]string{}
	for i, part := range parts {
		switch name := strings.ToLower(part); {
		case places[name] != "":
			return fail("has " + name + " twice")
		case name == "{type}" && i == len(parts)-1:
			parts[i], places[name] = ">", ">"
		case name == "{type}", name == "{scheme}":
			wildcards++
			parts[i], places[name] = "*", fmt.Sprintf("{{wildcard(%d)}}", wildcards)
		case part == "*":
			wildcards++
		case part == "" || strings.ContainsAny(part, "{}*> \t"):
			return fail(fmt.Sprintf("has the part %q, which is no name, *, {scheme} or {type}", part))
		}
	}
	if places["{type}"] == "" {
		return fail("has no {type}")
	}
	if places["{scheme}"] == "" {
		places["{scheme}"] = events.DefaultScheme
	}
	m.Transform = jetstream.SubjectTransformConfig{
		Source: strings.Join(parts, "."), Destination: stagedPrefix + places["{scheme}"] + "." + places["{type}"],
	}
	return m, nil
}
