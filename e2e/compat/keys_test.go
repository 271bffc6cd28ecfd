package compat_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/datadir"
)

func TestAnEarlierDataDirMovesToANewKeyAndAWrongOneDoesNotUpgradeIt(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string, m manifest) {
		s := harness.New(t, harness.Flag("encryption-key", "the-key-that-replaces-the-stored-one"), harness.Flag("services", "query"),
			harness.Unaudited("nothing is delivered"))
		archive, err := zip.OpenReader(filepath.Join(dir, dataFile))
		require.NoError(t, err)
		defer archive.Close()
		require.NoError(t, os.CopyFS(s.Dir, archive))
		format := func() string {
			text, err := os.ReadFile(filepath.Join(s.Dir, datadir.FormatFile))
			require.NoError(t, err)
			return string(text)
		}

		before := format()
		output, code := harness.Run(t, s.Args()...)
		require.Equal(t, 1, code)
		require.Contains(t, output, "not the one that this data was stored with")
		require.Equal(t, before, format())

		s.Start(harness.Flag("previous-encryption-key", m.EncryptionKey))
		s.AwaitOutput("--previous-encryption-key can be removed")
		s.Restart(harness.Flag("previous-encryption-key", ""))
		for path, then := range m.Answers {
			require.Empty(t, lost(path, decode[any](t, then), decode[any](t, s.In(scheme).Must(200, "GET", path, nil, nil).Body)))
		}
		require.Contains(t, string(s.Must(200, "GET", "/api/Audit/Key", nil, nil).Body), m.AuditKey)
	})
}
