package catalog_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/catalog"
)

func clean(schema string, examples ...string) (catalog.Draft, error) {
	d := catalog.Draft{Schema: json.RawMessage(schema)}
	for _, example := range examples {
		d.Examples = append(d.Examples, json.RawMessage(example))
	}
	err := d.Clean(catalog.Draft{})
	return d, err
}

func schemaOf(t *testing.T, text string) *catalog.Schema {
	t.Helper()
	d, err := clean(text)
	require.NoError(t, err)
	return catalog.NewSchema(d.Schema)
}

func list(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func nested(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }

func TestAViolationNamesItsPlaceAndNoValue(t *testing.T) {
	const order = `{"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
		"id": {"type": "integer", "maximum": 9007199254740992}, "a/b~": {"const": 1}, "state": {"enum": ["new", "paid"]},
		"mail": {"type": "string", "format": "email"}, "card": {"pattern": "^[0-9]+$"}, "tags": {"uniqueItems": true},
		"items": {"items": {"$ref": "#/$defs/item"}}, "gift": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/item"}]}},
		"$defs": {"item": {"type": "object", "required": ["price"], "properties": {"price": {"multipleOf": 0.01}}}}}`
	schema := schemaOf(t, order)
	for payload, want := range map[string]string{
		`{"id": 1.0, "mail": "formats only annotate", "items": [{"price": 19.99}], "gift": null, "state": "new"}`: "",
		`{"id": 1, "tags": [1, -1, "1", [1, 2], [[1], 2], {"a": 1}, {"a": true}, null]}`:                          "",

		`[]`:                          `at its root (""): got array, want object`,
		`{}`:                          `at "/id": is required`,
		`{"id": "1"}`:                 `at "/id": got string, want integer`,
		`{"id": 9007199254740993}`:    `at "/id": must be at most 9007199254740992`,
		`{"id": 1, "z": 1, "y": 1}`:   `at "/y": is not allowed`,
		`{"id": 1, "a/b~": 2}`:        `at "/a~1b~0": value must be 1`,
		`{"id": 1, "state": "old"}`:   `at "/state": value must be one of 'new', 'paid'`,
		`{"id": 1, "card": "secret"}`: `at "/card": must match the pattern ^[0-9]+$`,
		`{"id": 1, "gift": 1}`:        `at "/gift": fits none of the alternatives; of the first: got number, want null`,
		`{"id": 1, "gift": {}}`:       `at "/gift/price": is required`,

		`{"id": 1, "items": [{"price": 1}, {"price": 0.001}, {}]}`:    `at "/items/1/price": must be a multiple of 0.01`,
		`{"id": 1, "tags": [{"a": 1, "b": 2}, {"b": 2.0, "a": 1e0}]}`: `at "/tags": items at 0 and 1 are equal`,
	} {
		if err := schema.Check([]byte(payload)); want == "" {
			assert.NoError(t, err, payload)
		} else {
			assert.EqualError(t, err, "breaks the schema "+want, payload)
		}
	}
}

func TestEachDraftKeepsItsMeaning(t *testing.T) {
	for schema, payloads := range map[string][2]string{
		`{"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": true}`:                              {`2`, `1`},
		`{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"$ref": "#/definitions/a"}], "definitions": {"a": false}}`: {`[]`, `[1]`},
		`{"allOf": [{"properties": {"a": {"enum": [1]}}}], "enum": [{"a": 1}, {"b": 1}], "unevaluatedProperties": false}`:             {`{"a":1}`, `{"b":1}`},
		`{"not": {"enum": [1, 2]}}`: {`3`, `2`},
	} {
		assert.NoError(t, schemaOf(t, schema).Check([]byte(payloads[0])), schema)
		assert.ErrorContains(t, schemaOf(t, schema).Check([]byte(payloads[1])), "breaks the schema", schema)
	}
}

func TestNothingIsFetched(t *testing.T) {
	var calls atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `{}`)
	}))
	defer web.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))

	for _, target := range []string{web.URL, "file://" + file, file, "other.json"} {
		for _, form := range []string{`{"$ref": %q}`, `{"items": {"$dynamicRef": %q}}`, `{"$id": %q, "$ref": "beside.json"}`} {
			_, err := clean(fmt.Sprintf(form, target))
			assert.ErrorContains(t, err, "Hookline fetches no schema", form, target)
		}
	}
	_, err := clean(fmt.Sprintf(`{"$schema": %q}`, web.URL))
	assert.ErrorContains(t, err, "Hookline fetches no schema")
	assert.Zero(t, calls.Load())
}

