package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/destination/destinationtest"
	"github.com/hookline/hookline/policy"
)

// internal/destination tests how each kind connects. Here each is a webhook like any other, down to the audit that ends every test.
func TestEveryKindOfDestination(t *testing.T) {
	t.Parallel()
	nats := startGuardedNATS(t)
	s := harness.Start(t)
	for name, kind := range map[string]func(*testing.T) inbox{
		"http": httpInbox, "oauth2": oauth2Inbox, "poll": pollInbox,
		"nats": func(t *testing.T) inbox { return natsInbox(t, nats) },
		"amqp": func(t *testing.T) inbox { return amqpInbox(t, destinationtest.StartRabbit(t, inboxPassword)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, in := s.NewScheme(t), kind(t)
			hook := failAndRecover(t, c, in)
			require.Contains(t, string(c.Must(http.StatusOK, "GET", hook.Path()+"/Contract", nil, nil).Body), in.contract)

			t.Log("A backlog keeps its order on the way to a poller, and what that leaves comes back.")
			c.Change(hook, object{"status": "paused"})
			publishNumbers(c, 1, 5)
			c.AwaitLog(c.Publish("a", `{}`), events.Failed, 0)
			c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"payloads": "sealed"}, nil)
			publishNumbers(c, 6, 20)
			c.Change(hook, object{"url": events.PollURL, "oauth2": nil, "status": "active"})
			got := pollInbox(t).take(c, hook, 3)
			c.Change(hook, object{"url": in.url, "oauth2": in.oauth2})
			got = append(got, in.take(c, hook, 17)...)
			logs := c.AwaitLogs(21, "status==delivered")
			bodies := map[uuid.UUID]string{}
			for _, log := range logs {
				bodies[log.ID] = log.Data
			}
			for i, m := range got {
				require.Equal(t, strconv.Itoa(i+1), m.body)
				require.Equal(t, m.body, bodies[uuid.MustParse(m.logID)])
			}

			if in.url != events.PollURL { // A poller sets its own pace.
				requireLimits(t, c, hook, in)
			}

			for _, path := range []string{"/api/Audit/Export", "/api/WebhookLog", hook.Path(), hook.Path() + "/Contract"} {
				require.NotContains(t, string(c.Must(http.StatusOK, "GET", path, nil, nil).Body), inboxPassword, path)
			}
			require.NotContains(t, s.Output(), inboxPassword)
		})
	}
}

// failAndRecover adds an ordered webhook, whose first event its policy gives up. A manual retry delivers that, and health follows both.
func failAndRecover(t *testing.T, c *harness.Client, in inbox) harness.Webhook {
	hook := c.AddWebhook(in.url, object{"oauth2": in.oauth2, "ordered": true, "transform": "data.n", "policy": in.policy})
	lost := c.AwaitLog(c.Publish("a", `{"n": 0}`), events.Exhausted, in.attempts)
	require.Len(t, lost.WebhookAttempts, in.attempts)
	require.Equal(t, &in.failure, lost.WebhookAttempts[0].FailureReason)
	require.Equal(t, in.failure == policy.FailureStatus, lost.WebhookAttempts[0].StatusCode != nil)
	harness.Until(t, "the webhook to be failing", func() bool { return c.Reread(hook).FailingSince != nil })

	in.open()
	c.Change(hook, object{"policy": waits("1h")})
	c.Retry(lost.ID)
	require.Equal(t, []arrival{{lost.ID.String(), "0"}}, in.take(c, hook, 1))
	require.Contains(t, c.AwaitLog(lost.EventID, events.Delivered, in.attempts+1).WebhookAttempts[in.attempts].ReasonPhrase, in.success)
	harness.Until(t, "the webhook to recover", func() bool { return c.Reread(hook).FailingSince == nil })
	return hook
}

// requireLimits lets a backlog go at once under each limit, and judges by the attempts' own times.
func requireLimits(t *testing.T, c *harness.Client, hook harness.Webhook, in inbox) {
	const count, rate = 10, 5
	drain := func(limits object) (resumed time.Time, attempts []events.Attempt) {
		c.Change(hook, object{"status": "paused", "ordered": false})
		c.Change(hook, limits)
		var ids []string
		for range count {
			ids = append(ids, c.Publish("a", `{"n": 1}`))
		}
		resumed = time.Now()
		c.Change(hook, object{"status": "active"})
		in.take(c, hook, count)
		for _, id := range ids {
			attempts = append(attempts, c.AwaitLog(id, events.Delivered, 1).WebhookAttempts[0])
		}
		slices.SortFunc(attempts, func(a, b events.Attempt) int { return a.CreatedDate.Compare(b.CreatedDate) })
		return resumed, attempts
	}

	_, attempts := drain(object{"maxConcurrency": 1})
	for i, before := range attempts[:count-1] {
		took := time.Duration(before.DurationMs * float64(time.Millisecond))
		require.GreaterOrEqual(t, attempts[i+1].CreatedDate.Sub(before.CreatedDate), took, "two attempts were in flight at once")
	}
	resumed, attempts := drain(object{"maxConcurrency": count, "rateLimit": rate})
	for i, attempt := range attempts {
		requireNotEarly(t, resumed.Add(time.Duration(i)*time.Second/rate), attempt.CreatedDate)
	}
}

func publishNumbers(c *harness.Client, first, last int) {
	for n := first; n <= last; n++ {
		c.Publish("a", fmt.Sprintf(`{"n": %d}`, n))
	}
}

func TestAFailingTokenEndpointAndA401AreFailedAttempts(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).Client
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
}
