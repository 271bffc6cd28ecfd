package views_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func countsActivity(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	start := events.Now().Truncate(time.Hour).Add(-2 * time.Hour)
	request, neighbour := requested("a", "{}"), requested("b", "{}")
	facts := []events.Fact{attempted(request, 503, 30), attempted(request, 503, 10), attempted(request, 200, 5), attempted(neighbour, 200, 1)}
	for i, later := range []time.Duration{0, 0, 9 * time.Minute, 0} {
		facts[i].Data.(*events.DeliveryAttempted).Attempt.CreatedDate = start.Add(later)
	}
	viewstest.Apply(t, store, facts[0], facts[0], request)
	viewstest.Apply(t, store, facts...)

	want := views.Bucket{Start: start, Successful: 1, Failed: 2, MeanMs: 15, MaxMs: 30}
	buckets, err := store.Activity(t.Context(), "a", start.Add(time.Minute), 10*time.Minute)
	require.NoError(t, err)
	require.Equal(t, []views.Bucket{want, {Start: start.Add(10 * time.Minute)}}, buckets[:2])
	buckets, err = store.Activity(t.Context(), events.AllSchemes, start, time.Hour)
	require.NoError(t, err)
	require.EqualValues(t, 2, buckets[0].Successful)
	byWebhook, err := store.WebhookActivity(t.Context(), "a", start)
	require.NoError(t, err)
	require.Equal(t, map[views.WebhookKey]views.Bucket{{Scheme: "a", ID: hook.ID}: want}, byWebhook)
	byWebhook, err = store.WebhookActivity(t.Context(), events.AllSchemes, start)
	require.NoError(t, err)
	require.Len(t, byWebhook, 2, "two schemes use one id")
	require.Equal(t, want, byWebhook[views.WebhookKey{Scheme: "a", ID: hook.ID}])

	_, err = store.Activity(t.Context(), "a", start, time.Second)
	require.ErrorContains(t, err, "whole number of minutes")
	_, err = store.Activity(t.Context(), "a", time.Time{}, time.Minute)
	require.ErrorContains(t, err, "10000 buckets")
}
