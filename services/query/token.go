package query

import (
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

func (s *Service) tokenRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Token", access: tokenManagers, handler: takes(s.createToken), status: http.StatusCreated,
		id: "createToken", summary: "Create a token", example: `{"name": "checkout", "scopes": ["publish"]}`,
		description: "The answer is the only one that shows the token. It is never wider than its maker in scheme, scopes or expiry.",
	}, {
		method: http.MethodGet, path: "/api/Token", access: tokenManagers, handler: gives(s.listTokens), query: listParameters,
		id: "listTokens", summary: "List the tokens, oldest first", answerHeaders: listHeaders,
	}, {
		method: http.MethodDelete, path: "/api/Token/{id}", access: tokenManagers, handler: gives(s.deleteToken), status: http.StatusNoContent,
		id: "deleteToken", summary: "Revoke a token",
	}, {
		method: http.MethodGet, path: "/api/Me", access: signedIn, handler: gives(describeCaller),
		id: "getMe", summary: "Describe the caller's own token",
	}}
}

type tokenInput struct {
	Name        string         `json:"name"`
	Scopes      []events.Scope `json:"scopes"`
	ExpiresDate *instant       `json:"expiresDate,omitzero" doc:"The maker's own, if left out." format:"date-time"`
}

type createdToken struct {
	events.Token
	Text string `json:"token" doc:"Shown once, and stored only as a hash."`
}

type me struct {
	Name        string         `json:"name"`
	SchemeID    string         `json:"schemeId" doc:"A scheme's id, or * for all."`
	Scopes      []events.Scope `json:"scopes"`
	Admin       bool           `json:"admin"`
	ExpiresDate *time.Time     `json:"expiresDate"`
}

var tokenColumns = []column[events.Token]{
	uuidColumn("id", func(t events.Token) uuid.UUID { return t.ID }),
	textColumn("name", func(t events.Token) string { return t.Name }),
	timeColumn("expiresDate", func(t events.Token) *time.Time { return t.ExpiresDate }),
	timeColumn("createdDate", func(t events.Token) *time.Time { return &t.CreatedDate }),
}

func (s *Service) createToken(c *call, in tokenInput) (createdToken, error) {
	scopes, err := registry.ParseScopes(in.Scopes)
	if err != nil {
		return createdToken{}, err
	}
	for _, scope := range scopes {
		if !slices.Contains(c.caller.Scopes, scope) {
			return createdToken{}, refuse(http.StatusForbidden, "scopes: a token cannot give %q, which it does not have itself", scope)
		}
	}
	expires := c.caller.ExpiresDate
	if in.ExpiresDate != nil {
		if expires != nil && in.ExpiresDate.At.After(*expires) {
			return createdToken{}, refuse(http.StatusForbidden, "expiresDate: %s is after %s, when the token that makes it expires",
				in.ExpiresDate.At.Format(time.RFC3339Nano), expires.Format(time.RFC3339Nano))
		}
		expires = &in.ExpiresDate.At
	}
	token, text, err := s.cfg.Registry.CreateToken(c.ctx, c.actor(),
		events.Token{SchemeID: c.scheme, Name: in.Name, Scopes: scopes, ExpiresDate: expires})
	return createdToken{token, text}, err
}

func (s *Service) listTokens(c *call) ([]events.Token, error) {
	return list(c, s.cfg.Registry.Tokens(c.scheme), tokenColumns, "id")
}

func (s *Service) deleteToken(c *call) (nothing, error) {
	id, err := c.uuid("token")
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.cfg.Registry.DeleteToken(c.ctx, c.actor(), c.scheme, id)
}

func describeCaller(c *call) (me, error) {
	t := c.caller
	return me{Name: t.Name, SchemeID: t.SchemeID, Scopes: t.Scopes, Admin: t.admin, ExpiresDate: t.ExpiresDate}, nil
}
