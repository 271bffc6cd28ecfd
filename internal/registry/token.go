package registry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// MaxTokensPerScheme bounds what one tenant can make every process hold in memory.
const MaxTokensPerScheme = 10_000

// storedToken holds a plain hash, which is enough for 130 random bits.
type storedToken struct {
	events.Token
	Hash []byte `json:"hash"`
	// Makers are its maker, that one's, and so on, oldest first. With them all, revoking one in the middle hides nothing from a cascade.
	Makers []uuid.UUID `json:"makers,omitempty"`
}

func (t *storedToken) expired() bool {
	return t.ExpiresDate != nil && !time.Now().Before(*t.ExpiresDate)
}

func tokenKey(id uuid.UUID) string { return tokenKind + "." + id.String() }

// tokenScope returns where a token's facts are recorded.
func tokenScope(scheme string) string {
	if scheme == events.AllSchemes {
		return events.ServerScope
	}
	return scheme
}

// tokenIndex finds a token, or a scheme's, without looking at the others.
type tokenIndex struct {
	byID     map[uuid.UUID]*storedToken
	byHash   map[[sha256.Size]byte]*storedToken
	byScheme map[string]map[uuid.UUID]*storedToken
}

func newTokenIndex() tokenIndex {
	return tokenIndex{map[uuid.UUID]*storedToken{}, map[[sha256.Size]byte]*storedToken{}, map[string]map[uuid.UUID]*storedToken{}}
}

// put takes nil for a token that was deleted.
func (x tokenIndex) put(id uuid.UUID, token *storedToken) {
	if old, ok := x.byID[id]; ok {
		delete(x.byID, id)
		delete(x.byHash, [sha256.Size]byte(old.Hash))
		if delete(x.byScheme[old.SchemeID], id); len(x.byScheme[old.SchemeID]) == 0 {
			delete(x.byScheme, old.SchemeID)
		}
	}
	if token == nil {
		return
	}
	if x.byScheme[token.SchemeID] == nil {
		x.byScheme[token.SchemeID] = map[uuid.UUID]*storedToken{}
	}
	x.byID[id], x.byHash[[sha256.Size]byte(token.Hash)], x.byScheme[token.SchemeID][id] = token, token, token
}

// Authenticate returns the token with this text, unless it is unknown or has expired.
func (r *Registry) Authenticate(text string) (events.Token, bool) {
	hash := sha256.Sum256([]byte(text))
	r.mu.RLock()
	defer r.mu.RUnlock()
	token, ok := r.tokens.byHash[hash]
	if !ok || token.expired() {
		return events.Token{}, false
	}
	return token.Token, true
}

// TokenWorks reports whether a token exists and has not expired.
func (r *Registry) TokenWorks(id uuid.UUID) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	token, ok := r.tokens.byID[id]
	return ok && !token.expired()
}

// Tokens returns a scheme's tokens, oldest first. [events.AllSchemes] gives those that work in every scheme.
func (r *Registry) Tokens(scheme string) []events.Token {
	r.mu.RLock()
	defer r.mu.RUnlock()
	tokens := []events.Token{}
	for _, token := range r.tokens.byScheme[scheme] {
		tokens = append(tokens, token.Token)
	}
	slices.SortFunc(tokens, func(a, b events.Token) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return tokens
}

func (r *Registry) countTokens(scheme string) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.tokens.byScheme[scheme])
}

// CreateToken takes the scheme, name, scopes, expiry and maker from token. It
// returns the token's text, which is not stored.
func (r *Registry) CreateToken(ctx context.Context, actor string, token events.Token) (_ events.Token, text string, _ error) {
	return r.createToken(ctx, actor, token, "hl_"+rand.Text())
}

// CreateLink is CreateToken for a portal link, whose text ends in suffix. It is removed once it has expired.
func (r *Registry) CreateLink(ctx context.Context, actor string, token events.Token, suffix string) (_ events.Token, text string, _ error) {
	token.Link = true
	return r.createToken(ctx, actor, token, events.LinkTokenPrefix+rand.Text()+suffix)
}

func (r *Registry) createToken(ctx context.Context, actor string, token events.Token, text string) (_ events.Token, _ string, err error) {
	if token.Name, err = cleanName(token.Name); err != nil {
		return token, "", err
	}
	if token.Scopes, err = ParseScopes(token.Scopes); err != nil {
		return token, "", err
	}
	if token.SchemeID != events.AllSchemes && slices.Contains(token.Scopes, events.ScopeProvision) {
		return token, "", invalid("scopes: provision is only for a token for all schemes, which the admin makes in the scheme *")
	}
	if r.countTokens(token.SchemeID) >= MaxTokensPerScheme {
		return token, "", invalid("the scheme %q has reached its limit of %d tokens; delete those that have expired", token.SchemeID, MaxTokensPerScheme)
	}
	token.ID, token.CreatedDate = events.NewID(), events.Now()
	if token.ExpiresDate != nil {
		if token.ExpiresDate = new(events.Instant(*token.ExpiresDate)); !token.ExpiresDate.After(token.CreatedDate) {
			return token, "", invalid("expiresDate: %s is in the past", token.ExpiresDate.Format(time.RFC3339))
		}
		if token.ExpiresDate.Year() > 9999 { // RFC 3339 cannot write it.
			return token, "", invalid("expiresDate: in UTC it is past the year 9999; leave it out for a token that never expires")
		}
	}
	makers, err := r.makersOf(token.CreatedBy)
	if err != nil {
		return token, "", err
	}
	hash := sha256.Sum256([]byte(text))
	undo := func() error { return r.DeleteToken(ctx, actor, token.SchemeID, token.ID) }
	create := func() error {
		err := r.change(ctx, tokenKey(token.ID), func(e *entry) error {
			e.Token = &storedToken{Token: token, Hash: hash[:], Makers: makers}
			e.note(actor, tokenScope(token.SchemeID), token.ID.String(), &events.TokenCreated{Token: token})
			return nil
		})
		// A cascade may have looked for the maker's tokens before this one was stored.
		if err == nil && token.CreatedBy != nil && !r.hasToken(token.CreatedBy.ID) {
			_ = undo() // Should the token stay, nobody has its text.
			return ErrMakerRevoked
		}
		return err
	}
	if token.SchemeID == events.AllSchemes {
		return token, text, create()
	}
	return token, text, r.createIn(token.SchemeID, create, undo)
}

// ParseScopes reads scopes in any letter case, and drops repeats. At least one is required.
func ParseScopes(given []events.Scope) ([]events.Scope, error) {
	known := []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage, events.ScopeProvision, events.ScopePoll}
	var scopes []events.Scope
	for i, text := range given {
		scope := events.Scope(strings.ToLower(strings.TrimSpace(string(text))))
		if !slices.Contains(known, scope) {
			return nil, invalid("scopes[%d]: %.40q is not a scope; use read, publish, manage, poll or provision", i, text)
		}
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	if scopes == nil {
		return nil, invalid("scopes: name at least one of read, publish, manage, poll and provision")
	}
	return scopes, nil
}

// DeleteToken revokes a token of this scheme, or of [events.AllSchemes].
func (r *Registry) DeleteToken(ctx context.Context, actor, scheme string, id uuid.UUID) error {
	return r.change(ctx, tokenKey(id), func(e *entry) error {
		if e.Token == nil || e.Token.SchemeID != scheme {
			return fmt.Errorf("token %s %w", id, ErrNotFound)
		}
		e.note(actor, tokenScope(scheme), id.String(), &events.TokenDeleted{Token: e.Token.Token})
		e.Token = nil
		return nil
	})
}
