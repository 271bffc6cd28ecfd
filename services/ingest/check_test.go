package ingest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/catalog"
	"github.com/hookline/hookline/internal/payload/payloadtest"
)

func (r *rig) check(level, schema string) {
	_, err := r.registry.CreateEventType(r.Context(), "", "known", catalog.Draft{Schema: json.RawMessage(schema)})
	require.NoError(r, err)
	require.NoError(r, r.registry.SetEventTypeCheck(r.Context(), "", level))
}

func TestAnEventThatTheCatalogueRefusesIsRejected(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.publish("default.other", `"from before the check"`)
	r.check("schemas", `{"items": {"type": "number"}}`)
	r.publish("default.other", `1`)
	r.publish("default.known", `[1, "2"]`)
	r.publish("default.other", `1`, "Hookline-Accepted", "yes")
	r.publish("default.known", `[1]`)

	facts := r.drain()
	require.Len(t, facts, 5)
	require.Equal(t, `"from before the check"`, request(facts[0]).Payload)
	for i, reason := range []string{"not in the catalogue", `breaks the schema at "/1"`, "not in the catalogue"} {
		require.Contains(t, facts[1+i].Data.(*events.EventRejected).Reason, reason)
	}
	require.Equal(t, `[1]`, request(facts[4]).Payload)
}

func TestAnEventThatRESTAcceptedOutlivesAChangeToTheCatalogue(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.check("schemas", `true`)
	rest := publish.Publisher{Broker: r.broker, Registry: r.registry, Payloads: payloadtest.New(t, r.broker, r.registry), MaxPayload: maxPayload}
	_, err := rest.Publish(t.Context(), "default", []publish.Event{{Type: "known", Payload: []byte(`"over REST"`)}})
	require.NoError(t, err)
	r.publish("default.known", `"over NATS"`)
	require.NoError(t, r.registry.DeleteEventType(t.Context(), "", "known"))

	facts := r.drain()
	require.Len(t, facts, 2)
	require.Equal(t, `"over REST"`, request(facts[0]).Payload)
	require.IsType(t, &events.EventRejected{}, facts[1].Data)
}

func TestSlowChecksHoldUpNoOtherScheme(t *testing.T) {
	r := newRig(t)
	r.webhook()
	_, err := r.registry.CreateScheme(t.Context(), "", "slow", "")
	require.NoError(t, err)
	r.check("schemas", `{"pattern": "`+strings.Repeat("[ab]{1000}", 50)+`c"}`)
	const slow = 3
	for range slow {
		r.publish("slow.known", `"`+strings.Repeat("a", maxPayload-2)+`"`)
	}
	r.publish("default.known", `1`)

	facts := r.drain()
	require.Len(t, facts, slow+1)
	require.Contains(t, facts[slow].Data.(*events.EventRejected).Reason, "takes more than 1s")
}
