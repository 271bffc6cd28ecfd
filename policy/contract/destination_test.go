package contract_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
	"github.com/hookline/hookline/signature"
)

func TestABrokersContractPromisesNothingOfHTTP(t *testing.T) {
	p := resolve(t, `{"preset":"standard","outcomes":{"connection":"disable","timeout":"fail"}}`)
	for _, broker := range []contract.Destination{contract.NATS, contract.AMQP} {
		c := published(t, contract.Terms{Policy: p, Destination: broker, Signature: signature.GitHub})
		require.NotRegexp(t, `[Ss]tatus (code|line|of)|[2-5]xx|410|Retry-After|[Rr]edirect|response|Requests|as a .POST|5 minutes from`, c.Markdown())
		actions := map[string]policy.Action{}
		for _, row := range c.Outcomes.Rows {
			actions[row.Outcome] = row.Action
		}
		require.Equal(t, map[string]policy.Action{
			"stored": policy.Acknowledge, "timeout": policy.Fail,
			"connection": policy.Disable, "denied": policy.Disable, "unrouted": policy.Disable, "rejected": policy.Disable,
		}, actions)
		require.Equal(t, []string{"connection", "denied", "unrouted", "rejected"}, c.Subscription.DisabledBy)
		document, err := c.OpenAPI()
		require.NoError(t, err)
		require.Contains(t, string(document), `"webhooks": {}`)
	}
}

func TestTheContractTellsOfTokensCertificatesAndTransformations(t *testing.T) {
	terms := contract.Terms{Policy: policy.Default(), Catalogue: []contract.EventType{{Name: "a", Schema: json.RawMessage(`{"title":"As published"}`)}}}
	document := func() string {
		text, err := contract.New(terms).OpenAPI()
		require.NoError(t, err)
		return string(text)
	}
	plain := document()
	terms.OAuth2, terms.ClientCertificate, terms.Transformed = true, true, true
	for _, promise := range []string{`"name": "authorization"`, "| token failure | retry |", "client certificate", "transformation makes"} {
		require.NotContains(t, plain, promise)
		require.Contains(t, document(), promise)
	}
	for _, untrue := range []string{"byte for byte", "As published"} {
		require.Contains(t, plain, untrue)
		require.NotContains(t, document(), untrue)
	}
	require.NotContains(t, document(), `"TOKEN"`, "it is no response")
}
