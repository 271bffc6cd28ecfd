package query

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// factSchema writes the JSON Schema of the facts that /api/Audit serves. It is
// made here so that a webhook or an attempt has the shape that the API gives it.
// Unless strict, it allows the fields and types that a later version may add.
func factSchema(t *testing.T, strict bool) []byte {
	type object = map[string]any
	components := &huma.Components{Schemas: newSchemas(), Responses: map[string]*huma.Response{}}
	for _, r := range spec(t).routes {
		r.operation(components)
	}
	var byType []object
	for _, name := range events.Types() {
		byType = append(byType, object{
			"if":   object{"properties": object{"type": object{"const": name}}},
			"then": object{"properties": object{"data": schemaOf(components.Schemas, reflect.TypeOf(events.NewData(name)))}},
		})
	}
	refineSchemas(components.Schemas)

	definitions := map[string]*huma.Schema{}
	var define func(text string)
	define = func(text string) {
		for _, ref := range regexp.MustCompile(schemaPrefix+`(\w+)`).FindAllStringSubmatch(text, -1) {
			if schema := components.Schemas.Map()[ref[1]]; definitions[ref[1]] == nil {
				if definitions[ref[1]], schema.Examples = schema, nil; !strict {
					schema.AdditionalProperties = nil
				}
				define(encode(t, schema))
			}
		}
	}
	define(encode(t, byType))

	document, err := json.MarshalIndent(object{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A Hookline fact", "type": "object",
		"required": []string{"specversion", "id", "source", "type", "subject", "time", "scheme", "dataversion", "data"},
		"properties": object{
			"specversion": object{"const": "1.0"}, "dataversion": object{"const": events.DataVersion},
			"id": object{"type": "string", "format": "uuid"}, "time": object{"type": "string", "format": "date-time"},
			"source": object{"type": "string"}, "type": object{"type": "string"}, "subject": object{"type": "string"},
			"scheme": object{"type": "string"}, "actor": object{"type": "string"}, "data": object{"type": "object"},
		},
		"additionalProperties": !strict, "allOf": byType, "$defs": definitions,
	}, "", "  ")
	require.NoError(t, err)
	return append(bytes.ReplaceAll(document, []byte(schemaPrefix), []byte("#/$defs/")), '\n')
}

func TestTheSchemaOfFactsIsFresh(t *testing.T) {
	const path = "../../docs/events.schema.json"
	generated := factSchema(t, false)
	if *update {
		require.NoError(t, os.WriteFile(path, generated, 0o600))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(generated, stored), "docs/events.schema.json is stale; run go test ./services/query -run Fresh -update")
}

func TestEveryTypeOfFactFitsItsSchema(t *testing.T) {
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:fact", parse(string(factSchema(t, true)))))
	schema, err := compiler.Compile("urn:fact")
	require.NoError(t, err)

	samples, err := os.ReadFile("../../events/testdata/facts.jsonl")
	require.NoError(t, err)
	for sample := range strings.Lines(string(samples)) {
		require.NoError(t, schema.Validate(parse(sample)), sample)
		require.Error(t, schema.Validate(parse(strings.Replace(sample, `"data":{"`, `"data":{"wrong`, 1))), sample)
	}
}

func TestTheManualDescribesEveryFactAndField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/events.md")
	require.NoError(t, err)
	for _, name := range events.Types() {
		require.Contains(t, string(manual), "`"+strings.TrimPrefix(string(name), "hookline.")+"`")
		for _, field := range reflect.VisibleFields(reflect.TypeOf(events.NewData(name)).Elem()) {
			if member, _, _ := strings.Cut(field.Tag.Get("json"), ","); member != "" {
				require.Contains(t, string(manual), "`"+member+"`", name)
			}
		}
	}
}
