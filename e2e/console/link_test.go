package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// product is a company's own site. It is on localhost, which is another site than Hookline's 127.0.0.1.
type product struct{ URL string }

func startProduct(t *testing.T) product {
	routes := http.NewServeMux()
	routes.HandleFunc("/logo.svg", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24"><circle cx="12" cy="12" r="12" fill="#0a7d55"/></svg>`)
	})
	routes.HandleFunc("/back", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome back") })
	routes.HandleFunc("/frame", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><script>addEventListener("message", ({data}) => document.title = data.type)</script>
			<iframe style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0"></iframe>`)
	})
	site := httptest.NewServer(routes)
	t.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	return product{strings.Replace(site.URL, "127.0.0.1", "localhost", 1)}
}

// otherOrigin has the same pages, and is not among the allowed origins.
func (p product) otherOrigin() string { return strings.Replace(p.URL, "localhost", "127.0.0.1", 1) }

// frame opens the product's page with address inside, and returns that frame.
func (p product) frame(b *tab, address string) *tab {
	b.t.Helper()
	b.do(chromedp.Navigate(p.URL + "/frame"))
	eval[string](b, `document.querySelector("iframe").src = %q`, address)
	return b.frame()
}

// frame is the one in the page, which must be of another site.
func (b *tab) frame() *tab {
	b.t.Helper()
	var id target.ID
	harness.Until(b.t, "the frame", func() bool {
		all, err := chromedp.Targets(b.ctx)
		require.NoError(b.t, err)
		for _, info := range all {
			if info.Type == "iframe" && info.BrowserContextID == chromedp.FromContext(b.ctx).BrowserContextID {
				id = info.TargetID
			}
		}
		return id != ""
	})
	return b.another(chromedp.WithTargetID(id))
}

// another is a second tab or a frame, with b's cookies.
func (b *tab) another(options ...chromedp.ContextOption) *tab {
	ctx, stop := chromedp.NewContext(context.WithoutCancel(b.ctx), options...)
	b.t.Cleanup(stop)
	require.NoError(b.t, chromedp.Do(ctx))
	return &tab{b.t, ctx, b.origin}
}

type link struct{ ID, URL, Token string }

func newLink(c *harness.Client, fields object) (made link) {
	c.Must(http.StatusCreated, "POST", "/api/PortalLink", fields, &made)
	return made
}

// base is the path of the link's pages.
func (l link) base(c *harness.Client) string {
	return l.URL[strings.Index(l.URL, "/console/"):strings.Index(l.URL, "#")] + "s/" + c.Scheme
}

func (b *tab) open(l link) {
	b.t.Helper()
	b.leave(func() { eval[string](b, "location.href = %q", l.URL) })
	b.until(`!location.hash && document.querySelector(".who")`)
}

func nameAcmeLtd(c *harness.Client) {
	c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"name": "Acme Ltd"}, nil)
}

// TestPortal has a server of its own, since the setting is the whole server's.
func TestPortal(t *testing.T) {
	browser, server, site := startBrowser(t), harness.Start(t, harness.Flag("allow-networks", "127.0.0.1/32")), startProduct(t)
	brand := object{"name": "Example", "logoUrl": site.URL + "/logo.svg", "accentColor": "#0a7d55", "allowedOrigins": []string{site.URL}}
	server.Must(http.StatusOK, "PUT", "/api/Setting/Portal", object{"value": brand}, nil)
	t.Run("journeys", func(t *testing.T) {
		for name, journey := range map[string]func(product, *testing.T, *tab, *harness.Client){
			"in a frame on another site":  product.inAFrame,
			"in no other frame":           product.inNoOtherFrame,
			"a session for each link":     product.sessionForEachLink,
			"use the catalogue":           product.useTheCatalogue,
			"no operator's words":         product.readNoOperatorsWord,
			"start with nothing":          product.startWithNothing,
			"behind an HTTPS proxy":       product.behindAProxy,
			"without partitioned cookies": product.withoutPartitionedCookies,
			"a script calls the API":      product.callTheAPI,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				journey(site, t, openTab(browser, t, server.URL()), server.NewScheme(t))
			})
		}
	})
	t.Run("hide the policy", func(t *testing.T) {
		server.Must(http.StatusOK, "PUT", "/api/Setting/Portal", object{"value": object{"hidePolicy": true}}, nil)
		hideThePolicy(t, openTab(browser, t, server.URL()), server.NewScheme(t))
	})
	t.Run("the guide", func(t *testing.T) { followTheGuide(t, server) })
	t.Run("the demo", func(t *testing.T) { openTheDemo(t, openTab(browser, t, "")) })
	t.Run("revoke with two copies", func(t *testing.T) { site.revokeWithTwoCopies(browser, t) })
}

