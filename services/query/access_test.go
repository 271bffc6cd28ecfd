package query

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/services/query/svix"
)

var allScopes = []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage, events.ScopePoll}

// rightFor restates the rule of docs/api.md from the method and path alone, so
// that a route cannot vouch for itself.
func rightFor(method, path string) string {
	switch {
	case !strings.HasPrefix(path, "/api/"):
		return "public"
	case svix.Serves(path):
		return svixRightFor(method, path)
	case path == "/api/Me", strings.HasPrefix(path, "/api/EventType") && (method == http.MethodGet || method == http.MethodHead):
		return "any token"
	case strings.HasPrefix(path, "/api/Scheme"), strings.HasPrefix(path, "/api/EventType"):
		return "provision"
	case strings.HasPrefix(path, "/api/Setting"), path == "/api/Rebuild", path == "/api/Backup":
		return "admin"
	case strings.HasPrefix(path, "/api/Token"), strings.HasSuffix(path, "/Secret"):
		return "manage"
	case strings.HasSuffix(path, "/Poll"):
		return "poll"
	case method == http.MethodGet || method == http.MethodHead:
		return "read"
	case strings.HasPrefix(path, "/api/Event"):
		return "publish"
	default:
		return "manage"
	}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	root := start(t)
	stranger := root.otherScheme().token(allScopes...).in(events.DefaultScheme)
	everywhere := root.in("*").token(allScopes...).in(events.DefaultScheme)
	provisioner := root.in("*").token(events.ScopeProvision).in(events.DefaultScheme)
	only, without := map[string]client{}, map[string]client{}
	for i, scope := range allScopes {
		only[string(scope)] = root.token(scope)
		without[string(scope)] = root.token(slices.Delete(slices.Clone(allScopes), i, i+1)...)
	}

	walked := 0
	for _, r := range root.service.server.app.GetRoutes() {
		if slices.Contains(removedPaths, r.Path) {
			continue
		}
		walked++
		path, right := strings.ReplaceAll(r.Path, ":id", uuid.NewString()), rightFor(r.Method, r.Path)
		for _, path := range []string{path, strings.ToUpper(path) + "/"} {
			do := func(c client, body string) int {
				// Svix's paths name the scheme themselves. Those that can delete one get a spare.
				app := c.header.Get(headerScheme)
				if r.Path == "/api/v1/app/:app" {
					app = "spare"
					root.post("/api/Scheme", `{"id": "spare"}`)
				}
				if svix.Serves(r.Path) && right == "publish" {
					body = `{"eventType": "a", "payload": {}}` // It could bring an application along, so it is read first.
				}
				return c.do(r.Method, strings.NewReplacer(":app", app, ":APP", app).Replace(path), body).status
			}
			expect := func(c client, status int) { require.Equal(t, status, do(c, ""), "%s %s", r.Method, path) }
			admits := func(c client) {
				body := map[string]string{"/api/PortalLink": `{"scopes": ["manage"]}`}[r.Path] // By default it would pass on read too.
				require.NotContains(t, []int{401, 403}, do(c, body), "%s %s", r.Method, path)
			}
			if right == "public" {
				admits(root.with("Authorization", ""))
				continue
			}
			expect(root.with("Authorization", ""), http.StatusUnauthorized)
			expect(root.as(adminToken+"x"), http.StatusUnauthorized)
			if right == "link" {
				expect(root, http.StatusForbidden)
				expect(everywhere, http.StatusForbidden)
				admits(root.as(read[struct{ Token string }](root.post("/api/PortalLink", "{}")).Token))
				continue
			}
			admits(root)
			switch right {
			case "any token":
				admits(stranger.in(""))
			case "admin":
				expect(stranger, http.StatusForbidden)
				expect(everywhere, http.StatusForbidden)
				expect(provisioner, http.StatusForbidden)
			case "provision":
				expect(stranger, http.StatusForbidden)
				expect(everywhere, http.StatusForbidden)
				admits(provisioner.in(""))
			default:
				expect(provisioner, http.StatusForbidden)
				expect(stranger, http.StatusForbidden)
				expect(stranger.in("*"), http.StatusForbidden)
				expect(stranger.in("nowhere"), http.StatusForbidden)
				expect(without[right], http.StatusForbidden)
				if !svix.Serves(r.Path) {
					expect(root.in(""), http.StatusBadRequest)
				}
				expect(root.in("nowhere"), http.StatusNotFound)
				if strings.HasSuffix(r.Path, "-access/:app") { // Such a link always passes on read too.
					expect(only[right], http.StatusForbidden)
					admits(without["publish"])
				} else {
					admits(only[right])
				}
				admits(everywhere)
			}
		}
	}
	require.GreaterOrEqual(t, walked, len(spec(t).routes))
}

func TestHeadersAreReadAsPeopleTypeThem(t *testing.T) {
	c := start(t)
	c.with("Authorization", "bearer   "+adminToken).in("DEFAULT").get("/api/webhook").is(http.StatusOK)
	c.in("").with("Scheme", "default").get("/api/Webhook").is(http.StatusOK)
	c.with("Scheme", "other").get("/api/Webhook").refused(http.StatusBadRequest, "different schemes")
	c.in("a b").get("/api/Webhook").refused(http.StatusBadRequest, "not a scheme id")
	c.in("*").post("/api/Event", `{"type": "a", "data": 1}`).refused(http.StatusBadRequest, "name one scheme")

	a := c.with("Authorization", "Basic CANARY").get("/api/Webhook").refused(http.StatusUnauthorized, "Bearer")
	require.Equal(t, "Bearer", a.header.Get("WWW-Authenticate"))
	require.NotContains(t, a.body, "CANARY")
}

func TestAnotherSchemesThingsDoNotExist(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	hook, _ := other.webhook(`{"url": "https://other.example/"}`)
	for _, r := range spec(t).routes {
		if strings.HasPrefix(r.path, "/api/Webhook/{id}") {
			c.do(r.method, strings.Replace(r.path, "{id}", hook.ID.String(), 1), r.example).refused(http.StatusNotFound, hook.ID.String())
		}
	}
	token := read[createdToken](other.post("/api/Token", `{"name": "n", "scopes": ["read"]}`))
	c.delete("/api/Token/" + token.ID.String()).refused(http.StatusNotFound)
	require.Equal(t, "[]", c.get("/api/Webhook").body)
	require.Equal(t, "[]", c.get("/api/Token").body)
}
