package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func signInAndOut(t *testing.T, b *tab, c *harness.Client) {
	made := newToken(c, "read")
	b.visit(base(c) + "/logs?status=failed")
	for typed, want := range map[string]string{"wrong": "unknown, revoked or expired", newToken(c, "publish").Token: `lacks the scope "read"`} {
		b.fill("token", typed)
		b.follow("Sign in")
		b.see(want)
	}
	b.fill("token", " "+made.Token+" ")
	b.follow("Sign in")
	require.Equal(t, base(c)+"/logs?status=failed", b.address())
	require.Empty(t, eval[string](b, "document.cookie"))

	b.follow("Sign out")
	b.visit("/")
	b.see("Sign in to Hookline")

	b.enter(newToken(c.In("default"), "read").Token)
	b.enter(made.Token)
	require.Equal(t, base(c)+"/", b.address())
	history, err := chromedp.Run(b.ctx, chromedp.NavigationEntries())
	require.NoError(t, err)
	for _, entry := range history.Entries {
		require.NotContains(t, entry.URL, made.Token)
	}

	c.Must(http.StatusNoContent, "DELETE", "/api/Token/"+made.ID, nil, nil)
	b.see("expired or was revoked")
}

func readOnlyPortal(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(500)).URL, once())
	log := c.AwaitLog(c.Publish("order.paid", `{}`), events.Exhausted, 1)
	webhook := "/webhooks/" + hook.ID.String()

	b.enter(newToken(c, "read").Token)
	for _, page := range []string{"/", "/logs", "/logs/" + log.ID.String(), "/webhooks", webhook} {
		b.visit(base(c) + page)
		b.see("127.0.0.1", "read-only")
		require.Zero(t, b.count(`main form[method=post], [type=checkbox], [href$="/edit"], [href$="/new"], [href$="/secret"], [href$="/schemes"]`), page)
	}
	for _, page := range []string{base(c) + webhook + "/secret", base(c) + webhook + "/edit", "/console/s/default/logs", "/console/s/*/"} {
		b.visit(page)
		b.see("Forbidden")
		require.NotContains(t, b.text(), harness.Secret)
		b.follow("Logs")
		require.Equal(t, base(c)+"/logs", b.address())
	}
	b.visit(base(c) + webhook)
	b.leave(func() {
		eval[bool](b, `!document.body.appendChild(Object.assign(document.createElement("form"), {method: "post", action: location.pathname + "/delete"})).submit()`)
	})
	b.see("Forbidden")
	c.Reread(hook)
}

func switchScheme(t *testing.T, b *tab, c *harness.Client) {
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	c.AddWebhook(receiver.URL+"/theirs", nil)
	for i, token := range []string{harness.AdminToken, manager(c.In("*"))} {
		id := c.Publish("order.paid", `{}`)
		c.AwaitLog(id, events.Delivered, 1)
		b.enter(token)
		b.search(id)
		b.see(c.Scheme)
		b.press("jx")
		b.follow("Retry 1 selected")
		receiver.Await(2*i + 2)

		b.follow("All schemes")
		b.until("document.activeElement.name === `q`")
		b.leave(func() { b.press(c.Scheme[:13] + "\r") })
		require.Equal(t, 2, b.count("a.row"))
		b.until("document.activeElement.name === `q`")
		b.leave(func() { b.press("\t\t\t\r") })
		require.Equal(t, base(c)+"/", b.address())
		b.see("/theirs")
	}
}

// crossSiteForm posts from another port of the same host, where SameSite lets the cookie through.
func crossSiteForm(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><main><form method="post" action="%s%s/webhooks/%s/delete"><button>Go</button></form></main>`, b.origin, base(c), hook.ID)
	}))
	defer other.Close()
	defer other.CloseClientConnections()
	b.enter(manager(c))
	b.do(chromedp.Navigate(other.URL))
	b.follow("Go")
	b.see("sent from another site")
	c.Reread(hook)
}

// proxyTo passes the Host header on, and adds none.
func proxyTo(t *testing.T, origin string) *httputil.ReverseProxy {
	target, err := url.Parse(origin)
	require.NoError(t, err)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}}
}

// behindAProxy ends TLS before Hookline, which sees plain HTTP.
func (product) behindAProxy(t *testing.T, b *tab, c *harness.Client) {
	plain := b.origin
	proxy := httptest.NewTLSServer(proxyTo(t, plain))
	defer proxy.Close()
	defer proxy.CloseClientConnections()
	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	require.NoError(t, err)
	b.origin = proxy.URL
	secureCookies := func() (secure []bool) {
		found, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
		require.NoError(t, err)
		for _, cookie := range found.Cookies {
			secure = append(secure, cookie.Secure && cookie.HTTPOnly)
		}
		return secure
	}

	hook := c.AddWebhook(idle(t), nil)
	b.visit(webhookPage(c, hook))
	b.fill("token", manager(c))
	b.follow("Sign in")
	require.Equal(t, webhookPage(c, hook), b.address())
	b.follow("Pause")
	b.see("The webhook is paused")
	require.Equal(t, []bool{true}, secureCookies())
	b.follow("Sign out")
	require.Empty(t, secureCookies())

	made := newLink(c, nil)
	made.URL = proxy.URL + made.URL[len(plain):]
	b.open(made)
	b.see("paused")
	require.Equal(t, []bool{true}, secureCookies())
}

// revokeWithTwoCopies makes and revokes at one copy what is used at the other.
func (p product) revokeWithTwoCopies(browser context.Context, t *testing.T) {
	shared := []harness.Option{harness.Flag("database-url", viewstest.PostgresURL(t)), harness.Flag("nats-url", harness.StartNATS(t, "").URL)}
	one, other := harness.Start(t, shared...), harness.Start(t, shared...)
	c := one.NewScheme(t)
	made := newToken(c, "read", "manage")
	back := newLink(harness.NewClient(t, one.URL(), made.Token).In(c.Scheme), object{"returnUrl": p.URL + "/back"})
	back.URL = other.URL() + back.URL[len(one.URL()):]

	operator := openTab(browser, t, other.URL())
	customer := operator.another()
	operator.enter(made.Token)
	customer.open(back)
	c.Must(http.StatusNoContent, "DELETE", "/api/Token/"+made.ID+"?cascade=true", nil, nil)
	for _, token := range []string{made.Token, back.Token} {
		harness.NewClient(t, other.URL(), token).Must(http.StatusUnauthorized, "GET", "/api/Me", nil, nil)
	}
	operator.see("expired or was revoked")
	customer.follow("Go back")
	customer.see("Welcome back")
}
