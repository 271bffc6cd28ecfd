package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/cmd/hookline/server/servertest"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// rig is a real server, and a client with its admin token.
type rig struct {
	*client.Client
	server *server.Server
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	s, _ := servertest.Start(t, servertest.Settings(t))
	return rigOn(t, s)
}

func rigOn(t *testing.T, s *server.Server) rig {
	api, err := client.New(client.Config{URL: s.URL + "/", Token: s.Credentials.AdminToken})
	require.NoError(t, err)
	return rig{api, s}
}

// connect has only the rights of the user publisher.
func (r rig) connect(t *testing.T, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(r.server.NATSAddr, append(options, nats.UserInfo("publisher", r.server.Credentials.PublisherPassword))...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// subscribe adds a webhook that is never retried automatically.
func (r rig) subscribe(t *testing.T, receiver http.Handler, in client.WebhookInput) client.CreatedWebhook {
	web := httptest.NewServer(receiver)
	t.Cleanup(web.Close)
	var err error
	in.URL = web.URL
	in.Policy, err = policy.LoadSpec("github")
	require.NoError(t, err)
	hook, err := r.CreateWebhook(t.Context(), in)
	require.NoError(t, err)
	return hook
}

func (r rig) awaitLogs(t *testing.T, filters string, n int64) []events.Log {
	t.Helper()
	var page client.Page[events.Log]
	eventually(t, func() bool {
		page, _ = r.ListLogs(t.Context(), client.Query{Filters: filters, Count: true})
		return page.Total == n
	})
	return page.Items
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond)
}

// inbox is a receiver that keeps each body by its event's id.
type inbox struct{ sync.Map }

func (in *inbox) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	in.Store(r.Header.Get("Hookline-Event-Id"), string(body))
}

func (in *inbox) await(t *testing.T, eventID string) (body any) {
	t.Helper()
	eventually(t, func() (ok bool) {
		body, ok = in.Load(eventID)
		return ok
	})
	return body
}

func TestImportingPullsInNoServerAndNoDatabase(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "github.com/nats-io/nats.go\n")
	for _, heavy := range []string{"nats-server", "database/sql\n", "sqlite", "pgx", "fiber", "cel-go", "hookline/services", "cmd/hookline/server"} {
		assert.False(t, strings.Contains(string(out), heavy), heavy)
	}
}

func TestARefusalIsAProblem(t *testing.T) {
	r := newRig(t)
	missing := uuid.New()
	_, err := r.Retry(t.Context(), missing)
	var problem *client.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, http.StatusNotFound, problem.Status)
	assert.Equal(t, []uuid.UUID{missing}, problem.MissingLogs)

	_, err = r.CreateWebhook(t.Context(), client.WebhookInput{URL: "shop"})
	assert.Equal(t, http.StatusBadRequest, client.StatusOf(err))
	assert.ErrorContains(t, err, "url")
}

func TestARedirectIsNotASuccess(t *testing.T) {
	web := httptest.NewServer(http.RedirectHandler("/login", http.StatusFound))
	defer web.Close()
	api, err := client.New(client.Config{URL: web.URL})
	require.NoError(t, err)
	_, err = api.Publish(t.Context(), client.Event{Type: "a", Data: []byte("1")})
	assert.ErrorContains(t, err, "302 Found, and not from Hookline")
}

func TestManaging(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	require.NoError(t, r.Ready(ctx))
	_, err := r.CreateScheme(ctx, "acme", "Acme")
	require.NoError(t, err)
	token, err := r.WithScheme("acme").CreateToken(ctx, client.TokenInput{Name: "portal", Scopes: []events.Scope{events.ScopeRead, events.ScopeManage}})
	require.NoError(t, err)
	acme, err := client.New(client.Config{URL: r.server.URL, Token: token.Text, Scheme: "acme"})
	require.NoError(t, err)

	topic := client.Subscription{Topic: "order.created", URL: "http://127.0.0.1:1/", Email: "ops@shop.example"}
	hook, err := acme.Subscribe(ctx, topic)
	require.NoError(t, err)
	changed, err := acme.UpdateWebhook(ctx, hook.ID, client.WebhookInput{Email: new(""), RateLimit: new(5.0)})
	require.NoError(t, err)
	assert.Nil(t, changed.Email)
	assert.Equal(t, []string{"order.created"}, changed.EventTypes, "a field that is not given stays")
	_, err = r.Webhook(ctx, hook.ID)
	assert.Equal(t, http.StatusNotFound, client.StatusOf(err), "the first client is still in its own scheme")

	require.NoError(t, acme.Unsubscribe(ctx, client.Subscription{Topic: topic.Topic}))
	left, err := acme.ListWebhooks(ctx, client.Query{})
	require.NoError(t, err)
	assert.Empty(t, left.Items)

	require.NoError(t, r.SetRetention(ctx, 48*time.Hour))
	kept, err := r.Retention(ctx)
	require.NoError(t, err)
	assert.Equal(t, 48*time.Hour, kept)
}
