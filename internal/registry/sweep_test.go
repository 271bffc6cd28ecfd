package registry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry/registrytest"
)

func TestExpiredLinksAreRemovedAndOtherTokensStay(t *testing.T) {
	t.Parallel()
	r := registrytest.New(t, brokertest.New(t))
	token := func(life time.Duration) events.Token {
		return events.Token{SchemeID: events.DefaultScheme, Name: "n", Scopes: []events.Scope{events.ScopeRead}, ExpiresDate: new(time.Now().Add(life))}
	}
	ordinary, _, err := r.CreateToken(t.Context(), "admin", token(time.Second))
	require.NoError(t, err)
	ended, _, err := r.CreateLink(t.Context(), "admin", token(time.Second), "")
	require.NoError(t, err)
	open, _, err := r.CreateLink(t.Context(), "admin", token(time.Hour), "")
	require.NoError(t, err)

	require.Eventually(t, func() bool { return !r.TokenWorks(ended.ID) }, time.Minute, 20*time.Millisecond)
	require.NoError(t, r.RemoveExpired(t.Context()))
	require.Equal(t, []events.Token{ordinary, open}, r.Tokens(events.DefaultScheme))
}
