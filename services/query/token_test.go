package query

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestATokenIsShownOnceAndEndsWhenRevoked(t *testing.T) {
	c := start(t)
	token := read[createdToken](c.post("/api/Token", `{"name": "ci", "scopes": ["Read"]}`).is(http.StatusCreated))
	require.Equal(t, me{Name: "ci", SchemeID: "default", Scopes: []events.Scope{events.ScopeRead}}, read[me](c.as(token.Text).in("").get("/api/Me")))
	everyScope := []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage, events.ScopeProvision, events.ScopePoll}
	require.Equal(t, me{Name: "admin", SchemeID: "*", Scopes: everyScope, Admin: true}, read[me](c.get("/api/Me")))

	listed := c.get("/api/Token")
	require.Equal(t, []events.Token{token.Token}, read[[]events.Token](listed))
	require.NotContains(t, listed.body, token.Text)

	c.delete("/api/Token/" + token.ID.String()).is(http.StatusNoContent)
	c.as(token.Text).get("/api/Me").refused(http.StatusUnauthorized, "revoked")
}

func TestATokenIsNeverWiderThanItsMaker(t *testing.T) {
	c := start(t)
	made := read[createdToken](c.post("/api/Token", `{"name": "maker", "scopes": ["manage", "read"], "expiresDate": "2100-01-01"}`))
	require.Equal(t, time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC), *made.ExpiresDate)
	maker := c.as(made.Text)
	const modest = `{"name": "n", "scopes": ["read"], "expiresDate": null}`

	maker.post("/api/Token", `{"name": "n", "scopes": ["read", " PUBLISH"]}`).refused(http.StatusForbidden, `"publish"`)
	maker.post("/api/Token", `{"name": "n", "scopes": ["read"], "expiresDate": "2100-01-01T00:00:01Z"}`).refused(http.StatusForbidden, "expiresDate")
	maker.in("*").post("/api/Token", modest).refused(http.StatusForbidden)
	c.in("*").token(allScopes...).post("/api/Token", modest).refused(http.StatusForbidden, "admin")
	require.Equal(t, made.ExpiresDate, read[createdToken](maker.post("/api/Token", modest).is(http.StatusCreated)).ExpiresDate)

	c.post("/api/Token", `{"name": "n", "scopes": ["root"]}`).refused(http.StatusBadRequest, `"root"`)
	c.post("/api/Token", `{"name": "n", "scopes": ["read"], "expiresDate": "2020-01-01"}`).refused(http.StatusBadRequest, "in the past")
}

func TestASignupServiceNeedsNoAdminTokenAndCannotGetOne(t *testing.T) {
	c := start(t)
	signup := c.in("*").token(append(allScopes, events.ScopeProvision)...)
	require.False(t, read[me](signup.get("/api/Me")).Admin)

	signup.post("/api/Scheme", `{"id": "acme"}`).is(http.StatusCreated)
	signup.patch("/api/Scheme/acme", `{"name": "Acme Ltd"}`).is(http.StatusOK)
	customer := signup.in("acme").token(allScopes...)
	customer.webhook(`{"url": "https://acme.example/"}`)
	customer.post("/api/Scheme", `{"id": "mine"}`).refused(http.StatusForbidden, "provision")

	const another = `{"name": "n", "scopes": ["Provision"]}`
	signup.post("/api/Token", another).refused(http.StatusForbidden, "admin")
	signup.get("/api/Token").refused(http.StatusForbidden, "admin")
	signup.get("/api/Audit").refused(http.StatusForbidden, "admin")
	signup.in("acme").post("/api/Token", another).refused(http.StatusBadRequest, "all schemes")
	c.post("/api/Token", another).refused(http.StatusBadRequest, "all schemes")
	customer.post("/api/Token", another).refused(http.StatusForbidden, "provision")

	signup.delete("/api/Scheme/acme").is(http.StatusNoContent)
}

// made creates a token that may manage, and returns it with c as that token.
func (c client) made(name string) (createdToken, client) {
	c.t.Helper()
	token := read[createdToken](c.post("/api/Token", `{"name": "`+name+`", "scopes": ["manage"]}`).is(http.StatusCreated))
	return token, c.as(token.Text)
}

func (c client) tokenNames(query string) (names []string) {
	for _, token := range read[[]events.Token](c.get("/api/Token" + query).is(http.StatusOK)) {
		names = append(names, token.Name)
	}
	return names
}

func TestATokenNamesItsMakerInListsAndFacts(t *testing.T) {
	c := start(t)
	tenant, asTenant := c.made("tenant")
	impostor, asImpostor := asTenant.made("admin")
	require.Nil(t, tenant.CreatedBy)
	require.Equal(t, &events.TokenMaker{ID: tenant.ID, Name: "tenant"}, impostor.CreatedBy)
	require.Equal(t, []string{"admin"}, c.tokenNames("?filters=createdBy.id=="+tenant.ID.String()))
	require.Equal(t, []string{"tenant"}, c.tokenNames("?filters=createdBy.name==null"))

	c.delete("/api/Token/" + tenant.ID.String()).is(http.StatusNoContent)
	require.Equal(t, []events.Token{impostor.Token}, read[[]events.Token](c.get("/api/Token")))
	asImpostor.webhook(`{"url": "https://shop.example/"}`)
	require.Equal(t, &events.TokenCreated{Token: impostor.Token}, c.facts(events.TypeTokenCreated)[1].Data)
	require.Equal(t, "admin ("+impostor.ID.String()+"), made by tenant ("+tenant.ID.String()+")", c.facts(events.TypeWebhookCreated)[0].Actor)
}

func TestACascadeRevokesAllThatATokenMade(t *testing.T) {
	c := start(t)
	other := c.otherScheme()
	signup, asSignup := c.in("*").made("signup")
	asSignup.in("other").made("other's")
	_, asNeighbour := asSignup.in(events.DefaultScheme).made("neighbour")
	leaked, asLeaked := asSignup.in(events.DefaultScheme).made("leaked")
	middle, asMiddle := asLeaked.made("middle")
	_, asLast := asMiddle.made("last")
	c.made("unrelated")
	path := func(token createdToken) string { return "/api/Token/" + token.ID.String() }

	asNeighbour.delete(path(signup) + "?cascade=true").refused(http.StatusNotFound)
	other.delete(path(leaked) + "?cascade=true").refused(http.StatusNotFound)
	c.delete(path(leaked)+"?cascade=yes").refused(http.StatusBadRequest, "cascade")
	asLeaked.delete(path(middle) + "?cascade=false").is(http.StatusNoContent)
	c.delete(path(leaked)).is(http.StatusNoContent)
	require.Equal(t, []string{"neighbour", "last", "unrelated"}, c.tokenNames(""))

	c.delete(path(leaked) + "?cascade=TRUE").is(http.StatusNoContent)
	asLast.get("/api/Me").refused(http.StatusUnauthorized)
	require.Equal(t, []string{"neighbour", "unrelated"}, c.tokenNames(""))
	c.delete(path(leaked) + "?cascade=true").refused(http.StatusNotFound)

	c.in("*").delete(path(signup) + "?cascade=true").is(http.StatusNoContent)
	require.Equal(t, []string{"unrelated"}, c.tokenNames(""))
	require.Empty(t, other.tokenNames(""))
	require.Len(t, c.facts(events.TypeTokenDeleted), 6)
}
