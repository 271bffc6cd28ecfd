package query

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/sieve"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
	// maxPage times maxPageSize still fits 32 bits.
	maxPage = math.MaxInt32 / maxPageSize

	headerTotalCount = "X-Total-Count"
	headerWarning    = "Hookline-Warning"
)

var (
	listParameters = []parameter{
		{name: "filters", description: "Sieve terms, joined by commas.", example: "createdDate>=2026-03-01"},
		{name: "sorts", description: "Fields, joined by commas; - before one means descending.", example: "-createdDate"},
		{name: "page", kind: "integer", description: "From 1."},
		{name: "pageSize", kind: "integer", description: "50 by default, and 1,000 at most."},
		{name: "count", kind: "boolean", description: "Whether to send X-Total-Count."},
	}
	listHeaders = []parameter{
		{name: fiber.HeaderLink, description: `The next page, with rel="next", while more remain.`},
		{name: headerTotalCount, kind: "integer", description: "How many match in all, when count is true."},
		{name: headerWarning, description: "A sentence on a part of filters that is valid but cannot be meant, such as a status that does not exist. It may be repeated."},
	}
)

type paging struct {
	page, size int
	count      bool
}

func (c *call) paging() (paging, error) {
	page, pageErr := c.number("page", 1, maxPage)
	size, sizeErr := c.number("pageSize", defaultPageSize, maxPageSize)
	count, countErr := c.flag("count")
	return paging{page, size, count}, cmp.Or(pageErr, sizeErr, countErr)
}

// linkNext points at the same query from another position, which is a page or a cursor.
func (c *call) linkNext(key, position string) {
	next := url.Values{}
	for name, value := range c.query {
		next.Set(name, value)
	}
	next.Del("page")
	next.Set(key, position)
	c.http.Set(fiber.HeaderLink, fmt.Sprintf(`<%s?%s>; rel="next"`, c.http.Route().Path, next.Encode()))
}

func (c *call) warnOf(filter sieve.Filter, choices sieve.Choices) {
	for _, warning := range filter.Warnings(choices) {
		c.http.Response().Header.Add(headerWarning, warning)
	}
}

// column is a field of a list that is held in memory.
type column[T any] struct {
	sieve.Field
	get func(T) sieve.Value
	// choices are all its values, if it has only a few.
	choices []string
}

// list answers with one page of rows, which it reorders. order names the
// default sorts, which also break ties, and must tell any two rows apart.
func list[T any](c *call, rows []T, columns []column[T], order string) ([]T, error) {
	choices := sieve.Choices{}
	fields := make([]sieve.Field, len(columns))
	getters := make(map[string]func(T) sieve.Value, len(columns))
	for i, col := range columns {
		fields[i], getters[col.Name], choices[col.Field] = col.Field, col.get, col.choices
	}
	filter, filterErr := sieve.ParseFilter(c.query["filters"], fields)
	sorts, sortsErr := sieve.ParseSorts(c.query["sorts"], fields)
	ties, tiesErr := sieve.ParseSorts(order, fields)
	p, pagingErr := c.paging()
	if err := cmp.Or(filterErr, sortsErr, tiesErr, pagingErr); err != nil {
		return nil, err
	}
	c.warnOf(filter, choices)

	rows = slices.DeleteFunc(rows, func(row T) bool {
		return !filter.Match(func(f sieve.Field) sieve.Value { return getters[f.Name](row) })
	})
	sorts = append(sorts, ties...)
	slices.SortFunc(rows, func(a, b T) int {
		for _, by := range sorts {
			get := getters[by.Field.Name]
			if order := sieve.Compare(by.Field.Kind, get(a), get(b)); order != 0 && by.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	})

	if p.count {
		c.http.Set(headerTotalCount, strconv.Itoa(len(rows)))
	}
	start, end := min((p.page-1)*p.size, len(rows)), min(p.page*p.size, len(rows))
	if end < len(rows) {
		c.linkNext("page", strconv.Itoa(p.page+1))
	}
	return rows[start:end], nil
}

func textColumn[T any](name string, get func(T) string) column[T] {
	return column[T]{Field: sieve.Field{Name: name, Kind: sieve.Text}, get: func(row T) sieve.Value { return sieve.Value{Text: get(row)} }}
}

// nullableTextColumn takes nil for null.
func nullableTextColumn[T any](name string, get func(T) *string) column[T] {
	return column[T]{Field: sieve.Field{Name: name, Kind: sieve.Text, Nullable: true}, get: func(row T) sieve.Value {
		if text := get(row); text != nil {
			return sieve.Value{Text: *text}
		}
		return sieve.Value{Null: true}
	}}
}

func choiceColumn[T any](name string, choices []string, get func(T) string) column[T] {
	col := textColumn(name, get)
	col.choices = choices
	return col
}

func numberColumn[T any](name string, get func(T) float64) column[T] {
	return column[T]{Field: sieve.Field{Name: name, Kind: sieve.Number}, get: func(row T) sieve.Value { return sieve.Value{Number: get(row)} }}
}

func uuidColumn[T any](name string, get func(T) uuid.UUID) column[T] {
	return column[T]{Field: sieve.Field{Name: name, Kind: sieve.UUID}, get: func(row T) sieve.Value { return sieve.Value{UUID: get(row)} }}
}

// timeColumn takes nil for null.
func timeColumn[T any](name string, get func(T) *time.Time) column[T] {
	return column[T]{Field: sieve.Field{Name: name, Kind: sieve.Time, Nullable: true}, get: func(row T) sieve.Value {
		if at := get(row); at != nil {
			return sieve.Value{Time: *at}
		}
		return sieve.Value{Null: true}
	}}
}
