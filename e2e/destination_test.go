package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// internal/destination tests each kind by itself. Here outcomes without a status code pass through the rest, and through the audit that ends each test.
func TestOtherDestinations(t *testing.T) {
	t.Parallel()
	broker := harness.StartNATS(t, "")
	cases(t, harness.Start(t), map[string]func(*testing.T, *harness.Client){
		"a broker gets the policy, health, order and manual retries": func(t *testing.T, c *harness.Client) {
			hook := c.AddWebhook(broker.URL+"/orders", object{"ordered": true, "policy": waits("100ms")})
			lost := c.AwaitLog(c.Publish("a", "0"), events.Exhausted, 2)
			require.Nil(t, lost.WebhookAttempts[1].StatusCode)
			require.Equal(t, new(policy.FailureUnrouted), lost.WebhookAttempts[1].FailureReason)
			harness.Until(t, "the webhook to be failing", func() bool { return c.Reread(hook).FailingSince != nil })

			_, js := harness.Connect(t, broker.URL)
			stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "orders"})
			require.NoError(t, err)
			c.Retry(lost.ID)
			require.Equal(t, "Stored in orders at 1", c.AwaitLog(lost.EventID, events.Delivered, 3).WebhookAttempts[2].ReasonPhrase)
			harness.Until(t, "the webhook to recover", func() bool { return c.Reread(hook).FailingSince == nil })

			for n := 1; n <= 20; n++ {
				c.Publish("a", fmt.Sprint(n))
			}
			c.AwaitLogs(21, "status==delivered")
			for n := range uint64(21) {
				stored, err := stream.GetMsg(t.Context(), n+1)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(n), string(stored.Data))
			}
			require.Contains(t, string(c.Must(http.StatusOK, "GET", hook.Path()+"/Contract", nil, nil).Body), "a stream has stored it")
		},

		"a failing token endpoint and a 401 are failed attempts": func(t *testing.T, c *harness.Client) {
			var fetches atomic.Int32
			issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				switch fetches.Add(1) {
				case 1:
					http.Error(w, `{"error": "busy"}`, http.StatusServiceUnavailable)
				case 2:
					_, _ = io.WriteString(w, `{"access_token": "revoked"}`)
				default:
					_, _ = io.WriteString(w, `{"access_token": "good"}`)
				}
			}))
			t.Cleanup(issuer.Close)
			receive(t, c, func(w http.ResponseWriter, r harness.Request) {
				if r.Header.Get("Authorization") != "Bearer good" {
					w.WriteHeader(http.StatusUnauthorized)
				}
			}, object{"policy": waits("100ms", "100ms"), "oauth2": object{"tokenUrl": issuer.URL, "clientId": "shop", "clientSecret": "a-client-secret"}})
			attempts := c.AwaitLog(c.Publish("a", "1"), events.Delivered, 3).WebhookAttempts
			require.Equal(t, new(policy.FailureToken), attempts[0].FailureReason)
			require.Equal(t, "the token endpoint failed: it answered 503 Service Unavailable: busy", attempts[0].ReasonPhrase)
			require.Equal(t, new(http.StatusUnauthorized), attempts[1].StatusCode)
			c.AwaitLog(c.Publish("a", "2"), events.Delivered, 1)
			require.EqualValues(t, 3, fetches.Load())
		},
	})
}