func TestWhatIsNoSchemaOrPastALimitIsRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type": `: "schema: is not JSON",
		`"{}"`:      "schema: is not a JSON Schema at its root",
		`{"properties": {"a": {"type": "text"}}}`: `is not a JSON Schema at "/properties/a/type"`,
		`{"definitions": {"a": {"minimum": ""}}}`: `is not a JSON Schema at "/definitions/a/minimum"`,
		`{"$ref": "#/$defs/gone"}`:                `"#/$defs/gone" not found`,
		`{"pattern": "^(?!a)"}`:                   "no lookaround",
		`{"maximum": 1e999999999}`:                "exponent beyond",

		`{"title": "` + strings.Repeat("a", catalog.MaxSchemaBytes) + `"}`:  "the limit is 262144",
		`{"anyOf": ` + list(10_000, func(int) string { return "{}" }) + `}`: "the limit is 10000",
		`{"pattern": "` + strings.Repeat("a{1000}", 101) + `"}`:             "over 100000 instructions",
		strings.Repeat(`{"not":`, 200) + "true" + strings.Repeat("}", 200):  "more than 128 deep",
	} {
		_, err := clean(schema)
		assert.ErrorContains(t, err, want, "%.60s", schema)
	}
}

// Without the limits, each of these takes minutes or longer, or panics.
func TestACheckStopsAtItsLimits(t *testing.T) {
	const doubling = `"anyOf": [{"items": {"$dynamicRef": "#it"}, "type": "array"}, {"items": {"$dynamicRef": "#it"}, "type": "array"}]`
	for name, c := range map[string]struct{ schema, payload, want string }{
		"work that doubles with each level": {`{"$dynamicAnchor": "it", ` + doubling + `}`, nested(100), "takes more than"},
		"a long enum for each item": {
			`{"items": {"enum": ` + list(20_000, func(i int) string { return fmt.Sprint(i + 1) }) + `}}`,
			list(100_000, func(int) string { return "0" }), "takes more than 1s",
		},
		"one slow match": {`{"pattern": "` + strings.Repeat("[ab]{1000}", 50) + `c"}`, `"` + strings.Repeat("a", 1<<20) + `"`, "takes more than 1s"},
		"a huge number":  {`{"minimum": 0}`, `1e99999999999999999999`, "exponent beyond"},
		"deep nesting":   {`{"items": {"$ref": "#"}}`, nested(5000), "more than 128 deep"},
	} {
		t.Run(name, func(t *testing.T) {
			schema := schemaOf(t, c.schema)
			require.ErrorContains(t, schema.Check([]byte(c.payload)), c.want)
			require.NoError(t, schema.Check([]byte(`[]`)), "the next payload starts afresh")
		})
	}
}

func TestItemsThatDifferOnlyInTheirSignsAreUnique(t *testing.T) {
	const items, signs = 1 << 9, 9
	payload := list(items, func(bits int) string {
		return list(signs, func(i int) string { return fmt.Sprint(1 - 2*(bits>>i&1)) })
	})
	schema := schemaOf(t, `{"uniqueItems": true}`)
	synctest.Test(t, func(t *testing.T) { // Its clock stands still, so no machine is too slow.
		allocations := testing.AllocsPerRun(1, func() { require.NoError(t, schema.Check([]byte(payload))) })
		require.Less(t, allocations, 30.0*items*signs, "they are not compared in pairs")
	})
}

func TestChecksRunSideBySide(t *testing.T) {
	schema := schemaOf(t, `{"items": {"pattern": "^a"}}`)
	var checks sync.WaitGroup
	for range 8 {
		checks.Go(func() {
			for range 200 {
				assert.NoError(t, schema.Check([]byte(`["a", "ab"]`)))
				assert.ErrorContains(t, schema.Check([]byte(`["a", "b"]`)), `"/1"`)
			}
		})
	}
	checks.Wait()
}

func TestNewExamplesMustFitTheSchema(t *testing.T) {
	old, err := clean(` {"type": "object"} `, "{\"z\": 1.10,\r\n \"a\": \"\\u003c\"}")
	require.NoError(t, err)
	require.Equal(t, `{"z":1.10,"a":"<"}`, string(old.Examples[0]))

	d := old
	d.Schema = json.RawMessage(`{"required": ["id"]}`)
	require.NoError(t, d.Clean(old))
	require.Equal(t, []string{"schema"}, d.ChangedFrom(old))
	d.Examples = append(d.Examples, json.RawMessage(`{}`))
	require.EqualError(t, d.Clean(old), `examples[1]: breaks the schema at "/id": is required`)

	_, err = clean(`null`, `"`+strings.Repeat("a", catalog.MaxExamplesBytes)+`"`)
	require.ErrorContains(t, err, "the limit is 131072")
}
