package registry_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/registry"
)

func TestNoSecretIsStoredRecordedOrShownInTheClear(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{URL: "https://user:CANARY-1@shop.example", Headers: headers{"X-Key": "CANARY-2"}, Secret: "CANARY-3"})
	hook, err := r.RotateSecret(t.Context(), admin, "default", hook.ID, "CANARY-4", time.Hour)
	require.NoError(t, err)
	_, token := r.token("default")
	cert, key := certstest.New(t).PEM(t)
	r.create(registry.Draft{URL: shop, OAuth2: oauth2Client(), TLS: &events.TLS{Certificate: cert, Key: key}})
	r.create(registry.Draft{URL: "nats://CANARY-5@q.example/a"})
	r.create(registry.Draft{URL: "amqp://user:CANARY-6@q.example?routingKey=a"})

	everything, err := json.Marshal(hook)
	require.NoError(t, err)
	for _, stream := range []*broker.Stream{r.broker.ConfigStream, r.broker.Log} {
		state, err := stream.State(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.Follow(t.Context(), broker.Range{Through: state.LastSeq}, func(batch []broker.Message) error {
			for _, m := range batch {
				everything = append(everything, m.Data...)
			}
			return nil
		}))
	}
	require.Contains(t, string(everything), `"sealed"`)
	// The last three are "CANARY" in base64, at each alignment.
	for _, secret := range []string{"CANARY", "PRIVATE KEY", token, "Q0FOQVJZ", "NBTkFSW", "DQU5BUl"} {
		require.NotContains(t, string(everything), secret)
	}
}

func TestCredentialsInTheURLBecomeBasicAuthUnlessAHeaderIsGiven(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{URL: "https://user:p%40ss@shop.example/h"})
	target, header := hook.Target()
	require.Equal(t, "https://shop.example/h", target.String())
	user, password, _ := (&http.Request{Header: header}).BasicAuth()
	require.Equal(t, "user p@ss", user+" "+password)

	_, header = r.update(hook.ID, func(d *registry.Draft) { d.Headers = headers{"authorization": "Bearer own"} }).Target()
	require.Equal(t, http.Header{"authorization": {"Bearer own"}}, header)
}

func TestSecretsThatAReceiverEchoesAreMasked(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{
		URL: "https://CANARY-user@shop.example/h?token=CANARY-query", Secret: "CANARY-old",
		Headers: headers{"X-Auth": "Bearer CANARY-token", "X-Words": "CANARY-first b", "X-Format": "json", "content-type": "application/ld+json"},
	})
	hook, err := r.RotateSecret(t.Context(), admin, "default", hook.ID, "CANARY-new", time.Hour)
	require.NoError(t, err)
	_, header := hook.Target()
	require.Equal(t, "xxxxx /h?xxxxx xxxxx xxxxx xxxxx xxxxx json xxxxx",
		hook.Scrub("CANARY-user /h?token=CANARY-query CANARY-old CANARY-new CANARY-token CANARY-first b json "+header.Get("Authorization")))
	require.Equal(t, "not application/ld+json", hook.Scrub("not application/ld+json"))
	require.Equal(t, "a long page that is cut in xxxxx", hook.Scrub("a long page that is cut in CANARY-tok"))
}
