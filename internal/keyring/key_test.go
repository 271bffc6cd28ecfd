package keyring_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/vault"
)

func vaultOf(t *testing.T, letter string) *vault.Vault {
	v, err := vault.New(strings.Repeat(letter, vault.MinKeyLength))
	require.NoError(t, err)
	return v
}

func TestAKeyIsMadeOnceAndStoredSealed(t *testing.T) {
	b, v := brokertest.New(t), vaultOf(t, "a")
	var racers errgroup.Group
	keys := make([][]byte, 8)
	for i := range keys {
		racers.Go(func() (err error) {
			keys[i], err = keyring.Key(t.Context(), b, v, "one")
			return err
		})
	}
	require.NoError(t, racers.Wait())
	require.Len(t, keys[0], keyring.KeySize)
	for _, key := range keys {
		require.Equal(t, keys[0], key)
	}
	other, err := keyring.Key(t.Context(), b, v, "other")
	require.NoError(t, err)
	require.NotEqual(t, keys[0], other)

	stored, err := b.State.Get(t.Context(), "key.one")
	require.NoError(t, err)
	require.False(t, bytes.Contains(stored.Value(), keys[0]))
	_, err = keyring.Key(t.Context(), b, vaultOf(t, "b"), "one")
	require.ErrorIs(t, err, vault.ErrWrongKey)
}

func TestTheAuditKeyOfTheFirstReleaseOpens(t *testing.T) {
	b, v, seed := brokertest.New(t), vaultOf(t, "a"), bytes.Repeat([]byte{7}, keyring.KeySize)
	_, err := b.State.Put(t.Context(), "audit-key", v.Seal("audit-key", seed))
	require.NoError(t, err)
	key, err := keyring.Key(t.Context(), b, v, keyring.Audit)
	require.NoError(t, err)
	require.Equal(t, seed, key)
}
