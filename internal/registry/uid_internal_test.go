package registry

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/vault"
)

func TestAChangeThatStopsAfterItsClaimNeitherBlocksAUIDNorSharesIt(t *testing.T) {
	t.Parallel()
	v, err := vault.New(strings.Repeat("k", vault.MinKeyLength))
	require.NoError(t, err)
	r, err := Open(t.Context(), Config{Broker: brokertest.New(t), Vault: v})
	require.NoError(t, err)
	defer r.Close()

	var overtake error
	runs := 0
	err = r.change(t.Context(), schemeKey("slow"), func(e *entry) error {
		e.Scheme = &events.Scheme{ID: "slow", UID: new("wanted")}
		err := r.claimUID(t.Context(), schemeKey("slow"), "wanted")
		if runs++; runs == 1 { // Here it has the claim, and to all others it might as well have crashed.
			_, overtake = r.CreateSchemeWith(t.Context(), "", "quick", SchemeDraft{UID: "wanted"})
		}
		return errors.Join(err, overtake)
	})
	require.NoError(t, overtake)
	require.ErrorIs(t, err, ErrExists)
	owner, _ := r.SchemeByUID("wanted")
	require.Equal(t, "quick", owner.ID)
}

func TestAMirrorMayHearOfAUIDsNextOwnerFirst(t *testing.T) {
	var index uidIndex[string]
	uid := new("wanted")
	index.move("last", nil, uid)
	index.move("next", nil, uid)
	index.move("last", uid, nil)
	require.Equal(t, uidIndex[string]{"wanted": "next"}, index)
}
