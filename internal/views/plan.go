package views

import (
	"math"
	"slices"
	"strconv"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// route is one way to the logs that a filter matches: a few ranges of one
// index. A page takes the first logs of each range and merges them, so its
// cost does not grow with the table. Neither database's planner does that
// reliably for lists of values, or for values that match next to nothing.
type route struct {
	index string
	// ranges selects a row for each range, and link ties that row, d, to its logs, l.
	ranges fragment
	link   string
	// rest is what the ranges leave to be tested.
	rest sieve.Filter
}

// routes returns the ways worth trying, the likeliest first.
func routes(d dialect, filter sieve.Filter) []route {
	if i := slices.IndexFunc(filter, listsValuesOf(idField)); i >= 0 {
		return []route{{"logs_by_id", values(d, filter[i]), "l.id = d.value", without(filter, i)}}
	}
	if i := slices.IndexFunc(filter, listsValuesOf(eventIDField)); i >= 0 {
		return []route{{"logs_by_event", values(d, filter[i]), "l.event_id = d.value", without(filter, i)}}
	}

	onSchemes, rest := partition(filter, schemesTable)
	schemes := keys(d, schemesTable, onSchemes)
	if onRetries, others := partition(rest, retriesTable); !onRetries.Match(LogValues(&events.Log{})) {
		open := compose("SELECT scheme, log_id FROM manual_retries WHERE {} AND scheme IN ({})", where(d, onRetries, (*column).ofOwnTable), schemes)
		return []route{{"logs_by_id", open, "l.id = d.log_id AND l.scheme = d.scheme", others}}
	}
	onStates, besidesStates := partition(rest, statesTable)
	byState := route{
		"logs_by_state", compose("SELECT s.key AS scheme, t.key AS state FROM ({}) s CROSS JOIN ({}) t", schemes, keys(d, statesTable, onStates)),
		"l.scheme = d.scheme AND l.state = d.state", besidesStates,
	}
	var found []route
	if len(onStates) > 0 {
		found = append(found, byState)
	}
	if onTargets, others := partition(rest, targetsTable); slices.ContainsFunc(onTargets, isEquality) {
		found = append(found, route{"logs_by_target", compose("{} AND scheme IN ({})", keys(d, targetsTable, onTargets), schemes), "l.target = d.key", others})
	}
	if i := slices.IndexFunc(rest, listsValuesOf(eventTypeField)); i >= 0 {
		found = append(found, route{
			"logs_by_type", compose("SELECT s.key AS scheme, v.value FROM ({}) s CROSS JOIN ({}) v", schemes, values(d, rest[i])),
			"l.event_type = d.value AND l.scheme = d.scheme", without(rest, i),
		})
	}
	switch {
	case len(found) > 1 && onStates.Match(LogValues(&events.Log{Status: events.Delivered, IsLastAttemptSuccessful: true})) && len(onStates) > 0:
		return append(found[1:], byState) // Most logs are delivered, so it narrows the least.
	case len(found) > 0:
		return found
	case len(onSchemes) > 0:
		return []route{byState}
	default:
		return []route{{"logs_by_time", frag("SELECT 1"), "l.key > 0", rest}}
	}
}

func isEquality(term []sieve.Comparison) bool {
	return !slices.ContainsFunc(term, func(c sieve.Comparison) bool { return c.Op != sieve.Equal || c.Value.Null })
}

func listsValuesOf(field sieve.Field) func([]sieve.Comparison) bool {
	return func(term []sieve.Comparison) bool {
		return isEquality(term) && !slices.ContainsFunc(term, func(c sieve.Comparison) bool { return c.Field != field || c.IgnoreCase })
	}
}

func without(filter sieve.Filter, i int) sieve.Filter { return slices.Concat(filter[:i], filter[i+1:]) }

// partition separates the terms that name only fields of t.
func partition(filter sieve.Filter, t table) (within, rest sieve.Filter) {
	for _, term := range filter {
		if slices.ContainsFunc(term, func(c sieve.Comparison) bool { return columnOf(c.Field).table != t }) {
			rest = append(rest, term)
		} else {
			within = append(within, term)
		}
	}
	return within, rest
}

func keys(d dialect, t table, filter sieve.Filter) fragment {
	return compose("SELECT key FROM "+t.name+" WHERE {}", where(d, filter, (*column).ofOwnTable))
}

func values(d dialect, term []sieve.Comparison) fragment {
	rows := make([]fragment, len(term))
	for i, c := range term {
		rows[i] = compose("({})", parameter(d, c.Field.Kind, c.Value))
	}
	rows[0] = compose("VALUES {}", rows[0])
	return compose("SELECT DISTINCT column1 AS value FROM {} listed", join(", ", rows))
}

// span bounds createdDate, both ends included. SQLite seeks by only one of
// several bounds on a side, so they are merged here.
type span struct{ from, through int64 }

// spanOf takes the plain bounds on createdDate out of filter.
func spanOf(filter sieve.Filter) (s span, rest sieve.Filter) {
	s = span{math.MinInt64, math.MaxInt64}
	for _, term := range filter {
		c, at := term[0], term[0].Value.Time.UnixMicro()
		last := at
		if c.Op == sieve.OnDay {
			last = sieve.EndOfDay(c.Value.Time).UnixMicro()
		}
		bounds := len(term) == 1 && c.Op != sieve.NotEqual && !c.Negate && (c.Field == createdField || c.Field == updatedField)
		// No log changes before it is created, so updatedDate gives an upper bound too.
		if bounds && c.Op != sieve.Greater && c.Op != sieve.GreaterOrEqual {
			s.through = min(s.through, last-bit(c.Op == sieve.Less))
		}
		if bounds && c.Field == createdField && c.Op != sieve.Less && c.Op != sieve.LessOrEqual {
			s.from = max(s.from, at+bit(c.Op == sieve.Greater))
		}
		if !bounds || c.Field != createdField {
			rest = append(rest, term)
		}
	}
	return s, rest
}

// within tests that l is in the range d and in s. Here and elsewhere, a +
// before a column keeps PostgreSQL from preferring another index for its sake.
func (r route) within(s span) fragment {
	created := "l.created"
	if r.index == "logs_by_id" || r.index == "logs_by_event" {
		created = "+l.created"
	}
	return frag(r.link+" AND "+created+" BETWEEN ? AND ?", s.from, s.through)
}

// matches tests what within leaves open.
func (r route) matches(d dialect) fragment {
	test := where(d, r.rest, (*column).ofLog)
	if r.index == "logs_by_state" {
		return test // No range holds stubs, and a count then need not leave the index.
	}
	return compose("+l.state < "+strconv.Itoa(stateStub)+" AND {}", test)
}

// scan is the FROM and WHERE of every log of r that passes test.
func (r route) scan(d dialect, s span, test fragment) fragment {
	return compose("FROM ({}) d CROSS JOIN "+d.logsBy(r.index)+" WHERE {} AND {}", r.ranges, r.within(s), test)
}

// choose takes the first route that is short, or else the likeliest.
func (tx *transaction) choose(routes []route, s span) (route, error) {
	const short = 2000
	if len(routes) == 1 {
		return routes[0], nil
	}
	for _, r := range routes {
		var length int
		probe := compose("SELECT count(*) FROM (SELECT 1 {} LIMIT "+strconv.Itoa(short)+") seen", r.scan(tx, s, frag("TRUE")))
		if err := tx.row(probe.sql, probe.args, &length); err != nil || length < short {
			return r, err
		}
	}
	return routes[0], nil
}
