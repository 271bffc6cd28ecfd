package backup

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func archiveOf(t *testing.T, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := newWriter(&out, time.Unix(1, 0))
	for file := range slices.Chunk(files, 2) {
		require.NoError(t, w.add(file[0], []byte(file[1])))
	}
	require.NoError(t, w.close())
	return out.Bytes()
}

func TestNoCutOrChangeGoesUnnoticed(t *testing.T) {
	whole := archiveOf(t, manifestFile, `{"format":1}`, "S/00000001", "a piece")
	contents := func(archive []byte) (all string, err error) {
		m, err := read(bytes.NewReader(archive), func(name string, content []byte) error {
			all += name + "=" + string(content)
			return nil
		})
		return all + m.Version, err
	}
	want, err := contents(whole)
	require.NoError(t, err)
	for at := range whole {
		_, err := contents(whole[:at])
		require.Error(t, err, "cut at %d", at)
		changed := slices.Clone(whole)
		changed[at] ^= 0x10
		// Gzip has a few bits that mean nothing, such as its date.
		if got, err := contents(changed); err == nil {
			require.Equal(t, want, got, "changed at %d", at)
		}
	}
}

func TestOtherArchivesAreRefusedForTheirOwnReason(t *testing.T) {
	for want, archive := range map[string][]byte{
		"run a newer Hookline":           archiveOf(t, manifestFile, `{"format":99}`),
		"does not begin with a manifest": archiveOf(t, "notes.txt", "{}"),
		"the backup failed: no room":     archiveOf(t, manifestFile, `{"format":1}`, failureFile, "no room"),
	} {
		_, err := Verify(bytes.NewReader(archive))
		require.ErrorContains(t, err, want)
	}
}
