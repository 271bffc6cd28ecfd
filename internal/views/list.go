package views

import (
	"cmp"
	"database/sql"
	"math"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// ListQuery asks for a page of usage or of backlogs. Filters and Sorts are in Sieve's syntax.
type ListQuery struct {
	// Scheme is a scheme's id or [events.AllSchemes].
	Scheme         string
	Filters, Sorts string
	// Page starts at 1, which zero means too.
	Page int
	// PageSize is [DefaultPageSize] if zero.
	PageSize int
	// Count asks for [List.Total].
	Count bool
}

// List is one page of rows.
type List[Row any] struct {
	Rows []Row
	// More is set if another page follows.
	More bool
	// Total counts the rows on all pages.
	Total int64
}

// listing is a list that one SELECT gives.
type listing[Row any] struct {
	// fields are what is selected, in the order in which scan reads it. One is schemeField.
	fields []listField
	scan   func(*sql.Rows) (Row, error)
	from   string
	// byScheme follows from when a query names its schemes.
	byScheme string
	scope    []fragment
	// past holds the test of a cursor, if there is one. The count ignores it.
	past []fragment
	// order is the default one. It also breaks ties, and must tell any two rows apart.
	order []sortKey
}

type listField struct {
	sieve.Field
	expr string
}

type sortKey struct {
	expr               string
	number, descending bool
}

func (l *listing[Row]) exprOf(field sieve.Field) string {
	return l.fields[slices.IndexFunc(l.fields, func(f listField) bool { return f.Field == field })].expr
}

// conditions returns q's scheme and filters, and whether they name the schemes one by one.
func (l *listing[Row]) conditions(d dialect, q ListQuery, fields []sieve.Field) (terms []fragment, named bool, err error) {
	filter, err := sieve.ParseFilter(q.Filters, fields)
	if q.Scheme != events.AllSchemes {
		filter = append(filter, []sieve.Comparison{{Field: schemeField, Op: sieve.Equal, Value: sieve.Value{Text: q.Scheme}}})
	}
	for _, term := range filter {
		var tests, ids []fragment
		for _, c := range term {
			if err := checkFolded(c.Value.Text); c.IgnoreCase && err != nil {
				return nil, false, err
			}
			if c.Field == schemeField && c.Op == sieve.Equal && !c.IgnoreCase && !c.Value.Null {
				ids = append(ids, parameter(d, sieve.Text, c.Value))
			} else {
				tests = append(tests, comparison(d, l.exprOf(c.Field), c))
			}
		}
		if len(ids) > 0 {
			named, tests = named || len(tests) == 0, append(tests, compose(l.exprOf(schemeField)+" IN {}", join(", ", ids)))
		}
		terms = append(terms, anyOf(tests))
	}
	return terms, named, err
}

// orderBy, for a query that names its schemes, adds zero to each number. Both planners would
// otherwise save the sorting of a few rows by reading those of every scheme in order.
func (l *listing[Row]) orderBy(sorts []sieve.Sort, named bool) string {
	var keys []sortKey
	for _, by := range sorts {
		keys = append(keys, sortKey{l.exprOf(by.Field), by.Field.Kind == sieve.Number || by.Field.Kind == sieve.Time, by.Descending})
	}
	var order []string
	for _, key := range append(keys, l.order...) {
		if named && key.number {
			key.expr += " + 0"
		}
		if key.descending {
			key.expr += " DESC"
		}
		order = append(order, key.expr)
	}
	return strings.Join(order, ", ")
}

// queries returns those of q's page with one row more, and of the count.
func (l *listing[Row]) queries(d dialect, q ListQuery) (page, count fragment, err error) {
	fields, selected := make([]sieve.Field, len(l.fields)), make([]string, len(l.fields))
	for i, f := range l.fields {
		fields[i], selected[i] = f.Field, f.expr
	}
	terms, named, filterErr := l.conditions(d, q, fields)
	sorts, sortsErr := sieve.ParseSorts(q.Sorts, fields)
	tables := l.from
	if named {
		tables += l.byScheme
	}
	size := pageSizeOrDefault(q.PageSize)
	limit := frag("LIMIT ? OFFSET ?", size+1, int64(min(max(q.Page, 1)-1, math.MaxInt32))*int64(size))
	from := compose("FROM "+tables+" WHERE {}", allOf(append(terms, l.scope...)))
	page = compose("SELECT "+strings.Join(selected, ", ")+" {} AND {} ORDER BY "+l.orderBy(sorts, named)+" {}", from, allOf(l.past), limit)
	return page, compose("SELECT count(*) {}", from), cmp.Or(filterErr, sortsErr)
}

func (l *listing[Row]) page(tx *transaction, q ListQuery) (list List[Row], err error) {
	page, count, err := l.queries(tx, q)
	if err != nil {
		return list, err
	}
	list.Rows = []Row{}
	err = tx.each(page, func(rows *sql.Rows) error {
		row, err := l.scan(rows)
		list.Rows = append(list.Rows, row)
		return err
	})
	if size := pageSizeOrDefault(q.PageSize); len(list.Rows) > size {
		list.Rows, list.More = list.Rows[:size], true
	}
	if err == nil && q.Count {
		err = tx.row(count.sql, count.args, &list.Total)
	}
	return list, err
}

func numberField(name, expr string) listField {
	return listField{sieve.Field{Name: name, Kind: sieve.Number}, expr}
}
