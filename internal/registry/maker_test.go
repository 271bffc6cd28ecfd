package registry_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

func (r *rig) tokenBy(maker events.Token) (events.Token, error) {
	token, _, err := r.CreateToken(r.t.Context(), registry.Actor(maker), events.Token{
		SchemeID: "default", Name: "made", Scopes: readOnly, CreatedBy: &events.TokenMaker{ID: maker.ID, Name: maker.Name},
	})
	return token, err
}

func TestAChainOfTokensIsBoundedByThoseThatAreNotRevoked(t *testing.T) {
	r := newRig(t)
	first, _ := r.token("default")
	chain := []events.Token{first}
	for range registry.MaxMakers {
		next, err := r.tokenBy(chain[len(chain)-1])
		require.NoError(t, err)
		chain = append(chain, next)
	}
	_, err := r.tokenBy(chain[registry.MaxMakers])
	requireInvalid(t, err, "chain of over 100")

	require.NoError(t, r.DeleteToken(t.Context(), admin, "default", chain[1].ID))
	_, err = r.tokenBy(chain[registry.MaxMakers])
	require.NoError(t, err)
	require.NoError(t, open(t, r.broker).DeleteTokenCascade(t.Context(), admin, "default", first.ID))
	require.Empty(t, open(t, r.broker).Tokens("default"))
}

func TestACascadeLeavesNothingOfTokensThatGoOnMakingMore(t *testing.T) {
	r := newRig(t)
	for range 5 {
		first, _ := r.token("default")
		var making sync.WaitGroup
		for range 8 {
			making.Go(func() {
				for maker, made := first, 0; ; made++ {
					token, err := r.tokenBy(maker)
					if err != nil {
						assert.ErrorIs(t, err, registry.ErrMakerRevoked)
						return
					}
					if made < 3 {
						maker = token
					}
				}
			})
		}
		require.Eventually(t, func() bool { return len(r.Tokens("default")) > 40 }, time.Minute, time.Millisecond)
		require.NoError(t, r.DeleteTokenCascade(t.Context(), admin, "default", first.ID))
		making.Wait()
		require.Empty(t, r.Tokens("default"))
	}
}

// interrupting runs a function when the context is first consulted, which is at the first request to NATS.
type interrupting struct {
	context.Context
	run func()
}

func (c interrupting) Done() <-chan struct{} {
	c.run()
	return c.Context.Done()
}

func TestATokenIsTakenBackIfACascadeEndedWhileItWasMade(t *testing.T) {
	r := newRig(t)
	maker, _ := r.token("default")
	ctx := interrupting{t.Context(), sync.OnceFunc(func() {
		assert.NoError(t, r.DeleteTokenCascade(t.Context(), admin, "default", maker.ID))
	})}
	_, _, err := r.CreateToken(ctx, admin, events.Token{SchemeID: "default", Name: "late", Scopes: readOnly, CreatedBy: &events.TokenMaker{ID: maker.ID}})
	require.ErrorIs(t, err, registry.ErrMakerRevoked)
	require.Equal(t, "token.created token.deleted token.created token.deleted", types(r.news()))
}
