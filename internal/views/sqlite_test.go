package views_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestTheWALStaysBoundedUnderOverlappingReaders(t *testing.T) {
	dir := t.TempDir()
	store, path := viewstest.Open(t, views.Config{Dir: dir}), filepath.Join(dir, views.FileName)
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer db.Close()

	// Each snapshot ends only after the next has begun.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var reader errgroup.Group
	reader.Go(func() error {
		end := func() error { return nil }
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			tx, err := db.BeginTx(t.Context(), nil)
			if err == nil {
				err = tx.QueryRowContext(t.Context(), "SELECT sequence FROM progress").Scan(new(int))
			}
			if err == nil {
				err = end()
			}
			if err != nil {
				return err
			}
			end = tx.Rollback
		}
		return end()
	})
	payload := strings.Repeat("x", 1<<20)
	for range 150 {
		viewstest.Apply(t, store, requested("a", payload))
		wal, err := os.Stat(path + "-wal")
		require.NoError(t, err)
		require.Less(t, wal.Size(), int64(132<<20))
	}
	stop()
	require.NoError(t, reader.Wait())
}
