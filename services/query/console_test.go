package query

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/services/query/console"
)

func withConsole(cfg *Config) {
	cfg.Console = func(api http.RoundTripper, links app.Links) http.Handler {
		return console.New(api, links, zerolog.Nop())
	}
}

// browser sends forms, holds no token and follows no redirect.
func (c client) browser() client {
	c.http = &http.Client{Transport: c.http.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c.with("Authorization", "").in("").with("Content-Type", "application/x-www-form-urlencoded")
}

func (c client) signIn() client { return c.signInWith(adminToken) }

func (c client) signInWith(token string) client {
	cookie, _, _ := strings.Cut(c.post("/console/signin", "token="+token).is(http.StatusSeeOther).header.Get("Set-Cookie"), ";")
	return c.with("Cookie", cookie)
}

func TestTheConsoleIsFoundAndLeadsNowhereElse(t *testing.T) {
	b := start(t, withConsole).browser()
	for _, path := range []string{"/", "/console", "/Console/"} {
		require.Equal(t, "/console/", b.get(path).is(http.StatusFound).header.Get("Location"), path)
	}
	require.Equal(t, "/console/signin", b.get("/console/").header.Get("Location"))
	for next, want := range map[string]string{
		"/console/s/a/logs?q=1": "/console/s/a/logs?q=1", "//other.example/console/": "/console/", "https://other.example/console/": "/console/",
		`/console/../\other.example`: "/console/", "/metrics": "/console/",
	} {
		require.Equal(t, want, b.post("/console/signin", "token="+adminToken+"&next="+url.QueryEscape(next)).header.Get("Location"), next)
	}

	policy := b.get("/console/signin").is(http.StatusOK).header.Get("Content-Security-Policy")
	require.Contains(t, policy, "default-src 'none'")
	require.NotContains(t, policy, "unsafe")
	b.with("Origin", "https://other.example").post("/console/signin", "token="+adminToken).is(http.StatusForbidden)
	b.post("/console/signin", strings.Repeat("a", 2<<20)).is(http.StatusRequestEntityTooLarge)
}

func TestTheConsolesCookieIsSecureUnderTLS(t *testing.T) {
	b := start(t, withConsole).browser()
	cookie := func(b client) string { return b.post("/console/signin", "token="+adminToken).header.Get("Set-Cookie") }
	require.Regexp(t, `^hookline_token_\d+=`, cookie(b))
	require.Regexp(t, "; Path=/console/; HttpOnly; SameSite=Lax$", cookie(b))
	require.Contains(t, cookie(b.with("Origin", "https://"+b.address)), "; Secure")

	cfg, identity := testConfig(t), certstest.New(t)
	withConsole(&cfg)
	service, err := New(cfg)
	require.NoError(t, err)
	secure := listen(t, func(ctx context.Context, ln net.Listener) error {
		return service.Serve(ctx, tls.NewListener(ln, &tls.Config{Certificates: []tls.Certificate{identity.Pair}}))
	})
	secure.http.Transport = &http.Transport{DialContext: (&tls.Dialer{Config: &tls.Config{RootCAs: identity.Pool}}).DialContext}
	require.Contains(t, cookie(secure.browser()), "; Secure")
}

func TestTheConsoleGivesAPayloadAsAFile(t *testing.T) {
	c := start(t, withConsole)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	const payload = `{ "a" :"<b>" }`
	facts := story(hook, payload, events.DeliveryFinished{Status: events.Exhausted})
	c.apply(facts...)
	a := c.browser().signIn().get("/console/s/default/logs/" + facts[0].Subject + "/payload").is(http.StatusOK)
	require.Equal(t, payload, a.body)
	require.Equal(t, "application/octet-stream", a.header.Get("Content-Type"))
}

func TestTheConsoleShowsWebhooksWhileTheDatabaseIsDown(t *testing.T) {
	c := start(t, withConsole)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	b := c.browser().signIn()
	require.NoError(t, c.service.cfg.Views.Close())
	for _, page := range []string{"/", "/logs", "/webhooks/" + hook.ID.String()} {
		body := b.get("/console/s/default" + page).body
		require.Contains(t, body, "shop.example", page)
		require.Contains(t, body, "the database is unavailable", page)
	}
}

func TestACallOfTheConsoleEndsAtItsOwnDeadline(t *testing.T) {
	var cause error
	api := inProcess{func() fasthttp.RequestHandler {
		return func(call *fasthttp.RequestCtx) {
			cause = context.Cause(call.UserValue(visitLifetime{}).(context.Context))
		}
	}}
	ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), visitLifetime{}, t.Context()), time.Now().Add(-time.Second))
	defer cancel()
	response, err := api.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/WebhookLog", nil))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.ErrorIs(t, cause, views.ErrTimeout)
}
