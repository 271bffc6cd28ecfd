package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
)

// MaxMakers bounds a chain of tokens in which each has made the next. Revoked ones do not count.
const MaxMakers = 100

// revokingAtOnce lets the deletions of a cascade share their fsyncs.
const revokingAtOnce = 64

// ErrMakerRevoked refuses a token whose maker was revoked while it asked.
var ErrMakerRevoked = errors.New("the maker of the token is revoked")

// makersOf returns the Makers of a token that maker is about to make. A nil maker is the admin.
func (r *Registry) makersOf(maker *events.TokenMaker) ([]uuid.UUID, error) {
	if maker == nil {
		return nil, nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	stored, ok := r.tokens.byID[maker.ID]
	if !ok {
		return nil, ErrMakerRevoked
	}
	makers := append(slices.Clone(stored.Makers), maker.ID)
	if len(makers) > MaxMakers {
		makers = slices.DeleteFunc(makers, func(id uuid.UUID) bool { return r.tokens.byID[id] == nil })
	}
	if len(makers) > MaxMakers {
		return nil, invalid("the token ends a chain of over %d tokens that made each other, which is the limit; use an earlier one", MaxMakers)
	}
	return makers, nil
}

func (r *Registry) hasToken(id uuid.UUID) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.tokens.byID[id] != nil
}

// DeleteTokenCascade revokes a token, and all that it made, directly or not. If the token
// is gone already, it revokes what is left of those, so a cascade that failed can be repeated.
// In [events.AllSchemes] it reaches into every scheme.
func (r *Registry) DeleteTokenCascade(ctx context.Context, actor, scheme string, id uuid.UUID) error {
	// First, so that it makes no more.
	err := r.DeleteToken(ctx, actor, scheme, id)
	revoked := map[uuid.UUID]bool{id: true}
	if errors.Is(err, ErrNotFound) && !r.hasToken(id) && len(r.madeBy(scheme, revoked)) > 0 {
		err = nil
	}
	// Each round finds what the tokens of the last one made while they still could.
	for err == nil {
		if err := r.Sync(ctx); err != nil {
			return err
		}
		made := r.madeBy(scheme, revoked)
		if len(made) == 0 {
			break
		}
		var deleting errgroup.Group
		deleting.SetLimit(revokingAtOnce)
		for _, token := range made {
			revoked[token.ID] = true
			deleting.Go(func() error {
				if err := r.DeleteToken(ctx, actor, token.SchemeID, token.ID); err != nil && !errors.Is(err, ErrNotFound) {
					return fmt.Errorf("revoke token %s: %w", token.ID, err)
				}
				return nil
			})
		}
		err = deleting.Wait()
	}
	return err
}

// madeBy returns the tokens that descend from one of makers, and are not among them.
func (r *Registry) madeBy(scheme string, makers map[uuid.UUID]bool) (made []*storedToken) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	candidates := r.tokens.byScheme[scheme]
	if scheme == events.AllSchemes {
		candidates = r.tokens.byID
	}
	for id, token := range candidates {
		if !makers[id] && slices.ContainsFunc(token.Makers, func(maker uuid.UUID) bool { return makers[maker] }) {
			made = append(made, token)
		}
	}
	return made
}
