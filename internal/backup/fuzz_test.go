package backup

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/datadir"
)

// The input is the tar inside, since gzip's checksum would stop nearly every change.
func FuzzVerify(f *testing.F) {
	var seed bytes.Buffer
	w := newWriter(&seed, time.Unix(1, 0))
	require.NoError(f, w.add(manifestFile, []byte(`{"format":1,"streams":["S"]}`)))
	require.NoError(f, w.close())
	zip, err := gzip.NewReader(&seed)
	require.NoError(f, err)
	inner, err := io.ReadAll(zip)
	require.NoError(f, err)
	f.Add(inner)
	f.Fuzz(func(t *testing.T, inner []byte) {
		var archive bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression)
		_, _ = zip.Write(inner)
		require.NoError(t, zip.Close())
		if m, err := Verify(&archive); err == nil {
			require.NotZero(t, m.Format)
			require.LessOrEqual(t, m.Format, datadir.Format)
		}
	})
}
