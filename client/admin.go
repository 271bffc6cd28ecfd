package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

const (
	schemesPath   = "/api/Scheme"
	tokensPath    = "/api/Token"
	retentionPath = "/api/Setting/WebhookLogRetention"
)

func schemePath(id string) string { return schemesPath + "/" + url.PathEscape(id) }

// SchemeInput creates a scheme, which needs one of ID, UID and Name, or changes one. A field
// at its zero value is not sent. To clear one, give an empty map or new("").
type SchemeInput struct {
	// ID is generated if it is empty. It ignores letter case, and cannot change.
	ID string `json:"id,omitzero"`
	// UID is your own id for it, unique and case-sensitive. Any call that takes
	// a scheme's id also takes [events.UIDPrefix] and this.
	UID *string `json:"uid,omitzero"`
	// ImportedID is the id that it had in Svix, which names it under /api/v1.
	ImportedID *string             `json:"importedId,omitzero"`
	Name       *string             `json:"name,omitzero"`
	Metadata   map[string]string   `json:"metadata,omitzero"`
	Status     events.SchemeStatus `json:"status,omitzero"`
	Limits     LimitsInput         `json:"limits,omitzero"`
	// DefaultPolicy is the base of its webhooks' policies, from when they are next set.
	DefaultPolicy Override[policy.Spec]     `json:"defaultPolicy,omitzero"`
	Retention     Override[policy.Duration] `json:"retention,omitzero"`
	// Payloads holds for the events that are accepted from then on.
	Payloads Override[events.Payloads] `json:"payloads,omitzero"`
}

// CreateScheme generates the id if it is empty. All calls on schemes need the admin token, or the scope provision.
func (c *Client) CreateScheme(ctx context.Context, id, name string) (events.Scheme, error) {
	return c.CreateSchemeWith(ctx, SchemeInput{ID: id, Name: &name})
}

// CreateSchemeWith is [Client.CreateScheme] with every field.
func (c *Client) CreateSchemeWith(ctx context.Context, in SchemeInput) (events.Scheme, error) {
	return call[events.Scheme](ctx, c, http.MethodPost, schemesPath, in)
}

// ListSchemes returns one page of schemes, by id unless q sorts them.
func (c *Client) ListSchemes(ctx context.Context, q Query) (Page[events.Scheme], error) {
	return list[events.Scheme](ctx, c, schemesPath, q)
}

// Schemes walks every scheme that q selects.
func (c *Client) Schemes(ctx context.Context, q Query) iter.Seq2[events.Scheme, error] {
	return walk[events.Scheme](ctx, c, schemesPath, q)
}

// Scheme returns one scheme, also to its own tokens with the scope read.
func (c *Client) Scheme(ctx context.Context, id string) (events.Scheme, error) {
	return call[events.Scheme](ctx, c, http.MethodGet, schemePath(id), nil)
}

// RenameScheme changes a scheme's name. Its id cannot change.
func (c *Client) RenameScheme(ctx context.Context, id, name string) (events.Scheme, error) {
	return c.UpdateScheme(ctx, id, SchemeInput{Name: &name})
}

// UpdateScheme changes the fields given. Metadata is replaced whole.
func (c *Client) UpdateScheme(ctx context.Context, id string, in SchemeInput) (events.Scheme, error) {
	return call[events.Scheme](ctx, c, http.MethodPatch, schemePath(id), in)
}

// DeleteScheme removes a scheme with its webhooks, tokens, logs and facts.
func (c *Client) DeleteScheme(ctx context.Context, id string) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: schemePath(id)}, nil)
}

// TokenInput asks for a token, which is never wider than its maker.
type TokenInput struct {
	Name   string         `json:"name"`
	Scopes []events.Scope `json:"scopes"`
	// ExpiresDate is the maker's own, if zero.
	ExpiresDate time.Time `json:"expiresDate,omitzero"`
}

// CreatedToken is the only answer that holds a token's text.
type CreatedToken struct {
	events.Token
	Text string `json:"token"`
}

// CreateToken makes a token for the client's scheme.
func (c *Client) CreateToken(ctx context.Context, in TokenInput) (CreatedToken, error) {
	return call[CreatedToken](ctx, c, http.MethodPost, tokensPath, in)
}

// ListTokens returns one page of the scheme's tokens, oldest first unless q sorts them.
func (c *Client) ListTokens(ctx context.Context, q Query) (Page[events.Token], error) {
	return list[events.Token](ctx, c, tokensPath, q)
}

// Tokens walks every token of the scheme that q selects.
func (c *Client) Tokens(ctx context.Context, q Query) iter.Seq2[events.Token, error] {
	return walk[events.Token](ctx, c, tokensPath, q)
}

// DeleteToken revokes a token at once.
func (c *Client) DeleteToken(ctx context.Context, id uuid.UUID) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: tokensPath + "/" + id.String()}, nil)
}

// DeleteTokenCascade revokes a token and all that it made, directly or not. The token may be revoked already.
func (c *Client) DeleteTokenCascade(ctx context.Context, id uuid.UUID) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: tokensPath + "/" + id.String(), Query: url.Values{"cascade": {"true"}}}, nil)
}

// Caller describes the client's own token.
type Caller struct {
	Name string `json:"name"`
	// SchemeID is a scheme's id or [events.AllSchemes].
	SchemeID    string         `json:"schemeId"`
	Scopes      []events.Scope `json:"scopes"`
	Admin       bool           `json:"admin"`
	ExpiresDate *time.Time     `json:"expiresDate"`
}

// Me works with any valid token, whatever the client's scheme.
func (c *Client) Me(ctx context.Context) (Caller, error) {
	return call[Caller](ctx, c, http.MethodGet, "/api/Me", nil)
}

type retention struct {
	Value policy.Duration `json:"value"`
}

// Retention returns how long ended logs are kept. It needs the admin token.
func (c *Client) Retention(ctx context.Context) (time.Duration, error) {
	setting, err := call[retention](ctx, c, http.MethodGet, retentionPath, nil)
	return setting.Value.Std(), err
}

// SetRetention outranks --webhook-log-retention, without a restart. It needs the admin token.
func (c *Client) SetRetention(ctx context.Context, keep time.Duration) error {
	return c.Do(ctx, Request{Method: http.MethodPut, Path: retentionPath, Body: retention{policy.Duration(keep)}}, nil)
}
