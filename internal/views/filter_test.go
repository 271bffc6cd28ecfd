package views_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func sieveExamples(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	for _, payload := range []string{"one, two", "a | b", "x>=1", "100%", "1000", "a_b", "axb", "GOLD", "ΟΔΟΣ", "É", `\`, "null", "", "'; DROP TABLE logs"} {
		viewstest.Apply(t, store, requested("a", payload))
	}
	failed, created := requested("a", "failed"), requested("a", "created")
	failed.Time = viewstest.Epoch
	viewstest.Apply(t, store, failed, attempted(failed, 503, 1), finished(failed, events.Exhausted), created, attempted(created, 201, 1), requested("b", "GOLD"))

	many := strings.Repeat("z|", sieve.MaxComparisons-1)
	for filters, want := range map[string][]string{
		"isLastAttemptSuccessful==False, inProgress==false": {"failed"},
		"(eventType|data)@=*gold":                           {"GOLD"},
		"data@=gold":                                        nil,
		`data@=one\, two`:                                   {"one, two"},
		`data@=a \| b|xb`:                                   {"a | b", "axb"},
		`data@=\>=`:                                         {"x>=1"},
		"data@=100%":                                        {"100%"},
		"data@=a_b":                                         {"a_b"},
		"data==*οδος":                                       {"ΟΔΟΣ"},
		"data_-=*é":                                         {"É"},
		"data@=*303":                                        nil,
		`data@=*\\`:                                         {`\`},
		`data==\null`:                                       {"null"},
		"data==null":                                        nil,
		"data==":                                            {""},
		"data_='; DROP":                                     {"'; DROP TABLE logs"},
		"webhook.url==https://h/p?a=b,attemptCount>0.5":        {"failed", "created"},
		"webhook.email!=null":                                  nil,
		"webhook.email!@=*x":                                   nil,
		"lastStatusCode!=200|201":                              {"failed", "created"},
		"lastStatusCode!=200,lastStatusCode!=201":              {"failed"},
		"createdDate<=2026-03-01":                              {"failed"},
		"createdDate<2026-03-01":                               nil,
		"data_-=" + many + "LD":                                {"GOLD"},
		"eventType==" + many + "z":                             nil,
		"data@=*" + strings.Repeat("k", views.MaxFoldedLength): nil,
	} {
		var got []string
		for _, log := range pageOf(t, store, views.LogQuery{Scheme: "a", Filters: filters}).Logs {
			got = append(got, log.Data)
		}
		require.ElementsMatch(t, want, got, "%.60s", filters)
	}
	for _, q := range []views.LogQuery{{Filters: "colour==red"}, {Filters: "createdDate>03/04/2026"}, {Sorts: "colour"}, {Filters: "data@=*" + strings.Repeat("k", 1001)}} {
		_, err := store.Logs(t.Context(), q)
		require.ErrorAs(t, err, new(*sieve.Error))
	}
}

// queries makes filters from the values that logs really have.
type queries struct {
	*rand.Rand
	logs []events.Log
}

func oneOf[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func (g queries) value(field sieve.Field) string {
	log := oneOf(g.Rand, g.logs...)
	v := views.LogValues(&log)(field)
	switch {
	case v.Null:
		return map[sieve.Kind]string{sieve.Number: "200.5", sieve.Time: "2026-03-01"}[field.Kind]
	case field.Kind == sieve.Number:
		return oneOf(g.Rand, "0", "1", "2", "200", "503")
	case field.Kind == sieve.Bool:
		return oneOf(g.Rand, "true", "false")
	case field.Kind == sieve.Time:
		return v.Time.Format("2006-01-02T15:04:05Z")
	case field.Kind == sieve.UUID:
		return v.UUID.String()
	}
	text := []rune(v.Text)
	cut := g.IntN(len(text) + 1)
	written := oneOf(g.Rand, v.Text, v.Text, strings.ToUpper(v.Text), string(text[:cut]), string(text[cut:]))
	return strings.NewReplacer(`\`, `\\`, ",", `\,`, "|", `\|`, "\x00", "").Replace(written)
}

func (g queries) term() string {
	field := oneOf(g.Rand, views.LogFields()...)
	if field.Nullable && g.IntN(4) == 0 {
		return field.Name + oneOf(g.Rand, "==null", "!=null")
	}
	operator, names := oneOf(g.Rand, "==", "==", "==", "!=", ">", "<", ">=", "<="), field.Name
	if field.Kind == sieve.Text && g.IntN(3) > 0 {
		operator = oneOf(g.Rand, "==", "!=", "@=", "_=", "_-=", "!@=", "!_=", "!_-=") + oneOf(g.Rand, "", "*")
		names += oneOf(g.Rand, "", "", "|data", "|webhook.email")
	}
	return names + operator + g.value(field) + oneOf(g.Rand, "", "|"+g.value(field))
}

func (g queries) next() views.LogQuery {
	q := views.LogQuery{Scheme: oneOf(g.Rand, "a", "b", events.AllSchemes), PageSize: 10 + g.IntN(40)}
	for range g.IntN(4) {
		q.Filters += g.term() + ","
	}
	for range g.IntN(4) {
		q.Sorts += oneOf(g.Rand, "", "-") + oneOf(g.Rand, views.LogFields()...).Name + ","
	}
	return q
}

func evaluate(t *testing.T, logs []events.Log, q views.LogQuery) []uuid.UUID {
	filter, err := sieve.ParseFilter(q.Filters, views.LogFields())
	require.NoError(t, err)
	sorts, err := sieve.ParseSorts(cmp.Or(q.Sorts, "-createdDate"), views.LogFields())
	require.NoError(t, err)
	sorts = append(sorts, sieve.Sort{Field: sieve.Field{Name: "id", Kind: sieve.UUID}, Descending: sorts[len(sorts)-1].Descending})
	logs = slices.DeleteFunc(slices.Clone(logs), func(log events.Log) bool {
		return q.Scheme != events.AllSchemes && q.Scheme != log.SchemeID || !filter.Match(views.LogValues(&log))
	})
	slices.SortFunc(logs, func(a, b events.Log) int {
		for _, s := range sorts {
			if order := sieve.Compare(s.Field.Kind, views.LogValues(&a)(s.Field), views.LogValues(&b)(s.Field)); order != 0 {
				return map[bool]int{false: order, true: -order}[s.Descending]
			}
		}
		return 0
	})
	return idsOf(logs)
}

func sortedLogs(facts []events.Fact) []events.Log {
	return slices.SortedFunc(maps.Values(viewstest.Fold(facts)), func(a, b events.Log) int { return slices.Compare(a.ID[:], b.ID[:]) })
}

func agreesWithMatch(t *testing.T, cfg views.Config) {
	store, facts := viewstest.Open(t, cfg), viewstest.Record(1, 70)
	viewstest.Apply(t, store, facts...)
	g := queries{rand.New(rand.NewPCG(2, 2)), sortedLogs(facts)}
	for range 250 {
		q := g.next()
		want := evaluate(t, g.logs, q)
		require.Equal(t, want, walk(t, store, q, func() {}), "%+v", q)

		q.Page, q.PageSize, q.Count = 2, 3, true
		page := pageOf(t, store, q)
		require.Equal(t, want[min(3, len(want)):min(6, len(want))], idsOf(page.Logs), "%+v", q)
		require.EqualValues(t, len(want), page.Total, "%+v", q)
	}
}

func findsPhrases(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	const (
		escaped = `{"name":"Jos\u00E9 \ud83d\ude00","firm":"AT\u0026T","url":"https:\/\/h\/a","amount":4711,"note":"one\r\ntwo \"x\""}`
		spaced  = "{\n\t\"name\" : \"JOSÉ 😀\",\n\t\"amount\" : 4711,\n\t\"path\": \"C:\\\\new\"\n}"
		other   = `{"name":"Jose","amount":47,"rest":"11 onetwo \u"}`
	)
	facts := []events.Fact{requested("a", escaped), requested("a", spaced), requested("a", other), requested("b", escaped)}
	viewstest.Apply(t, store, facts...)
	viewstest.Apply(t, store, events.New("a", "lonely", &events.EventUnmatched{EventType: "a", Payload: escaped}))
	logs := pageOf(t, store, views.LogQuery{Scheme: "a"}).Logs

	for phrase, want := range map[string][]string{
		"josé":                {escaped, spaced},
		"É  😀":                {escaped, spaced},
		`"name": "Jos\u00e9`:  {escaped},
		"at&t":                {escaped},
		"https://h/a":         {escaped},
		`"amount": 4711`:      {escaped, spaced},
		`"amount":4711 \, "`:  {escaped, spaced},
		`one two "x"`:         {escaped},
		`C:\new`:              {spaced},
		`C:\\\\new`:           {spaced},
		"onetwo":              {other},
		"303":                 nil,
		facts[2].Subject:      {other},
		facts[2].Subject[:35]: nil,
		strings.Repeat("k", views.MaxFoldedLength):       nil,
		strings.Repeat("ж: k ", views.MaxFoldedLength/5): nil,
	} {
		q := views.LogQuery{Scheme: "a", Filters: "(id|data)~=" + phrase}
		found := pageOf(t, store, q).Logs
		var got []string
		for _, log := range found {
			got = append(got, log.Data)
		}
		require.ElementsMatch(t, want, got, "%.60s", phrase)
		require.Equal(t, evaluate(t, logs, q), idsOf(found), "%.60s", phrase)
	}

	published, err := store.Events(t.Context(), views.EventQuery{Scheme: "a", Filters: "data~=AT&T"})
	require.NoError(t, err)
	require.Len(t, published.Events, 2)
	unmatched, err := store.UndeliveredEvents(t.Context(), "a", "José", time.Time{}, 0)
	require.NoError(t, err)
	require.Len(t, unmatched, 1)
	for _, filters := range []string{"id~=12", "attemptCount~=1", "data~=" + strings.Repeat("k", views.MaxFoldedLength+1)} {
		_, err := store.Logs(t.Context(), views.LogQuery{Filters: filters})
		require.ErrorAs(t, err, new(*sieve.Error), "%.60s", filters)
	}
}
