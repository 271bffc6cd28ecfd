package views_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func foldsInAnyBatches(t *testing.T, cfg views.Config) {
	copies := []*views.Store{viewstest.Open(t, cfg), viewstest.Open(t, cfg)}
	random := rand.New(rand.NewPCG(1, 1))
	var all []events.Fact
	for seed := range uint64(4) {
		for facts := viewstest.Record(seed, 80); len(facts) > 0; {
			n := min(len(facts), 1+random.IntN(30))
			viewstest.Apply(t, copies[random.IntN(8)/7], facts[:n]...)
			all, facts = append(all, facts[:n]...), facts[n:]
		}
		require.Equal(t, viewstest.Fold(all), viewstest.Logs(t, copies[0]), "seed %d", seed)
	}
}

func hidesStubs(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	request := requested("a", "{}")
	attempt := attempted(request, 200, 1)
	viewstest.Apply(t, store, attempt, events.New("a", "x", &events.Unknown{Type: "hookline.later"}), events.New("a", "x", &events.RetentionPurged{}))
	for _, scheme := range []string{"a", events.AllSchemes} {
		require.Equal(t, views.LogPage{Logs: []events.Log{}}, pageOf(t, store, views.LogQuery{Scheme: scheme, Count: true}))
	}
	logs, err := store.LogsByID(t.Context(), "a", []uuid.UUID{request.ID})
	require.NoError(t, err)
	require.Empty(t, logs)

	viewstest.Apply(t, store, request, attempt)
	want, _ := events.Fold([]events.Fact{request, attempt})
	logs, err = store.LogsByID(t.Context(), "a", []uuid.UUID{uuid.New(), request.ID, request.ID})
	require.NoError(t, err)
	require.Equal(t, []events.Log{want}, logs)
	sequences, err := store.Sequences(t.Context(), "a", request.ID)
	require.NoError(t, err)
	require.Equal(t, []uint64{1, 4, 5}, sequences)

	logs, err = store.LogsByID(t.Context(), "b", []uuid.UUID{request.ID})
	require.NoError(t, err)
	require.Empty(t, logs)
	sequences, err = store.Sequences(t.Context(), "b", request.ID)
	require.NoError(t, err)
	require.Empty(t, sequences)
}

func showsLatestWebhook(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	request, neighbour := requested("a", "{}"), requested("b", "{}")
	created := events.New("a", hook.ID.String(), &events.WebhookCreated{Webhook: events.Webhook{ID: hook.ID, URL: "https://first"}})
	viewstest.Apply(t, store, created, request, neighbour)
	require.Equal(t, "https://first", viewstest.Logs(t, store)[request.ID].Webhook.URL)

	moved := events.Webhook{ID: hook.ID, URL: "https://moved", Email: new("ops@example.com")}
	updated := events.New("a", hook.ID.String(), &events.WebhookUpdated{Webhook: moved})
	updated.Time = created.Time.Add(time.Second)
	viewstest.Apply(t, store, updated, created, events.New("a", hook.ID.String(), &events.WebhookDeleted{Webhook: hook}))
	logs := viewstest.Logs(t, store)
	require.Equal(t, moved.Ref(), logs[request.ID].Webhook)
	require.Equal(t, hook, logs[neighbour.ID].Webhook)
}

func guardsThePosition(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	first, second := views.Entry{Sequence: 3, Fact: requested("a", "1")}, views.Entry{Sequence: 7, Fact: requested("a", "2")}
	require.NoError(t, store.Apply(t.Context(), []views.Entry{first}))
	require.ErrorIs(t, store.ApplyAfter(t.Context(), 5, []views.Entry{second}), views.ErrMoved)
	require.ErrorContains(t, store.Apply(t.Context(), []views.Entry{second, first}), "sequence 3 follows 7")
	require.NoError(t, store.Apply(t.Context(), []views.Entry{first, second}))
	require.NoError(t, store.Apply(t.Context(), []views.Entry{first}))

	at, err := viewstest.Open(t, cfg).Checkpoint(t.Context())
	require.NoError(t, err)
	require.Equal(t, views.Checkpoint{Sequence: 7, FactID: second.Fact.ID}, at)
	sequences, err := store.Sequences(t.Context(), "a", first.Fact.ID)
	require.NoError(t, err)
	require.Equal(t, []uint64{3}, sequences)
}

func failsWhole(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	request := requested("a", "{}")
	facts := []events.Fact{request, attempted(request, 200, 1)}
	require.NoError(t, store.Exec(t.Context(), "ALTER TABLE activity RENAME TO away"))
	require.Error(t, store.Apply(t.Context(), []views.Entry{{Sequence: 1, Fact: facts[0]}, {Sequence: 2, Fact: facts[1]}}))
	require.Empty(t, viewstest.Logs(t, store))

	require.NoError(t, store.Exec(t.Context(), "ALTER TABLE away RENAME TO activity"))
	viewstest.Apply(t, store, facts...)
	require.Equal(t, viewstest.Fold(facts), viewstest.Logs(t, store))
}

func deletesSchemes(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	viewstest.Apply(t, store, viewstest.Record(1, 60)...)
	for _, scheme := range []string{"a", "b", "never-used"} {
		viewstest.Apply(t, store, requested("a", "{}"), events.New(scheme, scheme, &events.SchemeDeleted{Scheme: events.Scheme{ID: scheme}}))
	}
	require.Len(t, viewstest.Logs(t, store), 2)
	viewstest.Apply(t, store, events.New("a", "a", &events.SchemeDeleted{Scheme: events.Scheme{ID: "a"}}))
	for _, table := range strings.Fields("schemes webhooks targets logs payloads events activity webhook_activity backlogs scheme_backlogs backlog_seconds manual_retries") {
		// Copying a row into its own table breaks the primary key, so this passes only if there is none.
		require.NoError(t, store.Exec(t.Context(), "INSERT INTO "+table+" SELECT * FROM "+table), table)
	}
}

// BenchmarkApply reports the cost of a log with a 1 KiB payload and three
// facts, which arrive in one batch or with the request a batch ahead.
func BenchmarkApply(b *testing.B) {
	for _, shape := range []struct {
		name     string
		webhooks int
		split    bool
	}{{"together", 1, false}, {"split", 1, true}, {"spread", 1000, true}} {
		b.Run(shape.name, func(b *testing.B) {
			store := viewstest.SQLite(b)
			payload := strings.Repeat("x", 1024)
			var sequence uint64
			var waiting []events.Fact
			for n := 0; n < b.N; {
				b.StopTimer()
				var facts, requests []events.Fact
				for ; len(requests) < 333 && n < b.N; n++ {
					request := requested("default", payload)
					requestOf(request).Webhook.ID = uuid.UUID{0: byte(n % shape.webhooks), 1: byte(n % shape.webhooks >> 8)}
					requests = append(requests, request)
				}
				if !shape.split {
					waiting = requests
				}
				facts = append(facts, requests...)
				for _, request := range waiting {
					facts = append(facts, attempted(request, 200, 1.234), finished(request, events.Delivered))
				}
				waiting = requests
				entries := make([]views.Entry, len(facts))
				for i, fact := range facts {
					sequence++
					entries[i] = views.Entry{Sequence: sequence, Fact: fact}
				}
				b.StartTimer()
				require.NoError(b, store.Apply(b.Context(), entries))
			}
		})
	}
}
