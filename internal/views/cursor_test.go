package views_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func walk(t *testing.T, store *views.Store, q views.LogQuery, between func()) []uuid.UUID {
	ids := []uuid.UUID{}
	for {
		page := pageOf(t, store, q)
		ids = append(ids, idsOf(page.Logs)...)
		if q.Cursor = page.Next; page.Next == "" {
			return ids
		}
		require.Less(t, len(page.Next), 300)
		between()
	}
}

func walksWhileLogsArrive(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	viewstest.Apply(t, store, viewstest.Record(1, 40)...)
	seed := uint64(1)
	for _, sorts := range []string{"", "createdDate", "-lastStatusCode,data", "nextAttemptDate,-eventType"} {
		q := views.LogQuery{Scheme: "a", Sorts: sorts, PageSize: 1000}
		before := idsOf(pageOf(t, store, q).Logs)
		q.PageSize = 7
		seen := walk(t, store, q, func() {
			seed += 2
			viewstest.Apply(t, store, viewstest.Record(seed, 3)...)
		})
		once := map[uuid.UUID]bool{}
		for _, id := range seen {
			once[id] = true
		}
		require.Len(t, once, len(seen), sorts)
		require.Equal(t, before, slices.DeleteFunc(seen, func(id uuid.UUID) bool { return !slices.Contains(before, id) }), sorts)
	}
}

func checksCursors(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	var want []uuid.UUID
	for _, end := range "abbc" {
		request := requested("a", strings.Repeat("x", 10_000)+string(end))
		viewstest.Apply(t, store, request)
		want = append(want, request.ID)
	}
	q := views.LogQuery{Scheme: "a", Sorts: "data", PageSize: 1}
	require.Equal(t, want, walk(t, store, q, func() {}))

	q.Cursor = pageOf(t, store, q).Next
	require.Equal(t, want[1:3], idsOf(pageOf(t, store, views.LogQuery{Scheme: "a", Sorts: " DATA,", Cursor: q.Cursor, PageSize: 2}).Logs))
	for _, bad := range []views.LogQuery{
		{Scheme: "b", Sorts: "data", Cursor: q.Cursor},
		{Scheme: "a", Sorts: "-data", Cursor: q.Cursor},
		{Scheme: "a", Sorts: "data", Filters: "status==pending", Cursor: q.Cursor},
		{Scheme: "a", Sorts: "data", Cursor: q.Cursor[:len(q.Cursor)-4]},
		{Scheme: "a", Cursor: "not a cursor"},
		{Scheme: "a", Cursor: "AA"},
	} {
		_, err := store.Logs(t.Context(), bad)
		require.ErrorIs(t, err, views.ErrCursor, "%+v", bad)
	}
	viewstest.Apply(t, store, events.New("a", "a", &events.SchemeDeleted{Scheme: events.Scheme{ID: "a"}}))
	_, err := store.Logs(t.Context(), q)
	require.ErrorIs(t, err, views.ErrCursor)
}
