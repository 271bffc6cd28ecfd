package query

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func (c client) link(body string) portalLink {
	return read[portalLink](c.post("/api/PortalLink", body).is(http.StatusCreated))
}

func (c client) setPortal(value string) answer {
	return c.do(http.MethodPut, "/api/Setting/Portal", `{"value": `+value+`}`)
}

// openLink does what portal.js does, and returns the link's home.
func (c client) openLink(link portalLink) (_ client, home string) {
	home, _, _ = strings.Cut(strings.TrimPrefix(link.URL, "http://"+c.address), "#")
	cookie, _, _ := strings.Cut(c.post(home+"open", "token="+link.Token).is(http.StatusSeeOther).header.Get("Set-Cookie"), ";")
	return c.with("Cookie", cookie), home
}

func TestALinkIsNeverWiderThanItsMaker(t *testing.T) {
	c := start(t)
	link := c.link("")
	require.WithinDuration(t, time.Now().Add(time.Hour), link.ExpiresDate, time.Minute)
	require.Equal(t, me{
		Name: "portal link", SchemeID: "default", Scopes: []events.Scope{events.ScopeRead, events.ScopeManage}, ExpiresDate: &link.ExpiresDate,
	}, read[me](c.as(link.Token).get("/api/Me")))
	require.True(t, read[[]events.Token](c.get("/api/Token"))[0].Link)

	soon := time.Now().Add(30 * time.Minute).UTC().Format(time.RFC3339)
	made := read[createdToken](c.post("/api/Token", `{"name": "app", "scopes": ["manage", "read"], "expiresDate": "`+soon+`"}`))
	maker := c.as(made.Text)
	link = maker.link(`{"scopes": [" Read"]}`)
	require.Equal(t, *made.ExpiresDate, link.ExpiresDate)
	c.as(link.Token).post("/api/Webhook", `{"url": "https://shop.example/"}`).refused(http.StatusForbidden, "manage")
	maker.post("/api/PortalLink", `{"expiresIn": "1h"}`).refused(http.StatusForbidden, "expiresIn")
	maker.post("/api/PortalLink", `{"scopes": ["publish"]}`).refused(http.StatusForbidden, `"publish"`)
	c.token(events.ScopeManage).post("/api/PortalLink", "").refused(http.StatusForbidden, `"read"`)
	c.in("*").post("/api/PortalLink", "").refused(http.StatusBadRequest, "name one scheme")
	for body, want := range map[string]string{
		`{"expiresIn": "0s"}`: "expiresIn", `{"expiresIn": "soon"}`: "expiresIn", `{"scopes": []}`: "scopes", `{"scopes": ["provision"]}`: "all schemes",
		`{"returnUrl": "javascript:alert(1)"}`: "returnUrl", `{"returnUrl": "/settings"}`: "returnUrl", `{"returnUrl": "https://a:b@app.example/"}`: "password",
		`{"returnUrl": "https://app.example/` + strings.Repeat("a", 2000) + `"}`: "the limit",
	} {
		c.post("/api/PortalLink", body).refused(http.StatusBadRequest, want)
	}

	c.delete("/api/Token/" + made.ID.String() + "?cascade=true").is(http.StatusNoContent)
	c.as(link.Token).get("/api/Me").is(http.StatusUnauthorized)
}

// A route that this finds open needs a right with NoLinks.
func TestALinkReachesNoRouteOfTokensLinksOrErasure(t *testing.T) {
	c := start(t)
	link := c.as(c.link(`{"scopes": ["read", "manage", "publish"]}`).Token)
	barred := 0
	for _, r := range spec(t).routes {
		if regexp.MustCompile(`(?i)token|link|erasure`).MatchString(r.path) {
			link.do(r.method, strings.ReplaceAll(r.path, "{id}", uuid.NewString()), r.example).refused(http.StatusForbidden, "portal link")
			barred++
		}
	}
	require.GreaterOrEqual(t, barred, 4)
	link.webhook(`{"url": "https://shop.example/"}`)
}

