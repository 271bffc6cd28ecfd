package datadir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/vault"
)

func TestCredentialsAreGeneratedOnce(t *testing.T) {
	d := open(t, t.TempDir())
	first, generated, err := d.Complete(datadir.Credentials{})
	require.NoError(t, err)
	require.True(t, generated)
	require.Len(t, map[string]bool{"": true, first.AdminToken: true, first.EncryptionKey: true, first.PublisherPassword: true, first.AuditorPassword: true}, 5)
	require.GreaterOrEqual(t, len(first.EncryptionKey), vault.MinKeyLength)

	again, generated, err := d.Complete(datadir.Credentials{})
	require.NoError(t, err)
	require.False(t, generated)
	require.Equal(t, first, again)
}

func TestGivenCredentialsWinAndAreNeverStored(t *testing.T) {
	d := open(t, t.TempDir())
	first, _, err := d.Complete(datadir.Credentials{EncryptionKey: "GIVEN-key"})
	require.NoError(t, err)
	require.Equal(t, "GIVEN-key", first.EncryptionKey)

	second, generated, err := d.Complete(datadir.Credentials{AdminToken: "GIVEN-token"})
	require.NoError(t, err)
	require.True(t, generated)
	require.Equal(t, "GIVEN-token", second.AdminToken)

	stored := read(t, d.Path, datadir.CredentialsFile)
	require.NotContains(t, stored, "GIVEN")
	require.Contains(t, stored, first.AdminToken)
}

func TestDamagedCredentialsAreNotReplaced(t *testing.T) {
	d := open(t, t.TempDir())
	const damaged = `{"encryptionKey": "the only copy"`
	require.NoError(t, os.WriteFile(filepath.Join(d.Path, datadir.CredentialsFile), []byte(damaged), 0o600))
	_, _, err := d.Complete(datadir.Credentials{})
	require.ErrorContains(t, err, datadir.CredentialsFile)
	require.NotContains(t, err.Error(), "the only copy")
	require.Equal(t, damaged, read(t, d.Path, datadir.CredentialsFile))
}

func TestACommandFindsTheServerThatHoldsTheLock(t *testing.T) {
	d := open(t, t.TempDir())
	_, err := datadir.ReadClient(d.Path)
	require.ErrorIs(t, err, fs.ErrNotExist)

	want := datadir.Client{URL: "http://127.0.0.1:1", Token: "token"}
	require.NoError(t, d.WriteClient(want))
	got, err := datadir.ReadClient(d.Path)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