func (p product) inAFrame(t *testing.T, b *tab, c *harness.Client) {
	nameAcmeLtd(c)
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	made := newLink(c, object{"returnUrl": p.URL + "/back"})
	f := p.frame(b, made.URL)
	f.see("Example", "Acme Ltd", "No webhooks yet")
	require.Empty(t, eval[string](f, `document.cookie = "third=party; SameSite=None; Secure"; document.cookie`), "third-party cookies are blocked")
	require.NotContains(t, f.address(), made.Token)
	require.NotContains(t, f.text(), c.Scheme)
	require.Equal(t, "Overview · Acme Ltd · Example", eval[string](f, "document.title"))
	require.Equal(t, 24, eval[int](f, `document.querySelector(".brand img").naturalWidth`))
	require.Equal(t, "rgb(10, 125, 85)", eval[string](f, `getComputedStyle(document.querySelector(".primary")).backgroundColor`))

	f.click("Switch between light and dark")
	f.follow("Add a webhook")
	f.until("document.documentElement.dataset.theme")
	f.fill("url", receiver.URL)
	f.follow("Add the webhook")
	f.see("The webhook is added")
	receiver.Expect(eval[string](f, `document.getElementById("secret").innerText`))
	f.follow("Logs")
	require.NotContains(t, f.text(), "The webhook is added")
	f.see(c.Publish("order.paid", `{}`), "delivered")

	c.Must(http.StatusNoContent, "DELETE", "/api/Token/"+made.ID, nil, nil)
	f.see("This session has ended")
	b.until(`document.title === "hookline.portal.ended"`)
	f.click("Back to Example")
	b.see("Welcome back")
	p.frame(b, newLink(c, nil).URL).see("Acme Ltd", receiver.URL)
}

func (p product) inNoOtherFrame(t *testing.T, b *tab, c *harness.Client) {
	for site, address := range map[string]string{p.URL: b.origin + "/console/signin", p.otherOrigin(): newLink(c, nil).URL} {
		b := b.another() // Which does not fail on the browser's complaint.
		ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
		messages := chromedp.Console(ctx)
		b.do(chromedp.Navigate(site + "/frame"))
		eval[string](b, `document.querySelector("iframe").src = %q`, address)
		blocked := false
		for m, err := range messages {
			if blocked = err == nil && strings.Contains(m.String(), "frame-ancestors"); blocked {
				break
			}
		}
		cancel()
		require.True(t, blocked, "%s in a page of %s", address, site)
	}
}

// withoutPartitionedCookies stands a proxy that drops them in for a browser that does.
func (p product) withoutPartitionedCookies(t *testing.T, b *tab, c *harness.Client) {
	proxy := proxyTo(t, b.origin)
	proxy.ModifyResponse = func(r *http.Response) error {
		if strings.Contains(r.Header.Get("Set-Cookie"), "Partitioned") {
			r.Header.Del("Set-Cookie")
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	defer front.CloseClientConnections()
	f := p.frame(b, front.URL+strings.TrimPrefix(newLink(c, nil).URL, b.origin))
	f.see("Open them in a new tab")
	b.open(link{URL: eval[string](f, `document.querySelector("#unframe a").href`)})
	b.see("No webhooks yet")
}

func (p product) sessionForEachLink(t *testing.T, b *tab, c *harness.Client) {
	neighbour := c.NewScheme(t)
	first, second, operator := b, b.another(), b.another()
	operator.enter(harness.AdminToken)
	links := map[*tab]link{first: newLink(c, nil), second: newLink(neighbour, object{"scopes": []string{"read"}})}
	first.open(links[first])
	second.visit("/console/#token=" + links[second].Token)
	second.see("read-only")
	for b, c := range map[*tab]*harness.Client{first: c, second: neighbour} {
		c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
		id := c.AwaitLog(c.Publish("order.paid", `{}`), events.Delivered, 1).EventID
		b.visit(links[b].base(c) + "/logs")
		b.see(id)
	}
	require.NotContains(t, first.text(), "read-only")
	operator.visit("/console/schemes")
	operator.see("Sign out", "All schemes")
	history, err := chromedp.Run(first.ctx, chromedp.NavigationEntries())
	require.NoError(t, err)
	for _, entry := range history.Entries {
		require.NotContains(t, entry.URL, links[first].Token)
	}

	// One that expired before anybody opened it.
	late := newLink(c, object{"expiresIn": "1s", "returnUrl": p.URL + "/back"})
	harness.Until(t, "the link to expire", func() bool {
		answer, _ := harness.NewClient(t, b.origin, late.Token).Try("GET", "/api/Me", nil)
		return answer.Status == http.StatusUnauthorized
	})
	second.do(chromedp.Navigate(late.URL))
	second.follow("Back to Example")
	second.see("Welcome back")
	second.visit(newLink(c, nil).base(c) + "/logs")
	second.see("This address opens nothing by itself")
}

func (p product) callTheAPI(t *testing.T, b *tab, c *harness.Client) {
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	for site, want := range map[string]string{p.URL: "1", p.otherOrigin(): "refused"} {
		b := b.another() // Which does not fail on the browser's complaint.
		b.do(chromedp.Navigate(site + "/back"))
		eval[bool](b, `!fetch(%q, {headers: {Authorization: "Bearer %s", "X-Scheme": %q}}).then(r => r.headers.get("X-Total-Count"), () => "refused").then(said => window.said = said)`,
			b.origin+"/api/Webhook?count=true", newLink(c, nil).Token, c.Scheme)
		b.until("window.said === %q", want)
	}
}
