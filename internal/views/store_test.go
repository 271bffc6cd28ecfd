package views_test

import (
	"bytes"
	"context"
	"errors"
	"net"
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

func refusesOthersViews(t *testing.T, cfg views.Config) {
	cfg.RecordID = "ours"
	store := viewstest.Open(t, cfg)
	viewstest.Apply(t, store, requested("a", "{}"))

	other := cfg
	other.RecordID = "theirs"
	_, err := views.Open(t.Context(), other)
	require.ErrorContains(t, err, "another record (ours, not theirs)")
	require.ErrorContains(t, err, "rebuilds the views")

	require.NoError(t, store.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, TRUE)"))
	_, err = views.Open(t.Context(), cfg)
	require.ErrorContains(t, err, "a newer version of Hookline")
	require.Len(t, viewstest.Logs(t, store), 1)
}

func survivesFailedRebuild(t *testing.T, cfg views.Config) {
	store, other := viewstest.Open(t, cfg), viewstest.Open(t, cfg)
	viewstest.Apply(t, store, requested("a", "old"))
	want, broken := viewstest.Logs(t, store), errors.New("broken")
	for failing := 1; failing <= 2; failing++ {
		round := 0
		require.ErrorIs(t, store.Rebuild(t.Context(), func(fresh *views.Store) error {
			require.ErrorIs(t, other.Rebuild(t.Context(), nil), views.ErrRebuilding)
			require.Equal(t, want, viewstest.Logs(t, store))
			viewstest.Apply(t, fresh, requested("a", "abandoned"))
			if round++; round == failing {
				return broken
			}
			return nil
		}), broken)
		require.Equal(t, want, viewstest.Logs(t, store))
	}
	require.NoError(t, other.Close())
	require.NoError(t, store.Rebuild(t.Context(), func(*views.Store) error { return nil }))
	require.Empty(t, viewstest.Logs(t, store))
}

func TestACorruptFileIsLeftAloneWithAdvice(t *testing.T) {
	cfg := views.Config{Dir: filepath.Join(t.TempDir(), "odd name?#%20")}
	path := filepath.Join(cfg.Dir, views.FileName)
	require.NoError(t, viewstest.Open(t, cfg).Close())
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	good, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, bad := range [][]byte{bytes.Repeat([]byte("junk"), 4096), good[:len(good)/2]} {
		require.NoError(t, os.WriteFile(path, bad, 0o600))
		_, err = views.Open(t.Context(), cfg)
		require.ErrorContains(t, err, "corrupt")
		require.ErrorContains(t, err, "delete "+path)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, bad, after)
	}
	require.NoError(t, os.Remove(path))
	require.NoError(t, viewstest.Open(t, cfg).Ping(t.Context()))
}

func TestCopiesOpenOnePostgresAtOnce(t *testing.T) {
	cfg := views.Config{URL: viewstest.PostgresURL(t)}
	var copies errgroup.Group
	for range 4 {
		copies.Go(func() error {
			store, err := views.Open(t.Context(), cfg)
			if err != nil {
				return err
			}
			return errors.Join(store.Ping(t.Context()), store.Close())
		})
	}
	require.NoError(t, copies.Wait())
}

func TestErrorsNeverQuoteThePassword(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	for _, url := range []string{"postgres://u:CANARY@HOST/db", "postgres://u:CANARY%zz@HOST/db", "postgres://u@HOST/db?password=CANARY&sslmode=odd"} {
		_, err := views.Open(t.Context(), views.Config{URL: strings.Replace(url, "HOST", listener.Addr().String(), 1)})
		require.Error(t, err)
		require.NotContains(t, err.Error(), "CANARY")
	}
}

func TestASlowQueryIsInterrupted(t *testing.T) {
	store := viewstest.SQLite(t)
	viewstest.Apply(t, store, requested("a", "{}"))
	require.NoError(t, store.Exec(t.Context(), `DROP TABLE payloads; CREATE VIEW payloads AS
		WITH RECURSIVE endless(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM endless) SELECT n AS first_log, x'' AS data FROM endless`))
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, views.ErrTimeout)
	defer cancel()
	_, err := store.Logs(ctx, views.LogQuery{Scheme: "a", Filters: "data@=x"})
	require.ErrorIs(t, err, views.ErrTimeout)
	require.NoError(t, store.Ping(t.Context()))
}
