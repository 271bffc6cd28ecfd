package views_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func findsEvents(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	first, second := requested("a", "{}"), requested("a", "{}")
	requestOf(first).EventID, requestOf(second).EventID, second.Time = "sent", "sent", first.Time
	var longID string
	for len(longID) < 10_000 {
		longID += rand.Text()
	}
	facts := []events.Fact{
		events.New("a", "bad", &events.EventRejected{EventType: "t", Reason: "not JSON", Excerpt: "\x00ÉTÉ"}),
		events.New("a", "unwanted", &events.EventUnmatched{EventType: "t", Reason: "no webhook", Payload: "{}"}),
		events.New(events.ServerScope, "lost", &events.EventRejected{Reason: "no scheme"}),
		events.New("c", longID, &events.EventRejected{Reason: "too long"}),
	}
	for i := range facts {
		facts[i].Time = viewstest.Epoch.Add(time.Duration(i) * time.Second)
	}
	viewstest.Apply(t, store, append(facts, first, second, facts[0])...)

	for _, want := range []views.Event{
		{ID: "sent", SchemeID: "a", Type: "order.created", Status: "matched", LogIDs: []uuid.UUID{first.ID, second.ID}, Data: "{}", CreatedDate: first.Time},
		{ID: "bad", SchemeID: "a", Type: "t", Status: "rejected", Reason: "not JSON", LogIDs: []uuid.UUID{}, Data: "\x00ÉTÉ", CreatedDate: facts[0].Time},
		{ID: "unwanted", SchemeID: "a", Type: "t", Status: "unmatched", Reason: "no webhook", LogIDs: []uuid.UUID{}, Data: "{}", CreatedDate: facts[1].Time},
	} {
		got, err := store.Event(t.Context(), "a", want.ID)
		require.NoError(t, err)
		require.Equal(t, want, got)
		_, err = store.Event(t.Context(), "c", want.ID)
		require.ErrorIs(t, err, views.ErrNotFound)
	}

	reasons := func(scheme, search string, before time.Time, limit int) (all []string) {
		found, err := store.UndeliveredEvents(t.Context(), scheme, search, before, limit)
		require.NoError(t, err)
		for _, event := range found {
			all = append(all, event.Reason)
		}
		return all
	}
	require.Equal(t, []string{"no webhook", "not JSON"}, reasons("a", "", time.Time{}, 10))
	require.Equal(t, []string{"no scheme", "no webhook"}, reasons(events.AllSchemes, "", facts[3].Time, 2))
	require.Equal(t, []string{"not JSON"}, reasons(events.AllSchemes, "été", time.Time{}, 10))
}
