package app

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// NewToken asks for a token.
type NewToken struct {
	Name   string
	Scopes []events.Scope
	// ExpiresDate is the maker's own, if nil.
	ExpiresDate *time.Time
}

// CreateToken makes a token that is never wider than who. It returns the token's text, which is not stored.
func (a *App) CreateToken(ctx context.Context, who Caller, scheme string, in NewToken) (_ events.Token, text string, _ error) {
	if err := a.Check(who, scheme, ManageTokens); err != nil {
		return events.Token{}, "", err
	}
	token, err := who.newToken(scheme, in.Name, in.Scopes)
	if err != nil {
		return token, "", err
	}
	token.ExpiresDate = cmp.Or(in.ExpiresDate, who.ExpiresDate)
	if who.ExpiresDate != nil && token.ExpiresDate.After(*who.ExpiresDate) {
		return token, "", refuse(Forbidden, "expiresDate: %s is after %s, when the token that makes it expires",
			token.ExpiresDate.Format(time.RFC3339Nano), who.ExpiresDate.Format(time.RFC3339Nano))
	}
	return a.cfg.Registry.CreateToken(ctx, who.actor(), token)
}

// newToken describes a token that c makes, but for its expiry.
func (c Caller) newToken(scheme, name string, asked []events.Scope) (events.Token, error) {
	scopes, err := registry.ParseScopes(asked)
	if err != nil {
		return events.Token{}, err
	}
	for _, scope := range scopes {
		if !c.has(scope) {
			return events.Token{}, refuse(Forbidden, "scopes: a token cannot give %q, which it does not have itself", scope)
		}
	}
	token := events.Token{SchemeID: scheme, Name: name, Scopes: scopes}
	if !c.Admin {
		token.CreatedBy = &events.TokenMaker{ID: c.ID, Name: c.Name}
	}
	return token, nil
}

// Tokens returns a scheme's tokens, oldest first.
func (a *App) Tokens(who Caller, scheme string) ([]events.Token, error) {
	if err := a.Check(who, scheme, ManageTokens); err != nil {
		return nil, err
	}
	return a.cfg.Registry.Tokens(scheme), nil
}

// DeleteToken revokes a token at once, and with cascade all that it made, directly or not.
func (a *App) DeleteToken(ctx context.Context, who Caller, scheme string, id uuid.UUID, cascade bool) error {
	if err := a.Check(who, scheme, ManageTokens); err != nil {
		return err
	}
	if cascade {
		return a.cfg.Registry.DeleteTokenCascade(ctx, who.actor(), scheme, id)
	}
	return a.cfg.Registry.DeleteToken(ctx, who.actor(), scheme, id)
}
