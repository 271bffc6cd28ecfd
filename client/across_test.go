package client_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
)

func TestPublishAcrossGivesEachEventItsResult(t *testing.T) {
	r := newRig(t)
	limited := client.Request{Method: http.MethodPost, Path: "/api/Scheme", Body: []byte(`{"id": "limited", "limits": {"eventsPerSecond": 0.01}}`)}
	require.NoError(t, r.Do(t.Context(), limited, nil))
	event := func(scheme, id, data string) client.SchemeEvent {
		return client.SchemeEvent{Scheme: scheme, Event: client.Event{ID: id, Type: "a", Data: []byte(data)}}
	}
	batch := slices.Concat(
		[]client.SchemeEvent{event("default", "bad", "{"), event("default", "e", `{ "a":1.10 }`), event("limited", "", "1")},
		slices.Repeat([]client.SchemeEvent{event("limited", "", "2")}, client.MaxBatch), // They reach into a second request.
		[]client.SchemeEvent{event("default", "e", "1"), event("gone", "", "1")},
	)
	results, err := r.PublishAcross(t.Context(), batch)
	require.NoError(t, err)
	require.Len(t, results, len(batch))
	require.Equal(t, http.StatusBadRequest, results[0].Refusal.Status)
	require.Equal(t, client.Result{Receipt: client.Receipt{ID: "e"}}, results[1])
	require.Nil(t, results[2].Refusal)
	for _, result := range results[3 : 3+client.MaxBatch] {
		require.Equal(t, http.StatusTooManyRequests, result.Refusal.Status)
		require.Positive(t, result.Refusal.RetryAfter)
	}
	require.Equal(t, client.Result{Receipt: client.Receipt{ID: "e", Duplicate: true}}, results[len(batch)-2])
	require.Equal(t, http.StatusNotFound, results[len(batch)-1].Refusal.Status)

	nested := func(depth int) client.SchemeEvent {
		return event("default", "", strings.Repeat("[", depth)+strings.Repeat("]", depth))
	}
	results, err = r.PublishAcross(t.Context(), []client.SchemeEvent{nested(9999), nested(9998)})
	require.NoError(t, err)
	require.ErrorContains(t, results[0].Refusal, "nested too deeply")
	require.Nil(t, results[1].Refusal)

	outcome, err := r.Event(t.Context(), "e")
	require.NoError(t, err)
	require.Equal(t, `{ "a":1.10 }`, outcome.Data)
}
