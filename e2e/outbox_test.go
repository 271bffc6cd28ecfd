package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/views/viewstest"
)

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

func TestTheOutboxRelaySurvivesAKill(t *testing.T) {
	t.Parallel()
	const rows = 250 // Three batches for each scheme.
	database := viewstest.PostgresURL(t)
	db, err := pgx.Connect(t.Context(), database)
	require.NoError(t, err)
	defer db.Close(t.Context())
	execute := func(sql string, args ...any) {
		_, err := db.Exec(t.Context(), sql, args...)
		require.NoError(t, err)
	}
	count := func(condition string) (n int) {
		require.NoError(t, db.QueryRow(t.Context(), "SELECT count(*) FROM outbox WHERE "+condition).Scan(&n))
		return n
	}
	guide, err := os.ReadFile("../docs/guides/outbox.md")
	require.NoError(t, err)
	for _, block := range sqlBlock.FindAllSubmatch(guide, -1) {
		execute(string(block[1]))
	}

	s := harness.Start(t)
	schemes := map[string]object{"plain": {}, "limited": {"limits": object{"eventsPerSecond": 80}}, "suspended": {"status": "suspended"}}
	execute("INSERT INTO outbox (scheme_id, type, data) VALUES ('plain', 'not a type', '0')")
	for id, fields := range schemes {
		fields["id"] = id
		s.Must(http.StatusCreated, "POST", "/api/Scheme", fields, nil)
		execute(`INSERT INTO outbox (scheme_id, type, data) SELECT $1, 'a', format('{"n": %s, "a": 1.10}', n)::json FROM generate_series(1, $2) n`, id, rows)
	}
	var publisher struct{ Token string }
	s.In("*").Must(http.StatusCreated, "POST", "/api/Token", object{"name": "outbox", "scopes": []string{"publish"}}, &publisher)
	relay := func(server string) *harness.Process {
		return harness.Spawn(t, []string{"DATABASE_URL=" + database, "HOOKLINE_URL=" + server, "HOOKLINE_TOKEN=" + publisher.Token}, harness.OutboxRelay(t))
	}

	// The proxy keeps the second 202 from the first relay, which so dies with rows whose events are durable.
	target, err := url.Parse(s.URL())
	require.NoError(t, err)
	var answers atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answers.Add(1) < 2 {
			return nil
		}
		<-answer.Request.Context().Done()
		return errors.New("the relay has gone")
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	first := relay(front.URL)
	harness.Until(t, "the second batch to be accepted", func() bool { return answers.Load() == 2 })
	relay(s.URL())
	harness.Until(t, "the second relay to stand by", func() bool {
		var waits bool
		return db.QueryRow(t.Context(), `SELECT true FROM pg_locks JOIN pg_database d ON d.oid = database
			WHERE datname = current_database() AND locktype = 'advisory' AND objid = 'outbox'::regclass AND NOT granted`).Scan(&waits) == nil
	})
	var unsettled string
	require.NoError(t, db.QueryRow(t.Context(), "SELECT id FROM outbox WHERE scheme_id = 'plain' AND refusal IS NULL ORDER BY position LIMIT 1").Scan(&unsettled))
	s.In("plain").Must(http.StatusOK, "GET", "/api/Event/"+unsettled, nil, nil)
	first.Kill()

	harness.Until(t, "the active schemes' rows to go", func() bool { return count("scheme_id <> 'suspended' AND refusal IS NULL") == 0 })
	require.Equal(t, rows, count("scheme_id = 'suspended' AND refusal IS NULL"))
	s.Must(http.StatusOK, "PATCH", "/api/Scheme/suspended", object{"status": "active"}, nil)
	harness.Until(t, "all rows but the invalid one to go", func() bool { return count("true") == 1 })
	require.Equal(t, 1, count("refusal LIKE '%not an event type%'"))

	type event struct{ Data string }
	var want []event
	for n := range rows {
		want = append(want, event{fmt.Sprintf(`{"n": %d, "a": 1.10}`, n+1)})
	}
	for id := range schemes {
		var got []event
		harness.Until(t, "the last event of "+id, func() bool {
			s.In(id).Must(http.StatusOK, "GET", "/api/Event?sorts=createdDate&pageSize=1000", nil, &got)
			return slices.Contains(got, want[rows-1])
		})
		require.Equal(t, want, got, id)
	}
}
