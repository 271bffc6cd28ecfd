package views_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// requireBacklogs holds the backlogs to the logs that are in progress.
func requireBacklogs(t *testing.T, store *views.Store, logs map[uuid.UUID]events.Log) {
	t.Helper()
	byWebhook, byScheme := map[uuid.UUID]views.Backlog{}, map[string]views.SchemeBacklog{}
	newestFirst := slices.SortedFunc(maps.Values(logs), func(a, b events.Log) int { return b.CreatedDate.Compare(a.CreatedDate) })
	for _, log := range newestFirst {
		if log.InProgress {
			byWebhook[log.WebhookID] = views.Backlog{SchemeID: log.SchemeID, WebhookID: log.WebhookID, Waiting: byWebhook[log.WebhookID].Waiting + 1, OldestDate: log.CreatedDate}
			byScheme[log.SchemeID] = views.SchemeBacklog{SchemeID: log.SchemeID, Waiting: byScheme[log.SchemeID].Waiting + 1, OldestDate: log.CreatedDate}
		}
	}
	webhooks, err := store.Backlogs(t.Context(), views.ListQuery{Scheme: events.AllSchemes})
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Collect(maps.Values(byWebhook)), webhooks.Rows)
	require.True(t, slices.IsSortedFunc(webhooks.Rows, func(a, b views.Backlog) int { return cmp.Compare(b.Waiting, a.Waiting) }))
	schemes, err := store.SchemeBacklogs(t.Context(), views.ListQuery{Scheme: events.AllSchemes})
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Collect(maps.Values(byScheme)), schemes.Rows)
}

func countsInAnyBatches(t *testing.T, cfg views.Config) {
	copies := []*views.Store{viewstest.Open(t, cfg), viewstest.Open(t, cfg)}
	store, random := copies[0], rand.New(rand.NewPCG(2, 2))
	var all []events.Fact
	for _, seed := range []uint64{1, 3, 4} {
		for facts := viewstest.Record(seed, 80); len(facts) > 0; {
			n := min(len(facts), 1+random.IntN(30))
			viewstest.Apply(t, copies[random.IntN(8)/7], facts[:n]...)
			all, facts = append(all, facts[:n]...), facts[n:]
		}
		requireBacklogs(t, store, viewstest.Fold(all))
	}

	// The scheme a is never deleted, so each of its facts counts once, however often it comes.
	var want views.Usage
	seen := map[uuid.UUID]bool{}
	for _, f := range all {
		if f.Scheme != "a" || seen[f.ID] {
			continue
		}
		seen[f.ID] = true
		switch data := f.Data.(type) {
		case *events.DeliveryRequested:
			want.Deliveries, want.Events, want.Bytes = want.Deliveries+1, want.Events+1, want.Bytes+int64(len(data.Payload))
		case *events.DeliveryAttempted:
			if want.Attempts++; !data.Attempt.IsSuccessful {
				want.FailedAttempts++
			}
		}
	}
	require.Equal(t, want, viewstest.Used(t, store, "a"))

	logs := viewstest.Fold(all)
	for id, log := range logs {
		if log.InProgress && id[0]%2 == 0 {
			require.NoError(t, store.DiscardLog(t.Context(), views.LogKey{Scheme: log.SchemeID, ID: id}))
			delete(logs, id)
		}
	}
	requireBacklogs(t, store, logs)
}

func countsEvents(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	wide := fannedOut("a", 0, "wide", "1234", 3)
	unmatched := events.New("a", "lonely", &events.EventUnmatched{EventType: "t", Payload: "12"})
	viewstest.Apply(t, store, wide[0], unmatched, unmatched, events.New("a", "bad", &events.EventRejected{Excerpt: "123"}))
	viewstest.Apply(t, viewstest.Open(t, cfg), append(wide, unmatched)...)
	require.Equal(t, views.Usage{Events: 2, Deliveries: 3, Bytes: 6}, viewstest.Used(t, store, "a"))

	again := unmatched
	again.Time = again.Time.Add(time.Second)
	replayed, own := requested("a", "12"), requested("a", "{}")
	requestOf(replayed).EventID, replayed.Data.(*events.DeliveryRequested).Replay = "lonely", &events.Replay{EventDate: unmatched.Time}
	requestOf(own).EventType = string(events.TypeWebhookFailing)
	viewstest.Apply(t, store, again, replayed, own, requested(events.ServerScope, "{}"))
	want := views.Usage{Events: 3, Deliveries: 5, Bytes: 8}
	require.Equal(t, want, viewstest.Used(t, store, events.AllSchemes), "an id may be used again; a replay and Hookline's own events are only deliveries")

	viewstest.Apply(t, store, events.New("a", "last", &events.EventUnmatched{Payload: "1"}), requested("a", "1"),
		events.New("a", "a", &events.SchemeDeleted{Scheme: events.Scheme{ID: "a"}}))
	require.Equal(t, views.Usage{Events: 5, Deliveries: 6, Bytes: 10}, viewstest.Used(t, store, "a"))
}

func listsUsage(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	at := func(minutes int) time.Time { return viewstest.Epoch.Add(time.Duration(minutes) * time.Minute) }
	for scheme, minutes := range map[string][]int{"a": {-1, 0, 59, 60}, "b": {30, 24 * 60}} {
		for _, minute := range minutes {
			request := requested(scheme, "1")
			request.Time = at(minute)
			viewstest.Apply(t, store, request)
		}
	}
	row := func(scheme string, minute int, n int64) views.Usage {
		return views.Usage{SchemeID: scheme, Start: at(minute), Events: n, Deliveries: n, Bytes: n}
	}
	list := func(step time.Duration, cursor string, q views.ListQuery) views.List[views.Usage] {
		q.Scheme = cmp.Or(q.Scheme, events.AllSchemes)
		page, err := store.Usage(t.Context(), views.UsageQuery{ListQuery: q, Since: at(10), Until: at(24 * 60), Step: step, Cursor: cursor})
		require.NoError(t, err)
		return page
	}
	hours := []views.Usage{row("a", 0, 2), row("b", 0, 1), row("a", 60, 1)}
	require.Equal(t, hours, list(views.Hourly, "", views.ListQuery{}).Rows)
	require.Equal(t, []views.Usage{row("a", 0, 3), row("b", 0, 1)}, list(views.Daily, "", views.ListQuery{}).Rows)
	require.Equal(t, hours[1:2], list(views.Hourly, "", views.ListQuery{Scheme: "b"}).Rows)
	require.Equal(t, []views.Usage{hours[2], hours[1]}, list(views.Hourly, "", views.ListQuery{Filters: "events<2", Sorts: "-start"}).Rows)
	require.Equal(t, views.List[views.Usage]{Rows: hours[1:2], More: true, Total: 3}, list(views.Hourly, hours[0].Cursor(), views.ListQuery{PageSize: 1, Count: true}))
	require.Equal(t, hours, list(views.Hourly, row("", -120, 0).Cursor(), views.ListQuery{}).Rows, "a cursor reaches nothing before since")
	require.Equal(t, hours[2:], list(views.Hourly, "", views.ListQuery{Page: 2, PageSize: 2}).Rows)
}
