package views_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestRetention(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		t.Run("only ended logs and stubs expire", func(t *testing.T) { expiresLogs(t, viewstest.Open(t, fresh(t))) })
		t.Run("events and roll-ups expire", func(t *testing.T) { expiresTheRest(t, viewstest.Open(t, fresh(t))) })
		t.Run("a rebuild shows", func(t *testing.T) {
			store := viewstest.Open(t, fresh(t))
			expect := func(want bool) error {
				rebuilding, err := store.Rebuilding(t.Context())
				require.Equal(t, want, rebuilding)
				return err
			}
			require.NoError(t, expect(false))
			require.NoError(t, store.Rebuild(t.Context(), func(*views.Store) error { return expect(true) }))
			require.NoError(t, expect(false))
		})
		t.Run("asking does not look like a rebuild", func(t *testing.T) {
			store := viewstest.Open(t, fresh(t))
			ctx, stop := context.WithCancel(t.Context())
			var askers sync.WaitGroup
			defer askers.Wait()
			defer stop()
			for range 4 {
				askers.Go(func() {
					for ctx.Err() == nil {
						_, _ = store.Rebuilding(ctx)
					}
				})
			}
			for range 20 {
				rebuilding, err := store.Rebuilding(ctx)
				require.NoError(t, err)
				require.False(t, rebuilding)
			}
			for range 3 {
				require.NoError(t, store.Rebuild(ctx, func(*views.Store) error { return nil }))
			}
		})
	})
}

func expiresLogs(t *testing.T, store *views.Store) {
	keyOf := func(f events.Fact) views.LogKey {
		id, _ := f.LogID()
		return views.LogKey{Scheme: f.Scheme, ID: id}
	}
	running, stub, retried := requested("a", "{}"), requested("a", "{}"), requested("a", "{}")
	facts := []events.Fact{running, attempted(stub, 500, 1), retried, finished(retried, events.Failed)}
	all := []views.LogKey{keyOf(running), keyOf(stub), keyOf(retried)}
	for range 600 {
		ended := requested("a", "{}")
		facts, all = append(facts, ended, finished(ended, events.Delivered)), append(all, keyOf(ended))
	}
	cutoff := events.Now().Add(time.Second)
	retry := attempted(retried, 500, 1)
	retry.Time = cutoff
	viewstest.Apply(t, store, append(facts, retry)...)

	var seen int
	require.NoError(t, store.EachOld(t.Context(), nil, 2000, cutoff, func(page map[views.LogKey]views.Standing) error {
		seen += len(page)
		return nil
	}))
	require.Equal(t, len(all)-1, seen, "all but the one in progress")

	removed, kept, err := store.ExpireLogs(t.Context(), all, cutoff)
	require.NoError(t, err)
	require.EqualValues(t, 600, removed)
	require.Equal(t, []views.LogKey{keyOf(running), keyOf(retried)}, kept)

	require.NoError(t, store.DiscardLog(t.Context(), keyOf(running)))
	left, err := store.Standings(t.Context(), all, cutoff)
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, []uint64{3, 4, 1205}, left[keyOf(retried)].Sequences)
}

func expiresTheRest(t *testing.T, store *views.Store) {
	began := events.Now()
	facts := []events.Fact{attempted(requested("a", "{}"), 200, 1)}
	for range 600 {
		facts = append(facts, events.New("a", events.NewID().String(), &events.EventUnmatched{EventType: "t", Payload: "{}"}))
	}
	recent := events.New("a", "recent", &events.EventRejected{EventType: "t", Reason: "r", Excerpt: "x"})
	recent.Time = began.Add(time.Hour)
	viewstest.Apply(t, store, append(facts, recent)...)

	require.NoError(t, store.ExpireEvents(t.Context(), nil, recent.Time))
	left, err := store.UndeliveredEvents(t.Context(), "a", "", time.Time{}, 10)
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, "recent", left[0].ID)

	for want, cutoff := range []time.Time{began, began.Add(2 * time.Hour)} {
		require.NoError(t, store.ExpireActivity(t.Context(), nil, cutoff))
		hours, err := store.WebhookActivity(t.Context(), "a", began)
		require.NoError(t, err)
		require.Len(t, hours, 1-want)
		minutes, err := store.Activity(t.Context(), "a", began, time.Minute)
		require.NoError(t, err)
		var attempts int64
		for _, minute := range minutes {
			attempts += minute.Successful
		}
		require.EqualValues(t, 1-want, attempts)
	}
}
