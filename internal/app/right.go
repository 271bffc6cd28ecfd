package app

import (
	"context"

	"github.com/hookline/hookline/events"
)

// Right is what a use case asks of its caller. The zero value admits the admin
// alone, so one that forgets to say is closed.
type Right struct {
	// Tokens admits others than the admin, if they have Scope.
	Tokens bool
	Scope  events.Scope
	// InScheme is set for work inside one scheme, which the token must reach.
	InScheme bool
	// Across says who may give * as that scheme.
	Across Reach
	// Operator lets a token for all schemes work in [events.ServerScope], where the operator's webhooks and their logs are.
	// Unless Across is set, [App.SchemeID] takes * for it.
	Operator bool
	// NoLinks bars the token of a portal link, whatever its scopes.
	NoLinks bool
}

// Reach says who may work in all schemes at once.
type Reach int

// The reaches.
const (
	NobodyAcross Reach = iota
	AdminAcross
	TokensAcross
)

// The rights.
var (
	AdminOnly = Right{}
	SignedIn  = Right{Tokens: true}
	// Provision is the admin's, and that of the tokens for all schemes to which the admin gave the scope.
	Provision = Right{Tokens: true, Scope: events.ScopeProvision}

	Read          = Right{Tokens: true, InScheme: true, Scope: events.ScopeRead}
	ReadWebhook   = Right{Tokens: true, InScheme: true, Scope: events.ScopeRead, Operator: true}
	ReadAcross    = Right{Tokens: true, InScheme: true, Scope: events.ScopeRead, Across: TokensAcross, Operator: true}
	Audit         = Right{Tokens: true, InScheme: true, Scope: events.ScopeRead, Across: AdminAcross}
	Publish       = Right{Tokens: true, InScheme: true, Scope: events.ScopePublish}
	PublishAcross = Right{Tokens: true, InScheme: true, Scope: events.ScopePublish, Across: TokensAcross}
	Manage        = Right{Tokens: true, InScheme: true, Scope: events.ScopeManage, Operator: true}
	Poll          = Right{Tokens: true, InScheme: true, Scope: events.ScopePoll, Operator: true}
	ManageTokens  = Right{Tokens: true, InScheme: true, Scope: events.ScopeManage, Across: AdminAcross, NoLinks: true}
	MakeLinks     = Right{Tokens: true, InScheme: true, Scope: events.ScopeManage, NoLinks: true}
	Erase         = Right{Tokens: true, InScheme: true, Scope: events.ScopeManage, NoLinks: true}
)

// noScheme goes with a right that is not InScheme.
const noScheme = ""

// Check refuses a caller who lacks a right in scheme, and a scheme that does not
// exist. A surface may call it too, to refuse a request before it reads the body.
func (a *App) Check(who Caller, scheme string, need Right) error {
	switch {
	case who.SchemeID == "":
		return errNoSuchToken
	case !need.Tokens && !who.Admin:
		return refuse(Forbidden, "only the admin token may do this")
	case need.NoLinks && who.Link:
		return refuse(Forbidden, "the token of a portal link may not do this")
	// Before the scheme is looked up, so that a tenant cannot learn which others exist.
	case need.InScheme && who.SchemeID != events.AllSchemes && who.SchemeID != scheme:
		return refuse(Forbidden, "the token works in the scheme %q alone, not in %q", who.SchemeID, scheme)
	case need.Scope != "" && !who.has(need.Scope):
		return refuse(Forbidden, "this needs the scope %q, and the token has only %q", need.Scope, who.Scopes)
	case !need.InScheme:
		return nil
	}
	switch _, exists := a.cfg.Registry.Scheme(scheme); {
	case exists, scheme == events.ServerScope && need.Operator:
	case scheme != events.AllSchemes:
		return refuse(NotFound, "scheme %q does not exist", scheme)
	case need.Across == NobodyAcross:
		return invalid("X-Scheme: * works only for the operator's webhooks, tokens, the audit, activity, usage, backlogs, a batch of events and the lists of webhooks, logs and events; name one scheme")
	case need.Across == AdminAcross && !who.Admin:
		return refuse(Forbidden, "only the admin token may do this for all schemes")
	}
	return nil
}

// recheck is Check for work that goes on for long, during which a token can be revoked or expire.
func (a *App) recheck(ctx context.Context, who Caller, scheme string, need Right) error {
	if err := a.cfg.Registry.Sync(ctx); err != nil {
		return err
	}
	if !who.Admin && !a.cfg.Registry.TokenWorks(who.ID) {
		return errNoSuchToken
	}
	return a.Check(who, scheme, need)
}
