package filter_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/filter"
)

func match(t *testing.T, expression, payload string) (bool, error) {
	t.Helper()
	f, err := filter.Compile(expression)
	require.NoError(t, err, expression)
	return f.Match(&filter.Event{Type: "order.created", Payload: []byte(payload)})
}

func requireMatches(t *testing.T, payload string, cases map[string]bool) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { // Its clock stands still, so only the cost limit counts.
		for expression, want := range cases {
			got, err := match(t, expression, payload)
			require.NoError(t, err, expression)
			require.Equal(t, want, got, expression)
		}
	})
}

func TestFiltersSeeTypeAndData(t *testing.T) {
	requireMatches(t, `{"total":120,"type":"retail","tags":["a","b"],"note":null,"paid":true}`, map[string]bool{
		`type == "order.created"`:                            true,
		`type.startsWith("refund.")`:                         false,
		`data.type == "retail" && type != data.type`:         true,
		`data.total > 100`:                                   true,
		`data.total > 120`:                                   false,
		`data.total * 2.0 > 100 && int(data.total) % 2 == 0`: true,
		`data.paid`: true,
		`data.note == null && !has(data.missing)`:         true,
		`type(data.type) == string`:                       true,
		`data.tags.exists(t, type.contains(t))`:           true,
		`data.tags.exists(type, type == "b")`:             true,
		`data.tags.exists(event_type, type == "b")`:       false,
		`type.matches("^order[.][a-z]{1,255}$")`:          true,
		"data.total > 100\r\n  && 'a' in data.tags // ok": true,
	})
}

func TestBadExpressionsAreRefusedWithTheirCause(t *testing.T) {
	for expression, want := range map[string]string{
		`data.total >`:                          "at character 13",
		`data.total = 1`:                        "at character 12",
		"true &&\n total > 1":                   "at character 2 of line 2",
		`total > 100`:                           "undeclared reference to 'total'",
		`event_type == "a"`:                     "undeclared reference to 'event_type'",
		`type > 1`:                              "no matching overload",
		`type`:                                  "gives a string; a filter must give true or false",
		`type.matches("(")`:                     "matches",
		`type.matches("(a|b){900}")`:            "regex program size",
		`timestamp(data.at) > timestamp("now")`: "timestamp",
		strings.Repeat("(", 2000):               "is not valid CEL",
		strings.Repeat(" ", 4097):               "has 4097 bytes; the limit is 4096",
	} {
		_, err := filter.Compile(expression)
		require.ErrorContains(t, err, want, "%.40s", expression)
	}
}

func TestAFilterThatCannotBeEvaluatedDoesNotMatch(t *testing.T) {
	for _, c := range []struct{ expression, payload, want string }{
		{`data.total > 1`, `{}`, "no such key: total"},
		{`data.total > 1`, `{"total":"many"}`, "no such overload"},
		{`data.total`, `{"total":1}`, "neither true nor false"},
		{`data.total > 1`, `{`, "read payload"},
		{`data.text.matches(data.pattern)`, `{"text":"a","pattern":"(a|b){900}"}`, "regex program size"},
	} {
		passes, err := match(t, c.expression, c.payload)
		require.ErrorContains(t, err, c.want)
		require.False(t, passes)
	}
}

func TestCostAllowsOnePassOverALongListButNotTwoNested(t *testing.T) {
	payload := "[" + strings.Repeat("1,", 1999) + "1]"
	requireMatches(t, payload, map[string]bool{`data.all(x, x > 0)`: true})

	passes, err := match(t, `data.all(x, data.all(y, x == y))`, payload)
	require.Error(t, err)
	require.Regexp(t, "cost limit|interrupted", err.Error(), "a busy machine can reach the time bound first")
	require.False(t, passes)
}

// These passed in the first release, and a filter that fails loses its events.
func TestALookupInsideALoopThatMakesAListIsOneStep(t *testing.T) {
	var items, skus, stock []string
	for i := range 600 {
		items = append(items, fmt.Sprintf(`{"sku":"s%d"}`, i))
		skus = append(skus, fmt.Sprintf(`"s%d"`, i))
		stock = append(stock, fmt.Sprintf(`"s%d":{"left":1,"shelf":2,"size":[3,4,5]}`, i))
	}
	payload := fmt.Sprintf(`{"items":[%s],"stock":{%s}}`, strings.Join(items, ","), strings.Join(stock, ","))
	requireMatches(t, payload, map[string]bool{
		`data.items.filter(i, i.sku in [` + strings.Join(skus[:200], ",") + `]).size() == 200`: true,
		`data.items.map(i, i.sku).all(sku, sku in data.stock)`:                                 true,
		`[data].all(d, d.items.filter(i, i.sku in d.stock).size() == 600)`:                     true,
		`[data].filter(d, has(d.stock)).all(d, d.items.all(i, i.sku in d.stock))`:              true,
		`[data].map(d, d.stock).all(stock, data.items.all(i, i.sku in stock))`:                 true,
		`data.items.all(i, i.sku in [data].filter(d, has(d.stock))[0].stock)`:                  true,
	})
}
