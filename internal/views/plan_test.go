package views_test

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// readsRanges pins the plans that keep a page's time flat as logs grow. Nearly
// all logs are alike, which tempts a planner to scan for the rare one.
func readsRanges(t *testing.T, cfg views.Config) {
	const logs = 6000
	store := viewstest.Open(t, cfg)
	rare := requested("a", "{}")
	requestOf(rare).EventType, requestOf(rare).Webhook.ID = "rare", uuid.UUID{1}
	facts := []events.Fact{rare, finished(rare, events.Failed), requested("small", "{}")}
	for i := range logs {
		request := requested("a", "{}")
		request.Time = viewstest.Epoch.Add(time.Duration(i) * time.Second)
		facts = append(facts, request, attempted(request, 200, 1))
	}
	viewstest.Apply(t, store, facts...)
	checkPlans(t, cfg, store, rare)
	if cfg.URL != "" {
		require.NoError(t, store.Exec(t.Context(), "ANALYZE logs, schemes, states, targets"))
		checkPlans(t, cfg, store, rare)
	}
}

func checkPlans(t *testing.T, cfg views.Config, store *views.Store, rare events.Fact) {
	const byState, byTarget, byType = "logs_by_state (scheme=? AND state=? AND created>? AND created<?)",
		"logs_by_target (target=? AND created>? AND created<?)", "logs_by_type (event_type=? AND scheme=? AND created>? AND created<?)"
	rareHook, busyHook := "webhookId=="+requestOf(rare).Webhook.ID.String(), "webhookId=="+hook.ID.String()
	for _, c := range []struct{ scheme, filters, search string }{
		{"a", "", byState},
		{"small", "", byState},
		{"*", "", "logs_by_time (created>? AND created<?)"},
		{"a", "createdDate>=2026-03-01T00:10,createdDate<2026-03-01T01:30", byState},
		{"a", "createdDate<2020-01-01", byState},
		{"a", "createdDate==2026-02-28", byState},
		{"a", "status==delivered", byState},
		{"a", "status==failed|exhausted", byState},
		{"*", "isLastAttemptSuccessful==false,inProgress==false", byState},
		{"a", busyHook, byTarget},
		{"a", rareHook, byTarget},
		{"*", "webhook.url==https://nowhere", byTarget},
		{"a", "eventType==order.created|rare", byType},
		{"*", "eventType==none", byType},
		{"a", "eventId==" + rare.Subject, "logs_by_event (event_id=?)"},
		{"a", "id==" + rare.Subject, "logs_by_id (id=?)"},
		{"a", busyHook + ",status==failed", byState},
		{"a", rareHook + ",status==delivered", byTarget},
		{"a", busyHook + ",eventType==rare", byType},
	} {
		q := views.LogQuery{Scheme: c.scheme, Filters: c.filters, Page: 3, PageSize: 1000}
		for _, cursor := range []string{"", pageOf(t, store, q).Next} {
			q.Cursor, q.PageSize = cursor, 10
			if cfg.URL == "" {
				plan, err := store.Explain(t.Context(), "EXPLAIN QUERY PLAN", q)
				require.NoError(t, err)
				assert.Contains(t, plan, "INDEX "+c.search, "%+v", q)
				assert.NotRegexp(t, `SCAN l\b`, plan, "%+v", q)
				if c.search == byState || c.search == byTarget || c.search == byType {
					assert.Contains(t, plan, "FOR LAST TERM OF ORDER BY", "%+v", q)
				}
				continue
			}
			plan, err := store.Explain(t.Context(), "EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)", q)
			require.NoError(t, err)
			assert.Less(t, mostRows(t, plan), 100, "%+v\n%s", q, plan)
		}
	}
}

// mostRows returns the most that one step of PostgreSQL's plan has read.
func mostRows(t *testing.T, plan string) (most int) {
	counts := regexp.MustCompile(`(?:rows=|Removed by [A-Za-z ]+: )(\d+)`).FindAllStringSubmatch(plan, -1)
	require.NotEmpty(t, counts)
	for _, count := range counts {
		rows, _ := strconv.Atoi(count[1])
		most = max(most, rows)
	}
	return most
}

// readsCountsByIndex pins the plans that keep usage and backlogs quick among many schemes.
func readsCountsByIndex(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	var facts []events.Fact
	for i := range 1500 {
		facts = append(facts, requested("s"+strconv.Itoa(i), "{}"))
		facts[i].Time = viewstest.Epoch
	}
	viewstest.Apply(t, store, facts...)
	if cfg.URL != "" {
		require.NoError(t, store.Exec(t.Context(), "ANALYZE"))
	}
	const some = "schemeId==s1|s20|s300"
	deep := views.Usage{Start: viewstest.Epoch, SchemeID: "s8"}.Cursor()
	for _, c := range []struct{ list, scheme, filters, cursor, search string }{
		{"usage", "*", "", "", "PRIMARY KEY (step=? AND start>? AND start<?)"},
		{"usage", "*", "", deep, "PRIMARY KEY (step=? AND (start,scheme_id)>(?,?) AND start<?)"},
		{"usage", "s7", "", "", "usage_by_scheme (scheme_id=? AND step=? AND start>? AND start<?)"},
		{"usage", "*", some, "", "usage_by_scheme (scheme_id=? AND step=? AND start>? AND start<?)"},
		{"backlogs", "*", "", "", "backlogs_by_size"},
		{"backlogs", "s7", "", "", "b USING PRIMARY KEY (scheme=?)"},
		{"scheme backlogs", "*", "", "", "scheme_backlogs_by_size"},
		{"scheme backlogs", "*", some, "", "b USING INTEGER PRIMARY KEY"},
	} {
		q := views.UsageQuery{Since: viewstest.Epoch, Until: events.Now(), Step: views.Hourly, Cursor: c.cursor}
		q.ListQuery = views.ListQuery{Scheme: c.scheme, Filters: c.filters, PageSize: 10}
		if cfg.URL != "" {
			plan, err := store.ExplainCounts(t.Context(), "EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)", c.list, q)
			require.NoError(t, err)
			assert.Less(t, mostRows(t, plan), 100, "%+v\n%s", c, plan)
			continue
		}
		plan, err := store.ExplainCounts(t.Context(), "EXPLAIN QUERY PLAN", c.list, q)
		require.NoError(t, err)
		assert.Contains(t, plan, c.search, "%+v", c)
		assert.NotRegexp(t, `SCAN (l|s|t|usage_counts)\b`, plan, "%+v", c)
	}
}