func TestALinkHasTheOriginThatCustomersReach(t *testing.T) {
	c := start(t)
	link := c.link("")
	require.Regexp(t, `^http://`+c.address+`/console/p/\w+/#token=`+link.Token+`$`, link.URL)
	require.Regexp(t, `^https://`+c.address+`/console/`, c.with("X-Forwarded-Proto", "https").link("").URL)
	c.setPortal(`{"publicUrl": "https://Hooks.example/"}`).is(http.StatusOK)
	require.Regexp(t, `^https://hooks.example/console/`, c.link("").URL)
}

func TestThePortalSettingIsReadAsPeopleTypeIt(t *testing.T) {
	c := start(t)
	require.JSONEq(t, `{"value": {"name": "", "logoUrl": "", "accentColor": "", "allowedOrigins": [], "hidePolicy": false}}`, c.get("/api/Setting/Portal").body)
	c.setPortal(`{"name": " Shop ", "accentColor": "0A7D55", "allowedOrigins": [" HTTPS://App.Example:443/", "https://app.example", "http://bücher.example:81"]}`).is(http.StatusOK)
	want := events.Portal{Name: "Shop", AccentColor: "#0a7d55", AllowedOrigins: []string{"https://app.example", "http://xn--bcher-kva.example:81"}}
	for _, value := range []string{
		`{"accentColor": "red;}"}`, `{"logoUrl": "javascript:1"}`, `{"logoUrl": "https://a;b/"}`, `{"allowedOrigins": ["*"]}`, `{"allowedOrigins": ["app.example"]}`,
		`{"allowedOrigins": ["https://app.example/settings"]}`, `{"allowedOrigins": ["https://a;script-src"]}`, `{"publicUrl": "https://*.example"}`, `{"colour": "#fff"}`,
	} {
		c.setPortal(value).refused(http.StatusBadRequest, strings.Split(value, `"`)[1])
	}
	c.do(http.MethodPut, "/api/Setting/Portal", `{}`).refused(http.StatusBadRequest, "value: is required")
	require.Equal(t, want, read[portalSetting](c.get("/api/Setting/Portal")).Value)
	require.Len(t, c.facts(events.TypeSettingChanged), 1)
}

func TestOnlyAllowedOriginsMayCallTheAPI(t *testing.T) {
	c := start(t, withConsole)
	preflight := func(origin, path string) http.Header {
		return c.with("Authorization", "").with("Origin", origin).with("Access-Control-Request-Method", "PATCH").
			with("Access-Control-Request-Headers", "authorization,x-scheme").do(http.MethodOptions, path, "").header
	}
	const allow = "Access-Control-Allow-Origin"
	require.Empty(t, preflight("https://app.example", "/api/Webhook/1").Get(allow))
	c.setPortal(`{"allowedOrigins": ["https://app.example", "https://*.shop.example"]}`).is(http.StatusOK)
	for _, origin := range []string{"https://app.example", "https://a.b.shop.example"} {
		header := preflight(origin, "/api/Webhook/1")
		require.Equal(t, origin, header.Get(allow))
		require.Contains(t, header.Get("Access-Control-Allow-Methods"), "PATCH")
		require.Contains(t, header.Get("Access-Control-Allow-Headers"), "x-scheme")
		require.Empty(t, header.Get("Access-Control-Allow-Credentials"))
		require.Empty(t, c.browser().with("Origin", origin).get("/console/signin").header.Get(allow))

		header = c.as("wrong").with("Origin", origin).get("/api/Webhook").is(http.StatusUnauthorized).header
		require.Equal(t, origin, header.Get(allow), "a script can read a refusal")
		require.Contains(t, header.Get("Access-Control-Expose-Headers"), "X-Total-Count")
	}
	for _, origin := range []string{"http://app.example", "https://app.example:8443", "https://myshop.example", "https://shop.example", "https://a.shop.example.org", "null"} {
		require.Empty(t, preflight(origin, "/api/Webhook/1").Get(allow), origin)
		require.Empty(t, c.with("Origin", origin).get("/api/Webhook").header.Get(allow), origin)
	}
}

