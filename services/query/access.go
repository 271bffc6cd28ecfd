package query

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

const headerScheme = "X-Scheme"

// access says who may call a route. The zero value admits the admin alone, so
// a route that forgets to say is closed.
type access struct {
	audience audience
	// scope is set for the routes that work inside a scheme.
	scope events.Scope
	// across says who may give * as the scheme.
	across reach
}

type audience int

const (
	theAdmin audience = iota
	anyToken
	anyone
)

type reach int

const (
	nobodyAcross reach = iota
	adminAcross
	tokensAcross
)

var (
	public    = access{audience: anyone}
	signedIn  = access{audience: anyToken}
	adminOnly = access{audience: theAdmin}

	readers       = access{audience: anyToken, scope: events.ScopeRead}
	readersAcross = access{audience: anyToken, scope: events.ScopeRead, across: tokensAcross}
	publishers    = access{audience: anyToken, scope: events.ScopePublish}
	managers      = access{audience: anyToken, scope: events.ScopeManage}
	tokenManagers = access{audience: anyToken, scope: events.ScopeManage, across: adminAcross}
)

// caller is the token behind a request.
type caller struct {
	events.Token
	admin bool
}

var admin = caller{admin: true, Token: events.Token{
	Name: registry.AdminActor, SchemeID: events.AllSchemes,
	Scopes: []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage},
}}

// actor is how facts name the caller.
func (c *call) actor() string {
	if c.caller.admin {
		return registry.AdminActor
	}
	return registry.Actor(c.caller.Token)
}

// admit sets c's caller and scheme, or refuses the call.
func (s *Service) admit(c *call, need access) (err error) {
	if c.caller, err = s.authenticate(c); err != nil {
		return err
	}
	if need.audience == theAdmin && !c.caller.admin {
		return refuse(http.StatusForbidden, "only the admin token may do this")
	}
	if need.scope == "" {
		return nil
	}
	if c.scheme, err = namedScheme(c); err != nil {
		return err
	}
	// Before the scheme is looked up, so that a tenant cannot learn which others exist.
	if own := c.caller.SchemeID; own != events.AllSchemes && own != c.scheme {
		return refuse(http.StatusForbidden, "the token works in the scheme %q alone, not in %q", own, c.scheme)
	}
	if !slices.Contains(c.caller.Scopes, need.scope) {
		return refuse(http.StatusForbidden, "this needs the scope %q, and the token has only %q", need.scope, c.caller.Scopes)
	}
	switch _, exists := s.cfg.Registry.Scheme(c.scheme); {
	case exists:
	case c.scheme != events.AllSchemes:
		return refuse(http.StatusNotFound, "scheme %q does not exist", c.scheme)
	case need.across == nobodyAcross:
		return badRequest("X-Scheme: * works only for tokens, the audit, activity and the lists of webhooks, logs and events; name one scheme")
	case need.across == adminAcross && !c.caller.admin:
		return refuse(http.StatusForbidden, "only the admin token may do this for all schemes")
	}
	return nil
}

func (s *Service) authenticate(c *call) (caller, error) {
	kind, text, _ := strings.Cut(c.header(fiber.HeaderAuthorization), " ")
	if text = strings.TrimSpace(text); text == "" || !strings.EqualFold(kind, "Bearer") {
		return caller{}, refuse(http.StatusUnauthorized, "send a token in the header Authorization: Bearer <token>")
	}
	if err := s.cfg.Registry.Sync(c.ctx); err != nil {
		return caller{}, err
	}
	return s.identify(text)
}

func (s *Service) identify(text string) (caller, error) {
	// Hashes have one length, so the time does not tell the token's either.
	hash := sha256.Sum256([]byte(text))
	if subtle.ConstantTimeCompare(hash[:], s.adminHash[:])|subtle.ConstantTimeCompare(hash[:], s.localHash[:]) == 1 {
		return admin, nil
	}
	token, ok := s.cfg.Registry.Authenticate(text)
	if !ok {
		return caller{}, refuse(http.StatusUnauthorized, "the token is unknown, revoked or expired")
	}
	return caller{Token: token}, nil
}

func namedScheme(c *call) (string, error) {
	text, alias := c.header(headerScheme), c.header("Scheme")
	switch {
	case text == "" && alias == "":
		return "", badRequest("name a scheme in the header X-Scheme, such as X-Scheme: %s", events.DefaultScheme)
	case text == "":
		text = alias
	case alias != "" && !strings.EqualFold(text, alias):
		return "", badRequest("the headers X-Scheme and Scheme name different schemes; send one of them")
	}
	if text == events.AllSchemes {
		return text, nil
	}
	id, err := events.ParseSchemeID(text)
	if err != nil {
		return "", badRequest("X-Scheme: %v", err)
	}
	return id, nil
}
