// Package viewstest gives a test its own views, on SQLite or PostgreSQL.
package viewstest

import (
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/views"
)

// SQLite returns empty views that are closed when the test ends.
func SQLite(t testing.TB) *views.Store {
	t.Helper()
	return Open(t, views.Config{Dir: t.TempDir()})
}

// Open opens views that are closed when the test ends.
func Open(t testing.TB, cfg views.Config) *views.Store {
	t.Helper()
	cfg.Log = zerolog.Nop()
	store, err := views.Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}
