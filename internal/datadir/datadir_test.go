package datadir_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/datadir"
)

func open(t *testing.T, path string) *datadir.Dir {
	t.Helper()
	d, err := datadir.Open(path)
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func TestASecondServerIsRefusedUntilTheFirstCloses(t *testing.T) {
	path := t.TempDir()
	first := open(t, path)
	_, err := datadir.Open(path)
	require.ErrorContains(t, err, "is in use by another hookline")
	first.Close()
	open(t, path)
}

func TestOnlyTheOwnerCanReadTheDirectory(t *testing.T) {
	d := open(t, filepath.Join(t.TempDir(), "new", "data"))
	_, _, err := d.Complete(datadir.Credentials{})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(d.Path, "client.json"), nil, 0o644))
	require.NoError(t, d.WriteClient(datadir.Client{Token: "token"}))

	for name, want := range map[string]fs.FileMode{".": 0o700, datadir.CredentialsFile: 0o600, "client.json": 0o600} {
		info, err := os.Stat(filepath.Join(d.Path, name))
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), name)
	}
}

func TestAnUnknownFormatIsRefusedAndLeftAlone(t *testing.T) {
	path := t.TempDir()
	for _, format := range []string{"3\n", "two"} {
		require.NoError(t, os.WriteFile(filepath.Join(path, "format"), []byte(format), 0o600))
		_, err := datadir.Open(path)
		require.ErrorContains(t, err, "run a newer Hookline")
		require.Equal(t, format, read(t, path, "format"))
	}
}

func TestOnlyStampingChangesTheFormat(t *testing.T) {
	path := t.TempDir()
	open(t, path).Close()
	require.NoFileExists(t, filepath.Join(path, "format"))

	require.NoError(t, os.WriteFile(filepath.Join(path, "format"), []byte("1\r\n"), 0o600))
	d := open(t, path)
	require.Equal(t, "1\r\n", read(t, path, "format"))
	require.NoError(t, d.Stamp())
	require.Equal(t, "2\n", read(t, path, "format"))
}
