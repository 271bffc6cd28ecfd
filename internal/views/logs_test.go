package views_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func recoverable(t *testing.T, store *views.Store, q views.RecoverQuery) (ids []uuid.UUID, batches int) {
	ids = []uuid.UUID{}
	require.NoError(t, store.EachRecoverable(t.Context(), q, func(logs []events.Log) error {
		ids, batches = append(ids, idsOf(logs)...), batches+1
		return nil
	}))
	return ids, batches
}

func boundsPages(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	payload := strings.Repeat("x", 1<<20)
	for range 67 {
		request := requested("a", payload)
		viewstest.Apply(t, store, request, finished(request, events.Failed))
	}
	q := views.LogQuery{Scheme: "a", PageSize: 1000}
	page := pageOf(t, store, q)
	require.Len(t, page.Logs, 65)
	q.Cursor = page.Next
	require.Len(t, pageOf(t, store, q).Logs, 2)

	_, err := store.Logs(t.Context(), views.LogQuery{Scheme: "a", Page: 1, PageSize: 1000})
	require.ErrorIs(t, err, views.ErrPageTooLarge)
	require.Empty(t, pageOf(t, store, views.LogQuery{Scheme: "a", Page: math.MaxInt, PageSize: 1000}).Logs)

	ids, batches := recoverable(t, store, views.RecoverQuery{Scheme: "a", WebhookID: hook.ID})
	require.Len(t, ids, 67)
	require.Equal(t, 8, batches)
}

func findsRecoverable(t *testing.T, cfg views.Config) {
	store, facts := viewstest.Open(t, cfg), viewstest.Record(3, 300)
	viewstest.Apply(t, store, facts...)
	q := views.RecoverQuery{Scheme: "a", WebhookID: uuid.UUID{0: 'a'}, Since: viewstest.Epoch.Add(2 * time.Hour)}
	check := func(more string) {
		want := evaluate(t, sortedLogs(facts), views.LogQuery{Scheme: "a", Sorts: "createdDate", Filters: "webhookId==" + q.WebhookID.String() +
			",discarded==false,createdDate>=2026-03-01T02:00,status==failed|exhausted|skipped|cancelled" + more})
		require.NotEmpty(t, want)
		got, _ := recoverable(t, store, q)
		require.Equal(t, want, got)
	}
	check("")
	q.IncludeRetrying, q.Until = true, viewstest.Epoch.Add(15*time.Hour)
	check("|retrying,createdDate<=2026-03-01T15:00")
}
