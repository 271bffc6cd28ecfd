package views_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// clientReads returns each read that a client can ask for.
func clientReads(store *views.Store, scheme string) map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"Logs": func(ctx context.Context) error {
			return errOf(store.Logs(ctx, views.LogQuery{Scheme: scheme, Count: true}))
		},
		"LogsByID":        func(ctx context.Context) error { return errOf(store.LogsByID(ctx, scheme, []uuid.UUID{hook.ID})) },
		"Sequences":       func(ctx context.Context) error { return errOf(store.Sequences(ctx, scheme, hook.ID)) },
		"Activity":        func(ctx context.Context) error { return errOf(store.Activity(ctx, scheme, time.Now(), time.Hour)) },
		"WebhookActivity": func(ctx context.Context) error { return errOf(store.WebhookActivity(ctx, scheme, time.Now())) },
		"Event":           func(ctx context.Context) error { return errOf(store.Event(ctx, scheme, "e")) },
		"UndeliveredEvents": func(ctx context.Context) error {
			return errOf(store.UndeliveredEvents(ctx, scheme, "", time.Time{}, 1))
		},
		"EachRecoverable": func(ctx context.Context) error {
			return store.EachRecoverable(ctx, views.RecoverQuery{Scheme: scheme}, func([]events.Log) error { return nil })
		},
	}
}

// errOf takes not finding a thing for an answer.
func errOf[T any](_ T, err error) error {
	if errors.Is(err, views.ErrNotFound) {
		return nil
	}
	return err
}

func sharesReaders(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	var held sync.WaitGroup
	t.Cleanup(held.Wait)
	crowd := func(scheme string, share int) {
		begun := make(chan struct{}, 12)
		for range cap(begun) {
			held.Go(func() { _ = store.Hold(t.Context(), scheme, func() { begun <- struct{}{} }) })
		}
		for range share {
			<-begun
		}
	}

	for i, share := range []int{4, 3, 2, 2, 1, 1, 1, 1} {
		crowd(strconv.Itoa(i), share)
	}
	for name, read := range clientReads(store, "neighbour") {
		require.NoError(t, read(t.Context()), name)
	}
	for name, read := range clientReads(store, "0") {
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		require.ErrorIs(t, read(brief), context.DeadlineExceeded, name)
		cancel()
	}

	t.Log("With the last reader taken, Hookline's own work goes on.")
	crowd("last", 1)
	require.NoError(t, store.Ping(t.Context()))
	viewstest.Apply(t, store, requested("0", "{}"))
	require.NoError(t, store.EachOld(t.Context(), nil, 1, time.Now(), func(map[views.LogKey]views.Standing) error { return nil }))
}

// stall begins an endless query. Its result requires that the query has made way and begun again, and that it stops with its client.
func stall(t *testing.T, store *views.Store) (requireYielded func()) {
	ctx, leave := context.WithCancel(t.Context())
	begun, ended := make(chan struct{}, 100), make(chan error, 1)
	go func() { ended <- store.Stall(ctx, "a", func() { begun <- struct{}{} }) }()
	awaitBegun := func() {
		select {
		case <-begun:
		case err := <-ended:
			t.Fatalf("the query ended: %v", err)
		}
	}
	awaitBegun()
	return func() {
		defer leave()
		awaitBegun()
		leave()
		require.ErrorIs(t, <-ended, context.Canceled)
	}
}

func switchesPastSlowQueries(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	var requireYielded func()
	require.NoError(t, store.Rebuild(t.Context(), func(*views.Store) error {
		if requireYielded == nil {
			requireYielded = stall(t, store)
		}
		return nil
	}))
	requireYielded()
}

func TestASlowQueryMakesWayWhenTheWALIsEmptied(t *testing.T) {
	dir := t.TempDir()
	store, wal := viewstest.Open(t, views.Config{Dir: dir}), filepath.Join(dir, views.FileName+"-wal")
	viewstest.Apply(t, store, requested("a", "{}"))
	requireYielded := stall(t, store)
	// SQLite ignores what follows the last frame.
	require.NoError(t, os.Truncate(wal, 129<<20))
	viewstest.Apply(t, store, requested("a", "{}"))
	requireYielded()
	emptied, err := os.Stat(wal)
	require.NoError(t, err)
	require.Less(t, emptied.Size(), int64(1<<20))
}

func TestASlowQueryMakesWayWhenTheViewsShrink(t *testing.T) {
	store := viewstest.SQLite(t)
	viewstest.Apply(t, store, requested("a", "{}"))
	requireYielded := stall(t, store)
	require.NoError(t, store.Shrink(t.Context()))
	requireYielded()
}

func TestAQueryStopsBetweenTwoComparisonsOfOneLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := viewstest.SQLite(t)
		viewstest.Apply(t, store, requested("a", "{}"))
		// Each comparison reads the payload anew.
		require.NoError(t, store.Exec(t.Context(), "ALTER TABLE payloads RENAME TO stored; CREATE VIEW payloads AS SELECT first_log, observed(data) AS data FROM stored"))
		for _, term := range []string{"data!@=*x,", "data!@=x,", "data@=*{,", "data@={,"} {
			filter := strings.Repeat(term, 20)
			ctx, leave := context.WithCancel(t.Context())
			reads := 0
			observe = func() {
				reads++
				leave()
				synctest.Wait() // The driver has then told SQLite to stop.
			}
			_, err := store.Logs(ctx, views.LogQuery{Scheme: "a", Filters: filter})
			require.ErrorIs(t, err, context.Canceled, filter)
			require.Equal(t, 1, reads, filter)
		}
	})
}

// observe is called by the SQL function observed, which returns its argument.
var observe func()

//nolint:gochecknoinits // The driver takes functions only before its first connection.
func init() {
	sqlite.MustRegisterScalarFunction("observed", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		observe()
		return args[0], nil
	})
}
