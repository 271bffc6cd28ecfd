package query

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/sieve"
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
		query:   []parameter{{name: "cascade", kind: "boolean", description: "Also revokes what the token made, directly or not, even if it is revoked already."}},
		patient: true, // A token for all schemes can have made one in each.
		id:      "deleteToken", summary: "Revoke a token",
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
	makerColumn("createdBy.id", sieve.UUID),
	makerColumn("createdBy.name", sieve.Text),
}

func makerColumn(name string, kind sieve.Kind) column[events.Token] {
	return column[events.Token]{Field: sieve.Field{Name: name, Kind: kind, Nullable: true}, get: func(t events.Token) sieve.Value {
		if t.CreatedBy == nil {
			return sieve.Value{Null: true}
		}
		return sieve.Value{UUID: t.CreatedBy.ID, Text: t.CreatedBy.Name}
	}}
}

func (s *Service) createToken(c *call, in tokenInput) (createdToken, error) {
	asked := app.NewToken{Name: in.Name, Scopes: in.Scopes}
	if in.ExpiresDate != nil {
		asked.ExpiresDate = &in.ExpiresDate.At
	}
	token, text, err := s.app.CreateToken(c.ctx, c.caller, c.scheme, asked)
	return createdToken{token, text}, err
}

func (s *Service) listTokens(c *call) ([]events.Token, error) {
	tokens, err := s.app.Tokens(c.caller, c.scheme)
	if err != nil {
		return nil, err
	}
	return list(c, tokens, tokenColumns, "id")
}

func (s *Service) deleteToken(c *call) (nothing, error) {
	id, err := c.uuid("token")
	if err != nil {
		return nothing{}, err
	}
	cascade, err := c.flag("cascade")
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, s.app.DeleteToken(c.ctx, c.caller, c.scheme, id, cascade)
}

func describeCaller(c *call) (me, error) {
	t := c.caller
	return me{Name: t.Name, SchemeID: t.SchemeID, Scopes: t.Scopes, Admin: t.Admin, ExpiresDate: t.ExpiresDate}, nil
}
