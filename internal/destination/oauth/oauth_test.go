package oauth_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/destination/oauth"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/policy"
)

const secret = "CANARY secret/+1"

func message(t *testing.T, r *registry.Registry, origin string) destination.Message {
	hook := registrytest.Webhook(t, r, registry.Draft{URL: origin + "/hook", OAuth2: &events.OAuth2{
		TokenURL: origin + "/token", ClientID: "shop", ClientSecret: secret, Scopes: []string{"a", "b"}, Audience: "https://api.example",
	}})
	rules := hook.Policy
	rules.Timeout, rules.ConnectTimeout = policy.Duration(time.Minute), policy.Duration(time.Minute)
	return destination.Message{Delivery: &delivery.Delivery{Request: &events.Request{Payload: "1"}}, Webhook: hook, Policy: &rules}
}

// timedWeb needs no socket, so that it can run on a test's clock. Each of its answers takes a second.
type timedWeb struct {
	life    string
	mu      sync.Mutex
	fetches int
	revoked string
}

func (w *timedWeb) Send(context.Context, httpsender.Request) destination.Outcome {
	time.Sleep(time.Second)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetches++
	return destination.Outcome{Outcome: policy.Outcome{StatusCode: 200}, Response: fmt.Sprintf(`{"access_token": "t%d"%s}`, w.fetches, w.life)}
}

func (w *timedWeb) Deliver(_ context.Context, m destination.Message) destination.Outcome {
	time.Sleep(time.Duration(m.Attempt.Number) * time.Second)
	if m.AccessToken == w.revoked {
		return destination.Outcome{Outcome: policy.Outcome{StatusCode: 401}}
	}
	return destination.Outcome{Outcome: policy.Outcome{StatusCode: 200}, Response: m.AccessToken}
}

func TestTheCache(t *testing.T) {
	r := registrytest.New(t, brokertest.New(t))
	m, twin := message(t, r, "https://shop.example"), message(t, r, "https://shop.example")
	for life, kept := range map[string]time.Duration{
		`, "expires_in": 600`: 570 * time.Second, `, "expires_in": "10"`: 5 * time.Second,
		``: time.Hour - 30*time.Second, `, "expires_in": 9999999999`: 24*time.Hour - 30*time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := oauth.New(&timedWeb{life: life}, "")
			var all sync.WaitGroup
			for range 50 {
				all.Go(func() { assert.Equal(t, "t1", s.Deliver(t.Context(), m).Response) })
			}
			all.Wait()
			time.Sleep(kept - time.Millisecond)
			require.Equal(t, "t1", s.Deliver(t.Context(), m).Response, life)
			time.Sleep(2 * time.Millisecond)
			require.Equal(t, "t2", s.Deliver(t.Context(), m).Response, life)
			require.Equal(t, "t3", s.Deliver(t.Context(), twin).Response, "another webhook with the same client")
		})
	}

	synctest.Test(t, func(t *testing.T) {
		s, slow := oauth.New(&timedWeb{revoked: "t1"}, ""), m
		slow.Attempt.Number = 10
		var late sync.WaitGroup
		late.Go(func() { assert.Equal(t, 401, s.Deliver(t.Context(), slow).StatusCode) })
		synctest.Wait()
		require.Equal(t, 401, s.Deliver(t.Context(), m).StatusCode)
		require.Equal(t, "t2", s.Deliver(t.Context(), m).Response)
		late.Wait()
		require.Equal(t, "t2", s.Deliver(t.Context(), m).Response, "a late 401 for the old token leaves the new one")
	})

	synctest.Test(t, func(t *testing.T) {
		s, hasty := oauth.New(&timedWeb{}, ""), m
		hasty.Policy = &policy.Policy{Timeout: policy.Duration(time.Millisecond)}
		outcome := s.Deliver(t.Context(), hasty)
		require.Equal(t, []string{"token", "the token endpoint failed: no answer within 1ms"}, []string{string(outcome.Failure), outcome.ReasonPhrase})
		require.True(t, outcome.Unanswered)
		time.Sleep(time.Second)
	})
}

func TestTokenEndpoints(t *testing.T) {
	r := registrytest.New(t, brokertest.New(t))
	loopback, err := guard.New([]string{"127.0.0.1"})
	require.NoError(t, err)
	web := httpsender.New(destination.Config{Guard: loopback})
	defer web.Close()
	answers := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	granted := answers(200, `{"access_token": "CANARY-token"}`)
	for name, c := range map[string]struct {
		endpoint http.HandlerFunc
		requests int
		failure  string
	}{
		"Basic": {func(w http.ResponseWriter, r *http.Request) {
			id, password, _ := r.BasicAuth()
			assert.Equal(t, []string{"shop", url.QueryEscape(secret)}, []string{id, password})
			form, _ := io.ReadAll(r.Body)
			assert.Equal(t, "audience=https%3A%2F%2Fapi.example&grant_type=client_credentials&scope=a+b", string(form))
			granted(w, r)
		}, 1, ""},
		"credentials in the form": {func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{true: granted, false: answers(401, "")}[r.PostFormValue("client_secret") == secret](w, r)
		}, 2, ""},
		"a long answer":     {answers(200, `{"id_token": "`+strings.Repeat("x", 20<<10)+`", "access_token": "CANARY-token"}`), 1, ""},
		"a form for answer": {answers(200, "access_token=CANARY-token&expires_in=60\n"), 1, ""},
		"a wrong client":    {answers(401, `{"error": "invalid_client", "error_description": "not `+secret+`"}`), 2, "it answered 401 Unauthorized: invalid_client: not " + events.Masked},
		"a wrong scope":     {answers(400, `{"error": "invalid_scope"}`), 1, "it answered 400 Bad Request: invalid_scope"},
		"an echo": {func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			_ = r.Write(w)
		}, 1, "it answered 500 Internal Server Error"},
		"a redirect":           {answers(307, ""), 1, "it answered 307 Temporary Redirect, and redirects are not followed"},
		"no token":             {answers(200, `{"token": "CANARY-token"}`), 1, "it answered 200 OK without a valid access_token"},
		"a token with a break": {answers(200, `{"access_token": "CANARY\r\nHost: a"}`), 1, "it answered 200 OK without a valid access_token"},
		"no answer":            {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1, "the receiver closed the connection without an answer"},
	} {
		t.Run(name, func(t *testing.T) {
			paths := make(chan string, 16)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if paths <- r.URL.Path; r.URL.Path == "/token" {
					c.endpoint(w, r)
				} else {
					_, _ = io.WriteString(w, r.Header.Get("Authorization"))
				}
			}))
			defer server.Close()
			s, m := oauth.New(web, "Hookline"), message(t, r, server.URL)
			for range 2 {
				outcome := s.Deliver(t.Context(), m)
				require.NotContains(t, outcome.Response, "CANARY")
				require.NotContains(t, outcome.Response, "c2hvcDpDQU5BUl", "the start of the Basic credentials")
				if c.failure == "" {
					require.Equal(t, "Bearer "+events.Masked, outcome.Response, "%+v", outcome)
				} else {
					require.Equal(t, policy.Outcome{Failure: policy.FailureToken}, outcome.Outcome)
					require.Equal(t, "the token endpoint failed: "+c.failure, outcome.ReasonPhrase)
				}
			}
			if c.failure == "" {
				require.Len(t, paths, c.requests+2, "one fetch, and two deliveries")
			} else {
				require.Len(t, paths, 2*c.requests, "two fetches, and no delivery")
			}
		})
	}
}
