package query

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/policy"
)

const (
	adminToken = "the-admin-token"
	maxPayload = 1 << 20
)

// client calls a real service, and checks every answer against the OpenAPI document.
type client struct {
	t       *testing.T
	service *Service
	address string
	http    *http.Client
	header  http.Header
	stop    func()
}

func testConfig(t testing.TB) Config {
	b := brokertest.New(t)
	r := registrytest.New(t, b)
	payloads := payloadtest.New(t, b, r)
	useCases := app.Config{
		Broker: b, Registry: r, Payloads: payloads, Views: viewstest.SQLite(t),
		Publisher:  &publish.Publisher{Broker: b, Registry: r, Payloads: payloads, MaxPayload: maxPayload},
		AdminToken: adminToken, DefaultPolicy: policy.Default(), Retention: 30 * 24 * time.Hour,
		AuditKey: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
		Rebuild:  func(context.Context, func(done, total uint64)) error { return nil },
		Backup:   func(context.Context, io.Writer) error { return nil },
	}
	return Config{
		Config: useCases, Log: zerolog.Nop(),
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hookline_up 1\n") }),
	}
}

// start returns the admin's client in the default scheme.
func start(t *testing.T, changes ...func(*Config)) client {
	t.Helper()
	cfg := testConfig(t)
	for _, change := range changes {
		change(&cfg)
	}
	service, err := New(cfg)
	require.NoError(t, err)
	c := listen(t, service.Serve)
	c.service = service
	return c.as(adminToken).in(events.DefaultScheme)
}

func listen(t *testing.T, serve func(context.Context, net.Listener) error) client {
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := client{t: t, address: ln.Addr().String(), http: &http.Client{Transport: &http.Transport{}}, header: http.Header{}}
	c.stop = brokertest.Run(t, func(ctx context.Context) error { return serve(ctx, ln) })
	t.Cleanup(c.http.CloseIdleConnections)
	return c
}

// with sets a header, or removes it if value is empty.
func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	if c.header.Del(name); value != "" {
		c.header.Set(name, value)
	}
	return c
}

func (c client) as(token string) client  { return c.with("Authorization", "Bearer "+token) }
func (c client) in(scheme string) client { return c.with("X-Scheme", scheme) }

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (c client) get(path string) answer         { return c.do(http.MethodGet, path, "") }
func (c client) post(path, body string) answer  { return c.do(http.MethodPost, path, body) }
func (c client) patch(path, body string) answer { return c.do(http.MethodPatch, path, body) }
func (c client) delete(path string) answer      { return c.do(http.MethodDelete, path, "") }

func (c client) do(method, path, body string) answer {
	return c.send(method, path, strings.NewReader(body))
}

func (c client) send(method, path string, body io.Reader) answer {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.address+path, body)
	require.NoError(c.t, err)
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	a := answer{t: c.t, status: response.StatusCode, header: response.Header, body: string(text)}
	requireDocumented(c.t, request, a)
	return a
}

func (a answer) is(status int) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.status, "%.500s", a.body)
	return a
}

// refused requires a problem whose detail holds each of the parts.
func (a answer) refused(status int, parts ...string) answer {
	a.t.Helper()
	require.Equal(a.t, problemJSON, a.is(status).header.Get("Content-Type"))
	p := read[problem](a)
	require.Equal(a.t, status, p.Status)
	require.NotEmpty(a.t, p.Detail)
	for _, part := range parts {
		require.Contains(a.t, p.Detail, part)
	}
	return a
}

func read[T any](a answer) (value T) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.body), &value), "%.500s", a.body)
	return value
}

func encode(t *testing.T, value any) string {
	var text bytes.Buffer
	require.NoError(t, json.NewEncoder(&text).Encode(value))
	return text.String()
}

// otherScheme creates the scheme "other", and returns c in it.
func (c client) otherScheme() client {
	c.post("/api/Scheme", `{"id": "other"}`).is(http.StatusCreated)
	return c.in("other")
}

func (c client) token(scopes ...events.Scope) client {
	body := encode(c.t, map[string]any{"name": "test", "scopes": scopes})
	return c.as(read[createdToken](c.post("/api/Token", body).is(http.StatusCreated)).Text)
}

// webhook creates one, and returns it with its path.
func (c client) webhook(body string) (app.CreatedWebhook, string) {
	c.t.Helper()
	a := c.post("/api/Webhook", body).is(http.StatusCreated)
	return read[app.CreatedWebhook](a), a.header.Get("Location")
}

// facts returns the record's facts of one type.
func (c client) facts(of events.Type) (facts []events.Fact) {
	for _, fact := range brokertest.Facts(c.t, c.service.cfg.Broker) {
		if fact.Data.FactType() == of {
			facts = append(facts, fact)
		}
	}
	return facts
}

func TestNewRefusesAnIncompleteConfig(t *testing.T) {
	whole := testConfig(t)
	for want, change := range map[string]func(*Config){
		"AdminToken":    func(c *Config) { c.AdminToken = " " },
		"Views":         func(c *Config) { c.Views = nil },
		"Retention":     func(c *Config) { c.Retention = 0 },
		"DefaultPolicy": func(c *Config) { c.DefaultPolicy = policy.Policy{} },
	} {
		cfg := whole
		change(&cfg)
		_, err := New(cfg)
		require.ErrorContains(t, err, want)
	}
}
