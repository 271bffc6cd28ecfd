package vault_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/vault"
)

func open(t *testing.T, letter string) *vault.Vault {
	t.Helper()
	v, err := vault.New(strings.Repeat(letter, vault.MinKeyLength))
	require.NoError(t, err)
	return v
}

func TestSealedValuesDifferAndOpenUnderTheSameKey(t *testing.T) {
	first, second := open(t, "k").Seal("label", []byte("secret")), open(t, "k").Seal("label", []byte("secret"))
	require.NotEqual(t, first, second)
	require.NotContains(t, string(first), "secret")
	plain, err := open(t, "k").Open("label", first)
	require.NoError(t, err)
	require.Equal(t, "secret", string(plain))
}

func TestAStoredValueStillOpens(t *testing.T) {
	sealed, err := hex.DecodeString("e39bb37eb04b33417644ca656f72a9b38ced949cd6c94567d618a19c618a20794ad5")
	require.NoError(t, err)
	plain, err := open(t, "k").Open("label", sealed)
	require.NoError(t, err)
	require.Equal(t, "secret", string(plain))
}

func TestAnotherKeyOrLabelOrAnyChangeIsRefused(t *testing.T) {
	v := open(t, "k")
	sealed := v.Seal("label", []byte("secret"))
	_, err := open(t, "j").Open("label", sealed)
	require.ErrorIs(t, err, vault.ErrWrongKey)
	_, err = v.Open("other", sealed)
	require.ErrorIs(t, err, vault.ErrWrongKey)
	for i := range sealed {
		_, err = v.Open("label", sealed[:i])
		require.ErrorIs(t, err, vault.ErrWrongKey)
		sealed[i] ^= 1
		_, err = v.Open("label", sealed)
		require.ErrorIs(t, err, vault.ErrWrongKey)
		sealed[i] ^= 1
	}
}

func TestAShortKeyIsRefusedWithoutBeingQuoted(t *testing.T) {
	_, err := vault.New(strings.Repeat("é", 31))
	require.EqualError(t, err, "the encryption key has 31 characters; it needs 32 or more")
}
