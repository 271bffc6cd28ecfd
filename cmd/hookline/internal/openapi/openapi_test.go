package openapi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/cmd/hookline/internal/openapi"
	"github.com/hookline/hookline/internal/catalog"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

func readShop(t *testing.T, respell func(string) string) *openapi.Catalogue {
	content, err := os.ReadFile("testdata/shop.yaml")
	require.NoError(t, err)
	c, err := openapi.Read([]byte(respell(string(content))))
	require.NoError(t, err)
	return c
}

func TestEachWebhookBecomesATypeThatStandsAlone(t *testing.T) {
	c := readShop(t, strings.Clone)
	require.Equal(t, []openapi.EventType{{"orders/create", catalog.Draft{
		Description: "An order was placed.",
		Schema: json.RawMessage(`{"required":["total"],"properties":{"total":{"type":"number"},"items":{"items":{"$ref":"#/$defs/Line_20item"}},"replaces":{"$ref":"#"}},` +
			`"$defs":{"Line_20item":{"properties":{"sku":{"$ref":"#/$defs/sku"},"parts":{"items":{"$ref":"#/$defs/Line_20item"}}}},"sku":{"type":"string"}}}`),
		Examples: []json.RawMessage{[]byte(`{"total":1.10,"items":[]}`)},
	}}, {"order.paid", catalog.Draft{
		Description: "An order was paid.", Deprecated: true,
		Schema: json.RawMessage(`{"properties":{"$ref":{"$ref":"#/$defs/total"},"enum":{"const":{"$ref":"elsewhere.yaml"}}},` +
			`"examples":[{"at":"2026-03-01","amount":16},{"amount":9007199254740993,"at":"2026-03-01"}],"$defs":{"total":{"type":"number"}}}`),
		Examples: []json.RawMessage{[]byte(`{"at":"2026-03-01","amount":16}`), []byte(`{"amount":9007199254740993,"at":"2026-03-01"}`)},
	}}, {"ping", catalog.Draft{Examples: []json.RawMessage{}}}}, c.EventTypes)
	require.Equal(t, []string{
		`orders/create: example 2 is left out: breaks the schema at "/total": got string, want number`,
		"order.*: left out, since it is a pattern or one of Hookline's own types",
	}, c.Notes)

	require.Equal(t, c, readShop(t, strings.NewReplacer("\n", "\r\n").Replace))
}

func TestExamplesAreFoundBehindAReferenceWithASibling(t *testing.T) {
	c, err := openapi.Read([]byte(`
openapi: 3.1.0
webhooks:
  x-note: hello
  paid: {post: {requestBody: {content: {application/json: {schema: {description: An order, $ref: "#/components/schemas/Order"}}}}}}
components: {schemas: {Order: {examples: [{total: 1}]}}}`))
	require.NoError(t, err)
	require.Len(t, c.EventTypes, 1)
	require.Equal(t, []json.RawMessage{[]byte(`{"total":1}`)}, c.EventTypes[0].Examples)
	require.Equal(t, []string{"x-note: left out, since it is no path item"}, c.Notes)
}

func TestAContractIsReadBackAsItsCatalogue(t *testing.T) {
	want := readShop(t, strings.Clone).EventTypes[0]
	text, err := contract.New(contract.Terms{Policy: policy.Default(), Catalogue: []contract.EventType{
		{Name: want.Name, Description: want.Description, Schema: want.Schema, Examples: want.Examples},
	}}).OpenAPI()
	require.NoError(t, err)
	c, err := openapi.Read(text)
	require.NoError(t, err)
	require.Len(t, c.EventTypes, 1)
	require.Equal(t, string(want.Schema), string(c.EventTypes[0].Schema))
	require.Equal(t, want.Examples, c.EventTypes[0].Examples)
}

func TestADocumentThatCannotBeImportedSaysWhy(t *testing.T) {
	withSchema := func(schema string) string {
		return "openapi: 3.1.0\nwebhooks: {a: {post: {requestBody: {content: {application/json: {schema: " + schema + "}}}}}}"
	}
	doubling := "x0: &x0 {type: string}\n"
	for i := range 40 {
		doubling += fmt.Sprintf("x%d: &x%[1]d {allOf: [*x%d, *x%[2]d]}\n", i+1, i)
	}
	for document, want := range map[string]string{
		"":                                    "it has no field openapi",
		"swagger: '2.0'":                      "it has no field openapi",
		"openapi: 3.0.3\npaths: {}":           "has no webhooks; OpenAPI lists them under that field from version 3.1, and this is 3.0.3",
		"{\n\"openapi\": \"3.1.0\",\n}":       "is not JSON",
		"{\"a\": [1,\n\n":                     "is not JSON",
		"{}\n{}":                              "line 2: is not JSON: more follows",
		"openapi: 3.1.0\nopenapi: 3.1.1":      `line 2: "openapi" is given twice`,
		"a: &a [*a]":                          "holds its own alias",
		"openapi: 3.1.0\nwebhooks: {a b: {}}": `webhooks["a b"]: "a b" is not an event type`,

		"openapi: 3.1.0\nwebhooks: {a: {$ref: '#/webhooks/a'}}": "leads back to itself",
		withSchema("{items: {$ref: 'order.yaml#/Order'}}"):      "nothing is fetched",
		withSchema("{$ref: '#/components/schemas/Gone'}"):       "points at nothing",
		withSchema("{$ref: '#anchor'}"):                         "is not a JSON pointer",
		withSchema("{type: text}"):                              `schema: is not a JSON Schema at "/type"`,
		withSchema("{maximum: .inf}"):                           "JSON has no number .inf",
		doubling + withSchema("*x40"):                           "has over 4 MiB",
	} {
		_, err := openapi.Read([]byte(document))
		assert.ErrorContains(t, err, want, document)
	}
}
