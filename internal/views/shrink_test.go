package views_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestShrinkingGivesBackTheRoomOfRemovedLogs(t *testing.T) {
	dir := t.TempDir()
	store := viewstest.Open(t, views.Config{Dir: dir})
	shrunkSize := func() (bytes int64) {
		require.NoError(t, store.Shrink(t.Context()))
		for _, suffix := range []string{"", "-wal"} {
			file, err := os.Stat(filepath.Join(dir, views.FileName+suffix))
			require.NoError(t, err)
			bytes += file.Size()
		}
		return bytes
	}
	large := requested("a", strings.Repeat("x", 4<<20))
	viewstest.Apply(t, store, large, requested("a", "stays"))
	require.InDelta(t, 4<<20, shrunkSize(), 1<<20, "stored once, and not in the WAL too")

	id, _ := large.LogID()
	require.NoError(t, store.DiscardLog(t.Context(), views.LogKey{Scheme: large.Scheme, ID: id}))
	require.Less(t, shrunkSize(), int64(1<<20))
	require.Len(t, viewstest.Logs(t, store), 1)
}
