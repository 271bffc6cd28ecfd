package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// search asks for some logs in order.
type search struct {
	filter sieve.Filter
	// sorts end with id, so that no two logs are equal.
	sorts []sieve.Sort
	// after holds a value for each of sorts, or nothing to start at the first log.
	after         []sieve.Value
	offset, limit int64
}

func newSearch(scheme string, filter sieve.Filter, sorts []sieve.Sort) search {
	if scheme != events.AllSchemes {
		filter = append(filter, equalsAny(schemeField, textValue(scheme)))
	}
	if len(sorts) == 0 {
		sorts = []sieve.Sort{{Field: createdField, Descending: true}}
	}
	sorts = append(sorts, sieve.Sort{Field: idField, Descending: sorts[len(sorts)-1].Descending})
	return search{filter: filter, sorts: sorts[:1+slices.IndexFunc(sorts, func(s sieve.Sort) bool { return s.Field == idField })]}
}

func equalsAny(field sieve.Field, values ...sieve.Value) []sieve.Comparison {
	term := make([]sieve.Comparison, len(values))
	for i, value := range values {
		term[i] = sieve.Comparison{Field: field, Op: sieve.Equal, Value: value}
	}
	return term
}

// placeOf returns the after of a search that goes on behind log.
func (s search) placeOf(log *events.Log) []sieve.Value {
	place := make([]sieve.Value, len(s.sorts))
	for i, sort := range s.sorts {
		place[i] = columnOf(sort.Field).get(log)
	}
	return place
}

func (s search) orderBy() string {
	keys := make([]string, len(s.sorts))
	for i, sort := range s.sorts {
		direction, nulls := " ASC", " NULLS FIRST"
		if sort.Descending {
			direction, nulls = " DESC", " NULLS LAST"
		}
		// Said of a field that is never null, it would keep PostgreSQL from reading an index in order.
		if keys[i] = columnOf(sort.Field).ofLog() + direction; sort.Field.Nullable {
			keys[i] += nulls
		}
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

// behind tests that l comes after s.after.
func (s search) behind(d dialect) fragment {
	if s.after == nil {
		return frag("TRUE")
	}
	test := frag("FALSE")
	for i, sort := range slices.Backward(s.sorts) {
		expr, value := columnOf(sort.Field).ofLog(), s.after[i]
		is := func(op sieve.Op, value sieve.Value) fragment {
			return comparison(d, expr, sieve.Comparison{Field: sort.Field, Op: op, Value: value})
		}
		ways := []fragment{allOf([]fragment{is(sieve.Equal, value), test})}
		switch {
		case value.Null && !sort.Descending:
			ways = append(ways, is(sieve.NotEqual, value))
		case value.Null:
		case !sort.Descending:
			ways = append(ways, is(sieve.Greater, value))
		case sort.Field.Nullable:
			ways = append(ways, is(sieve.Less, value), is(sieve.Equal, sieve.Value{Null: true}))
		default:
			ways = append(ways, is(sieve.Less, value))
		}
		test = anyOf(ways)
	}
	// IS TRUE keeps the planners from splitting the ORs over an index, which loses its order.
	return compose("{} IS TRUE", test)
}

// keysQuery selects the keys of the logs that s asks for.
func (tx *transaction) keysQuery(s search) (fragment, error) {
	bounds, filter := spanOf(s.filter)
	if first := s.sorts[0]; s.after != nil && first.Field == createdField {
		if at := s.after[0].Time.UnixMicro(); first.Descending {
			bounds.through = min(bounds.through, at)
		} else {
			bounds.from = max(bounds.from, at)
		}
	}
	r, err := tx.choose(routes(tx, filter), bounds)
	firstOfRange := compose(fmt.Sprintf("SELECT l.key FROM %s WHERE {} AND {} AND {}%s LIMIT %d", tx.logsBy(r.index), s.orderBy(), s.offset+s.limit),
		r.within(bounds), s.behind(tx), r.matches(tx))
	return compose(fmt.Sprintf("SELECT l.key FROM ({}) d {}%s LIMIT %d OFFSET %d", s.orderBy(), s.limit, s.offset), r.ranges, tx.joinEach(firstOfRange)), err
}

func (tx *transaction) findKeys(s search) ([]int64, error) {
	query, err := tx.keysQuery(s)
	if err != nil {
		return nil, err
	}
	return tx.selectKeys(query)
}

// find returns the logs of s, ending early once they pass budget bytes, and whether more follow.
func (tx *transaction) find(s search, budget int) (logs []events.Log, more bool, err error) {
	limit := int(s.limit)
	s.limit++
	keys, err := tx.findKeys(s)
	if err != nil {
		return nil, false, err
	}
	logs, err = tx.logsAt(keys[:min(len(keys), limit)], budget)
	return logs, len(keys) > len(logs), err
}

func (tx *transaction) count(filter sieve.Filter) (total int64, err error) {
	bounds, filter := spanOf(filter)
	r, err := tx.choose(routes(tx, filter), bounds)
	if err != nil {
		return 0, err
	}
	query := compose("SELECT count(*) {}", r.scan(tx, bounds, r.matches(tx)))
	err = tx.row(query.sql, query.args, &total)
	return total, err
}
