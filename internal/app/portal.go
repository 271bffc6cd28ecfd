package app

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

const (
	defaultLinkLife = time.Hour
	// linkName is how lists and facts name a link's token.
	linkName = "portal link"
	macSize  = 16
)

// NewLink asks for a portal link.
type NewLink struct {
	// Scopes are read and manage, if nil.
	Scopes []events.Scope
	// ExpiresIn is UsualLife if nil, or less if the maker expires sooner.
	ExpiresIn *policy.Duration
	// UsualLife is an hour if zero.
	UsualLife time.Duration
	ReturnURL string
}

// CreateLink makes the token of a portal link, which is never wider than who. It returns the token's text, which is not stored.
func (a *App) CreateLink(ctx context.Context, who Caller, scheme string, in NewLink) (_ events.Token, text string, _ error) {
	if err := a.Check(who, scheme, MakeLinks); err != nil {
		return events.Token{}, "", err
	}
	if in.Scopes == nil {
		in.Scopes = []events.Scope{events.ScopeRead, events.ScopeManage}
	}
	token, err := who.newToken(scheme, linkName, in.Scopes)
	if err != nil {
		return token, "", err
	}
	if token.ExpiresDate, err = linkExpiry(who, in.ExpiresIn, cmp.Or(in.UsualLife, defaultLinkLife)); err != nil {
		return token, "", err
	}
	var suffix string
	if back := strings.TrimSpace(in.ReturnURL); back != "" {
		if _, err := registry.ParsePageURL(back); err != nil {
			return token, "", invalid("returnUrl: %v", err)
		}
		suffix = "." + base64.RawURLEncoding.EncodeToString(append(a.Links().mac([]byte(back)), back...))
	}
	return a.cfg.Registry.CreateLink(ctx, who.actor(), token, suffix)
}

func linkExpiry(who Caller, life *policy.Duration, usual time.Duration) (*time.Time, error) {
	expires := events.Now().Add(usual)
	if life != nil {
		if life.Std() < time.Second {
			return nil, invalid("expiresIn: %s is less than 1s", life)
		}
		expires = events.Now().Add(life.Std())
	}
	switch {
	case who.ExpiresDate == nil || !expires.After(*who.ExpiresDate):
		return &expires, nil
	case life == nil:
		return who.ExpiresDate, nil
	}
	return nil, refuse(Forbidden, "expiresIn: %s ends after %s, when the token that makes the link expires", life, who.ExpiresDate.Format(time.RFC3339))
}

// EndLink revokes the caller's own token, which must be a link's.
func (a *App) EndLink(ctx context.Context, who Caller) error {
	if err := a.Check(who, noScheme, SignedIn); err != nil {
		return err
	}
	if !who.Link {
		return refuse(Forbidden, "only the token of a portal link can end itself; revoke any other at /api/Token")
	}
	return a.cfg.Registry.DeleteToken(ctx, who.actor(), who.SchemeID, who.ID)
}

// Portal returns the setting.
func (a *App) Portal(who Caller) (events.Portal, error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return events.Portal{}, err
	}
	return a.cfg.Registry.Portal(), nil
}

// SetPortal replaces the setting whole.
func (a *App) SetPortal(ctx context.Context, who Caller, in events.Portal) error {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return err
	}
	return a.cfg.Registry.SetPortal(ctx, who.actor(), in)
}

// Links is what anybody may know of portal links. Their pages need it before a link is opened, and after it has ended.
type Links struct{ app *App }

// Links needs no caller.
func (a *App) Links() Links { return Links{a} }

// Portal returns the setting, from memory.
func (l Links) Portal() events.Portal { return l.app.cfg.Registry.Portal() }

// ReturnURL returns the one that a link was made with, or "". The token's text
// holds it, signed, so that it outlasts the token and nobody can put another in its place.
func (l Links) ReturnURL(token string) string {
	_, suffix, _ := strings.Cut(token, ".")
	signed, err := base64.RawURLEncoding.DecodeString(suffix)
	if err != nil || len(signed) <= macSize || !hmac.Equal(signed[:macSize], l.mac(signed[macSize:])) {
		return ""
	}
	return string(signed[macSize:])
}

// mac is keyed by the audit key, which every copy and every backup has.
func (l Links) mac(returnURL []byte) []byte {
	mac := hmac.New(sha256.New, l.app.cfg.AuditKey.Seed())
	mac.Write([]byte("portal link returnUrl\n"))
	mac.Write(returnURL)
	return mac.Sum(nil)[:macSize]
}
