package filter_test

import "testing"

func TestNumbersCompareAsTheyAreWritten(t *testing.T) {
	requireMatches(t, `{"n":100,"p":1.10,"ids":[{"id":9007199254740993}],"far":1e999}`, map[string]bool{
		`data.n == 100 && data.n == 100.0 && data.n in [1, 100]`: true,
		`data.n * data.p > 110.0 - 1.0`:                          true,
		`int(data.n) % 2 == 0`:                                   true,
		`data.ids[0].id == 9007199254740993`:                     true,
		`data.ids[0].id == 9007199254740992`:                     false,
		`data.far > 1e308`:                                       true,
	})
}

func TestAnyJSONValueIsData(t *testing.T) {
	requireMatches(t, ` 7 `, map[string]bool{`data == 7`: true})
	requireMatches(t, `null`, map[string]bool{`data == null`: true})
	requireMatches(t, `{"a":1,"a":2,"s":"\ud800"}`, map[string]bool{`data.a == 2`: true})
}