func TestOnlyALinksPagesMayBeFramed(t *testing.T) {
	c := start(t, withConsole)
	ancestors := func(a answer) string {
		_, list, _ := strings.Cut(a.header.Get("Content-Security-Policy"), "frame-ancestors ")
		return list
	}
	link := c.link("")
	customer, home := c.browser().openLink(link)
	require.Equal(t, "'none'", ancestors(customer.get(home+"s/default/logs").is(http.StatusOK)))

	c.setPortal(`{"allowedOrigins": ["https://app.example"]}`).is(http.StatusOK)
	require.Equal(t, "https://app.example", ancestors(c.browser().get(home).is(http.StatusOK)))
	require.Equal(t, "https://app.example", ancestors(customer.get(home+"s/default/logs").is(http.StatusOK)))
	operator := c.browser().signIn()
	require.Equal(t, "'none'", ancestors(operator.get("/console/signin")))
	require.Equal(t, "'none'", ancestors(operator.get("/console/s/default/logs").is(http.StatusOK)))
	customer.get(home + "signin").is(http.StatusNotFound)

	// No other session can be brought below a link's home.
	operator.get(home + "s/default/logs").is(http.StatusSeeOther)
	operator.post(home+"open", "token="+adminToken).is(http.StatusNotFound)
	operator.post(home+"open", "token="+c.link("").Token).is(http.StatusNotFound)
	signedIn := operator.post("/console/signin", "token="+link.Token)
	require.Equal(t, home+"#token="+link.Token, signedIn.header.Get("Location"))
	require.Empty(t, signedIn.header.Get("Set-Cookie"))
}

func TestALinksPagesLeadOnlyToEachOther(t *testing.T) {
	c := start(t, withConsole)
	const text = `see href="/console/s/default/" /console/s/default/`
	hook, _ := c.webhook(encode(t, map[string]string{"url": "https://shop.example/", "description": text}))
	b, home := c.browser().openLink(c.link(""))
	path := "s/default/webhooks/" + hook.ID.String()
	page := b.get(home + path).is(http.StatusOK).body
	require.Contains(t, page, strings.ReplaceAll(text, `"`, "&#34;"))
	for _, address := range regexp.MustCompile(`(?:href|action)="(/[^"]*)`).FindAllStringSubmatch(page, -1) {
		require.Regexp(t, "^("+home+"|/console/static/)", address[1])
	}
	for _, next := range []string{"", "/console/" + path, home + path, "/console/p/abc/" + path} {
		require.Equal(t, home+path, b.post(home+path+"/status", "status=paused&next="+url.QueryEscape(next)).header.Get("Location"))
	}
}

func TestAnEndedLinkLeadsOnlyWhereItsMakerSaid(t *testing.T) {
	c := start(t, withConsole)
	link := c.link(`{"returnUrl": " https://app.example/settings?tab=CANARY "}`)
	c.delete("/api/Token/" + link.ID.String()).is(http.StatusNoContent)
	b, home := c.browser().openLink(link)
	require.Contains(t, b.get(home+"s/default/logs").is(http.StatusSeeOther).header.Get("Location"), home+"?")
	require.Contains(t, b.get(home).is(http.StatusUnauthorized).body, `href="https://app.example/settings?tab=CANARY"`)
	require.NotContains(t, c.get("/api/Audit").body, "CANARY")

	links := c.service.app.Links()
	require.NotEmpty(t, links.ReturnURL(link.Token))
	require.Empty(t, links.ReturnURL(link.Token[:len(link.Token)-4]+"AAAA"))
}
