package contract_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

func withCatalogue(types ...contract.EventType) contract.Contract {
	return contract.New(contract.Terms{Policy: policy.Default(), EventTypes: []string{"order.*"}, Catalogue: types})
}

func TestAContractShowsTheSchemasAndExamplesOfItsTypes(t *testing.T) {
	c := withCatalogue(contract.EventType{Name: "order.paid", Deprecated: true}, contract.EventType{
		Name: "order.created", Description: "A new order.\n```\n# <b>loud</b>",
		Schema:   json.RawMessage(`{"properties":{"total":{"$ref":"#/$defs/money"}},"$defs":{"money":{"type":"number"}}}`),
		Examples: []json.RawMessage{json.RawMessage(`{"total":1.10}`)},
	})

	var html strings.Builder
	require.NoError(t, goldmark.Convert([]byte(c.Markdown()), &html))
	require.Contains(t, html.String(), "A new order.\n```\n# &lt;b&gt;loud&lt;/b&gt;\n</code></pre>")
	require.Contains(t, c.Markdown(), `"total": 1.10`)
	require.Contains(t, c.Markdown(), `"$ref": "#/$defs/money"`)
	require.Contains(t, c.Markdown(), "### `order.paid`\n\nThis type is deprecated.")

	text, err := c.OpenAPI()
	require.NoError(t, err)
	var document struct {
		Webhooks map[string]struct {
			Post struct {
				Deprecated  bool
				RequestBody struct {
					Content map[string]struct {
						Examples map[string]struct{ Value json.RawMessage }
					}
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(text, &document))
	require.Len(t, document.Webhooks, 3)
	require.True(t, document.Webhooks["order.paid"].Post.Deprecated)
	require.JSONEq(t, `{"total":1.10}`, string(document.Webhooks["order.created"].Post.RequestBody.Content["application/json"].Examples["example01"].Value))

	// The schema's references still resolve where it now stands.
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:contract", tree))
	schema, err := compiler.Compile("urn:contract#/webhooks/order.created/post/requestBody/content/application~1json/schema")
	require.NoError(t, err)
	require.ErrorContains(t, schema.Validate(map[string]any{"total": "1"}), "want number")
}

func TestTypesPastTheLimitOfAContractAreOnlyNamed(t *testing.T) {
	half := strings.Repeat("d", contract.MaxPayloadsBytes/2)
	c := withCatalogue(contract.EventType{Name: "order.c", Description: "c"},
		contract.EventType{Name: "order.a", Description: half}, contract.EventType{Name: "order.b", Description: half + "!"})
	require.Equal(t, []contract.EventType{{Name: "order.a", Description: half}, {Name: "order.b"}, {Name: "order.c"}}, c.Payloads.EventTypes)
	require.Contains(t, c.Markdown(), "From `order.b` on they are only named")
}
