// Package viewstest gives a test its own views, on SQLite or PostgreSQL.
package viewstest

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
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

// OnEach runs test once for each database. fresh returns where empty views can be opened.
func OnEach(t *testing.T, test func(t *testing.T, fresh func(*testing.T) views.Config)) {
	t.Run("SQLite", func(t *testing.T) {
		test(t, func(t *testing.T) views.Config { return views.Config{Dir: t.TempDir()} })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		server := PostgresURL(t)
		test(t, func(t *testing.T) views.Config { return views.Config{URL: NewDatabase(t, server)} })
	})
}

// Apply applies facts at the positions that follow the store's.
func Apply(t testing.TB, store *views.Store, facts ...events.Fact) {
	t.Helper()
	position, err := store.Position(t.Context())
	require.NoError(t, err)
	entries := make([]views.Entry, len(facts))
	for i, fact := range facts {
		position++
		entries[i] = views.Entry{Sequence: position, Fact: fact}
	}
	require.NoError(t, store.Apply(t.Context(), entries))
}

// Logs returns every log of every scheme, by id.
func Logs(t testing.TB, store *views.Store) map[uuid.UUID]events.Log {
	t.Helper()
	logs := map[uuid.UUID]events.Log{}
	for q := (views.LogQuery{Scheme: events.AllSchemes, PageSize: views.MaxPageSize}); ; {
		page, err := store.Logs(t.Context(), q)
		require.NoError(t, err)
		for _, log := range page.Logs {
			logs[log.ID] = log
		}
		if q.Cursor = page.Next; page.Next == "" {
			return logs
		}
	}
}

// Used adds up all the usage of a scheme, and requires that its hours and its days agree.
func Used(t testing.TB, store *views.Store, scheme string) views.Usage {
	t.Helper()
	var sums [2]views.Usage
	for i, step := range []time.Duration{views.Hourly, views.Daily} {
		list, err := store.Usage(t.Context(), views.UsageQuery{
			ListQuery: views.ListQuery{Scheme: scheme, PageSize: views.MaxPageSize}, Since: time.Unix(0, 0), Until: time.Now().Add(time.Hour), Step: step,
		})
		require.NoError(t, err)
		require.False(t, list.More)
		for _, u := range list.Rows {
			sum := &sums[i]
			sum.Events, sum.Deliveries, sum.Bytes = sum.Events+u.Events, sum.Deliveries+u.Deliveries, sum.Bytes+u.Bytes
			sum.Attempts, sum.FailedAttempts = sum.Attempts+u.Attempts, sum.FailedAttempts+u.FailedAttempts
		}
	}
	require.Equal(t, sums[0], sums[1])
	return sums[0]
}
