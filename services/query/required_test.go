package query

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each route's example is sent with each member left out, and with each member null.
func TestTheDocumentAndTheServerAgreeOnMissingAndNullMembers(t *testing.T) {
	c, s := start(t), spec(t)
	c.keepProjecting()
	c.post("/api/EventType", `{"name": "order.created", "examples": [{}]}`).is(http.StatusCreated)
	for _, r := range s.routes {
		var example map[string]json.RawMessage
		if json.Unmarshal([]byte(r.example), &example) != nil {
			continue // It takes no body, or an array.
		}
		schema := pointer("paths", r.path, strings.ToLower(r.method), "requestBody", "content", "application/json", "schema")
		id := "default"
		if strings.HasPrefix(r.path, "/api/Webhook") {
			hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
			id = hook.ID.String()
		}
		for name := range s.members(t, strings.TrimPrefix(s.at(schema+"/$ref").(string), "#")) {
			without, null := maps.Clone(example), maps.Clone(example)
			delete(without, name)
			null[name] = json.RawMessage("null")
			for _, body := range []string{encode(t, without), encode(t, null)} {
				a := c.do(r.method, strings.NewReplacer("{id}", id, restParameter, "order.created").Replace(r.path), body)
				assert.Equal(t, a.status != http.StatusBadRequest, s.validate(t, schema, body) == nil, "%s %s: %.200s", r.id, body, a.body)
			}
		}
	}
}

func TestEveryMemberOfAPolicyMayBeNull(t *testing.T) {
	c, s := start(t), spec(t)
	const schema = "/components/schemas/PolicyInput"
	policies := []string{`{"outcomes": {"410": null}}`, `{"retryAfter": {"on": null, "beyondWindow": null}}`, `{"disableAfter": {"failingFor": null}}`}
	for name := range s.members(t, schema) {
		policies = append(policies, `{"`+name+`": null}`)
	}
	for _, policy := range policies {
		c.post("/api/Contract", `{"policy": `+policy+`}`).is(http.StatusOK)
		assert.NoError(t, s.validate(t, schema, policy), policy)
	}
	require.Error(t, s.validate(t, "/components/schemas/Policy/properties/timeout", "null"), "an answer's is never null")
}

func (s *specification) members(t *testing.T, schema string) map[string]any {
	members, _ := s.at(schema + "/properties").(map[string]any)
	require.NotEmpty(t, members, schema)
	return members
}
