package views_test

import (
	"database/sql"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// fannedOut returns the requests that ingest makes of an event that was stored at some microsecond.
func fannedOut(scheme string, micros int, eventID, payload string, webhooks int) []events.Fact {
	stored := viewstest.Epoch.Add(time.Duration(micros) * time.Microsecond)
	facts := make([]events.Fact, webhooks)
	for i := range facts {
		fact := requested(scheme, payload)
		request := requestOf(fact)
		request.EventID, request.Webhook.ID = eventID, uuid.New()
		fact.ID, fact.Time = events.DeriveID(stored, 1, request.Webhook.ID), stored
		fact.Subject = fact.ID.String()
		facts[i] = fact
	}
	return facts
}

func requirePayloads(t *testing.T, store *views.Store, want ...string) {
	t.Helper()
	stored, err := store.Payloads(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, want, stored)
}

// expire ends logs, and has them removed as the retention job would.
func expire(t *testing.T, store *views.Store, requests ...events.Fact) {
	t.Helper()
	var logs []views.LogKey
	var endings []events.Fact
	for _, request := range requests {
		logs, endings = append(logs, views.LogKey{Scheme: request.Scheme, ID: request.ID}), append(endings, finished(request, events.Delivered))
	}
	viewstest.Apply(t, store, endings...)
	removed, _, err := store.ExpireLogs(t.Context(), logs, events.Now().Add(time.Hour))
	require.NoError(t, err)
	require.EqualValues(t, len(requests), removed)
}

func storesPayloadsOnce(t *testing.T, cfg views.Config) {
	copies := []*views.Store{viewstest.Open(t, cfg), viewstest.Open(t, cfg)}
	random := rand.New(rand.NewPCG(2, 2))
	payloads := []string{"", "one", "two", "three", "four", "five"}
	var all []events.Fact
	for i, payload := range payloads {
		all = append(all, fannedOut([]string{"a", "b"}[i%2], i, "e"+strconv.Itoa(i), payload, 40)...)
	}
	// Some requests come late or twice, and some after their log's outcome.
	for range 20 {
		all = slices.Insert(all, random.IntN(len(all)), all[random.IntN(len(all))])
		all = slices.Insert(all, random.IntN(len(all)), finished(all[random.IntN(len(all))], events.Failed))
	}
	// A copy that has not written the last batch begins with an empty memory.
	for batch := range slices.Chunk(all, 15) {
		viewstest.Apply(t, copies[random.IntN(4)/3], batch...)
	}
	requirePayloads(t, copies[0], payloads...)
	require.Equal(t, viewstest.Fold(all), viewstest.Logs(t, copies[0]))

	require.EqualValues(t, 80, pageOf(t, copies[0], views.LogQuery{Scheme: events.AllSchemes, Filters: "data@=f", Count: true}).Total)
	sorted := pageOf(t, copies[0], views.LogQuery{Scheme: "a", Sorts: "-data", PageSize: 41}).Logs
	require.Equal(t, []string{"two", "four"}, []string{sorted[39].Data, sorted[40].Data})
}

func sharesWithinAnEvent(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	// Behind a later event, each of the others is looked for in the database.
	all, want := slices.Concat(fannedOut("a", 99, "e", "later", 1), fannedOut("b", 99, "e", "later", 1)), []string{"later", "later"}
	viewstest.Apply(t, store, all...)
	for round, batchSize := range []int{1, 100} {
		at := 10 * round
		facts := slices.Concat(
			fannedOut("a", at, "e", "same", 2), fannedOut("b", at, "e", "same", 2), fannedOut("a", at, "other", "same", 2),
			fannedOut("a", at+1, "e", "same", 2), fannedOut("a", at, "e", "different", 1))
		for batch := range slices.Chunk(facts, batchSize) {
			viewstest.Apply(t, store, batch...)
		}
		all, want = append(all, facts...), append(want, "same", "same", "same", "same", "different")
	}
	requirePayloads(t, store, want...)
	require.Equal(t, viewstest.Fold(all), viewstest.Logs(t, store))
}

func keepsPayloadsWhileNeeded(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	wide, twin, neighbour := fannedOut("a", 0, "e", "wide", 6), fannedOut("a", 0, "twin", "twin", 2), fannedOut("b", 0, "e", "next door", 2)
	viewstest.Apply(t, store, slices.Concat(wide[:4], twin, neighbour)...)

	t.Log("The log that brought it goes first, and a later one still finds it.")
	expire(t, store, wide[0], wide[1], neighbour[0])
	viewstest.Apply(t, store, wide[4])
	require.NoError(t, store.DiscardLog(t.Context(), views.LogKey{Scheme: "a", ID: wide[2].ID}))
	requirePayloads(t, store, "wide", "twin", "next door")
	require.Equal(t, viewstest.Fold(slices.Concat(wide[3:5], twin, neighbour[1:])), viewstest.Logs(t, store))

	expire(t, store, wide[3], wide[4])
	requirePayloads(t, store, "twin", "next door")

	t.Log("A log that comes after the last has gone brings it back.")
	viewstest.Apply(t, store, wide[5], events.New("b", "b", &events.SchemeDeleted{Scheme: events.Scheme{ID: "b"}}))
	requirePayloads(t, store, "twin", "wide")
	require.Equal(t, viewstest.Fold(append(twin, wide[5])), viewstest.Logs(t, store))

	t.Log("Of two events in one microsecond, one still has a log.")
	expire(t, store, twin[0], wide[5])
	requirePayloads(t, store, "twin")
}

// openFirstSchema creates views as the first migration left them. The statements for them take $1.
func openFirstSchema(t *testing.T, cfg views.Config) *sql.DB {
	driver, source, dialect, dir := "sqlite", filepath.Join(cfg.Dir, views.FileName), goose.DialectSQLite3, "migrations/sqlite"
	if cfg.URL != "" {
		driver, source, dialect, dir = "pgx", cfg.URL, goose.DialectPostgres, "migrations/postgres"
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	if cfg.URL != "" {
		_, err = db.ExecContext(t.Context(), "CREATE SCHEMA hookline; SET search_path = hookline")
		require.NoError(t, err)
	}
	provider, err := goose.NewProvider(dialect, db, os.DirFS(dir))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	require.NoError(t, err)
	return db
}

func migratesPayloads(t *testing.T, cfg views.Config) {
	old := openFirstSchema(t, cfg)
	insert := func(row string, values ...any) {
		_, err := old.ExecContext(t.Context(), "INSERT INTO "+row, values...)
		require.NoError(t, err)
	}
	requests := fannedOut("a", 0, "e", "kept", 3)
	insert("progress VALUES (1, '', 1, 2, $1)", requests[1].ID[:])
	insert("schemes VALUES (1, $1)", []byte("a"))
	for i, fact := range requests[:2] {
		key, r := i+1, requestOf(fact)
		insert("targets VALUES ($1, 1, $2, $2, $3, $4, NULL)", key, r.Webhook.ID[:], []byte(r.PolicyRevision), []byte(r.Webhook.URL))
		insert("logs VALUES ($1, $2, 1, $1, $3, $4, $5, $5, 0, 0, NULL, 0, NULL, $6)",
			key, fact.ID[:], []byte(r.EventID), []byte(r.EventType), fact.Time.UnixMicro(), []byte{1, byte(key), 0})
		insert("payloads VALUES ($1, $2)", key, []byte(r.Payload))
	}

	store := viewstest.Open(t, cfg)
	viewstest.Apply(t, store, requests[2])
	requirePayloads(t, store, "kept", "kept")
	require.Equal(t, viewstest.Fold(requests), viewstest.Logs(t, store))
	requireBacklogs(t, store, viewstest.Fold(requests))

	_, err := old.ExecContext(t.Context(), "DELETE FROM payloads WHERE key IN (1, 2)")
	require.Error(t, err, "an older copy's retention job must not take a payload that is shared")

	expire(t, store, requests[:2]...)
	requirePayloads(t, store, "kept")
	require.Equal(t, viewstest.Fold(requests[2:]), viewstest.Logs(t, store))
}
