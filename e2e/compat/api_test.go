package compat_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

func TestTheAPIStillServesEarlierClients(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string, _ manifest) {
		served := harness.Start(t, harness.Unaudited("it delivers nothing")).Must(200, "GET", "/openapi.json", nil, nil).Body
		then := read[document](t, filepath.Join(dir, documentFile))
		require.NotEmpty(t, then.Paths)
		require.Empty(t, slices.DeleteFunc(breaks(then, decode[document](t, served)), func(found string) bool {
			_, corrected := corrections[found]
			return corrected
		}))
	})
}

// corrections are where a released document allowed what its own server refused, so no program relied on it.
// Each comes with a body that shows this.
var corrections = map[string]string{
	"post /api/Webhook body.url: is newly required":                    `{}`,
	"post /api/Webhook body.url: is no longer of the type null":        `{"url": null}`,
	"post /api/Event body.type: is no longer of the type null":         `{"type": null, "data": {}}`,
	"post /api/Event/Batch body[].type: is no longer of the type null": `[{"type": null, "data": {}}]`,
	"post /api/Webhook/Subscribe body.url: is newly required":          `{"topic": "a"}`,
	"patch /api/Webhook/{id} body.url: is no longer of the type null":  `{"url": null}`,
}

func TestTheReleaseRefusedWhatEachCorrectionForbids(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Executable(harness.Released(t)), harness.Unaudited("it delivers nothing"))
	paths := strings.NewReplacer("/api/Webhook/{id}", s.AddWebhook(harness.Refusing(t), nil).Path())
	for name, body := range corrections {
		words := strings.Fields(name)
		_, member, _ := strings.Cut(words[2], ".")
		answer := s.Must(400, strings.ToUpper(words[0]), paths.Replace(words[1]), body, nil)
		require.Contains(t, string(answer.Body), member+" is required", name)
	}
}

func TestEachKindOfBreakIsFoundAndAnAdditionIsNone(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string, _ manifest) {
		var d document
		changed := func(change func()) string {
			d = read[document](t, filepath.Join(dir, documentFile))
			change()
			return strings.Join(breaks(read[document](t, filepath.Join(dir, documentFile)), d), "\n")
		}
		named := func(name string) *schema { return d.Components.Schemas[name] }
		logs := func(change func(*operation)) func() {
			return func() {
				op := d.Paths["/api/WebhookLog"]["get"]
				change(&op)
				d.Paths["/api/WebhookLog"]["get"] = op
			}
		}
		pageSize := func(op *operation) *parameter {
			return &op.Parameters[slices.IndexFunc(op.Parameters, func(p parameter) bool { return p.Name == "pageSize" })]
		}

		for want, change := range map[string]func(){
			"post /api/Event: is gone":                         func() { delete(d.Paths, "/api/Event") },
			"get /api/WebhookLog 404: is gone":                 logs(func(op *operation) { delete(op.Responses, "404") }),
			"200 Link: is gone":                                logs(func(op *operation) { delete(op.Responses["200"].Headers, "Link") }),
			"needs other rights":                               logs(func(op *operation) { op.Security[0]["token"] = []string{"manage"} }),
			"query pagesize: is gone":                          logs(func(op *operation) { pageSize(op).Name = "limit" }),
			"query pagesize: is newly required":                logs(func(op *operation) { pageSize(op).Required = true }),
			"query pagesize: is no longer of the type integer": logs(func(op *operation) { pageSize(op).Schema.Type = "string" }),
			"query pagesize: has a tighter limit":              logs(func(op *operation) { pageSize(op).Schema.Maximum = new(10.0) }),
			"200[].webhookAttempts[].reasonPhrase: is gone":    func() { delete(named("Attempt").Properties, "reasonPhrase") },
			"200[].data: is no longer of the type string":      func() { named("Log").Properties["data"].Type = "object" },
			"200[].data: can now be of the type null":          func() { named("Log").Properties["data"].Type = []any{"string", "null"} },
			"200[].data: can now be left out":                  func() { named("Log").Required = nil },
			"200[].status: can no longer be delivered":         func() { named("Log").Properties["status"].Enum = []any{"done"} },
			"400.detail: is gone":                              func() { delete(named("Problem").Properties, "detail") },
			"post /api/Event body.id: is newly required":       func() { named("EventInput").Required = []string{"type", "data", "id"} },
			"post /api/Webhook body.policy.schedule: is gone":  func() { delete(named("PolicyInput").Properties, "schedule") },
			"body.headers.*: is no longer of the type string":  func() { named("WebhookInput").Properties["headers"].AdditionalProperties.Type = "array" },
			"post /api/Event body.data: is no longer of the":   func() { named("EventInput").Properties["data"] = &schema{Type: "object"} },
		} {
			require.Contains(t, changed(change), want)
		}

		require.Empty(t, changed(func() {
			d.Paths["/api/New"] = d.Paths["/api/Event"]
			named("Log").Properties["new"], named("EventInput").Properties["new"] = anything, anything
			named("Log").Required, named("EventInput").Required = append(named("Log").Required, "new"), nil
			logs(func(op *operation) {
				op.Parameters, op.Responses["429"] = append(op.Parameters, parameter{Name: "new", In: "query"}), message{}
			})()
		}))
	})
}
