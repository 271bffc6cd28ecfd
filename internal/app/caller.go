package app

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// Caller is the token behind a request. The zero value has no rights.
type Caller struct {
	events.Token
	Admin bool
	// Idempotency is set by a surface, for one request.
	Idempotency Idempotency
}

var admin = Caller{Admin: true, Token: events.Token{
	Name: registry.AdminActor, SchemeID: events.AllSchemes,
	Scopes: []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage, events.ScopeProvision, events.ScopePoll},
}}

var errNoSuchToken = refuse(Unauthenticated, "the token is unknown, revoked or expired")

// Authenticate returns the caller whose token has this text. Once it has, this
// process sees every change that any copy has answered, so a surface calls it for each request.
func (a *App) Authenticate(ctx context.Context, text string) (Caller, error) {
	if err := a.cfg.Registry.Sync(ctx); err != nil {
		return Caller{}, err
	}
	return a.Identify(text)
}

// Identify is [App.Authenticate] from memory alone, which may lack another copy's latest change.
func (a *App) Identify(text string) (Caller, error) {
	// Hashes have one length, so the time does not tell the token's either.
	hash := sha256.Sum256([]byte(text))
	if subtle.ConstantTimeCompare(hash[:], a.adminHash[:])|subtle.ConstantTimeCompare(hash[:], a.localHash[:]) == 1 {
		return admin, nil
	}
	token, ok := a.cfg.Registry.Authenticate(text)
	if !ok {
		return Caller{}, errNoSuchToken
	}
	return Caller{Token: token}, nil
}

// actor is how facts name the caller.
func (c Caller) actor() string {
	if c.Admin {
		return registry.AdminActor
	}
	return registry.Actor(c.Token)
}

func (c Caller) has(scope events.Scope) bool { return c.Admin || slices.Contains(c.Scopes, scope) }
