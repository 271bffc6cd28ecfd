package client

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"net/url"
	"regexp"
	"strconv"
)

// walkPageSize is the page size of a walk that names none.
const walkPageSize = 500

// Query selects from a list, in Sieve's syntax. The zero Query selects all.
type Query struct {
	// Filters are terms joined by commas, such as status==exhausted,eventType_=order.
	Filters string
	// Sorts are fields joined by commas; - before one means descending.
	Sorts string
	// Page counts from 1. Logs and events take Cursor in its place.
	Page   int
	Cursor string
	// PageSize is 1,000 at most.
	PageSize int
	// Count asks for [Page.Total].
	Count bool
}

func (q Query) values() url.Values {
	values := url.Values{}
	for key, value := range map[string]string{"filters": q.Filters, "sorts": q.Sorts, "cursor": q.Cursor} {
		if value != "" {
			values.Set(key, value)
		}
	}
	for key, value := range map[string]int{"page": q.Page, "pageSize": q.PageSize} {
		if value != 0 {
			values.Set(key, strconv.Itoa(value))
		}
	}
	if q.Count {
		values.Set("count", "true")
	}
	return values
}

// Page is one part of a list.
type Page[T any] struct {
	Items []T
	// Total is how many match in all, if [Query.Count] asked.
	Total int64
	// Next selects the following page, and is nil after the last.
	Next *Query
}

// WithWarnings returns a client that calls warn for each of the server's warnings
// about a list's filters, such as a status that does not exist, on each page.
func (c *Client) WithWarnings(warn func(text string)) *Client {
	warned := *c
	warned.warn = &warn
	return &warned
}

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>\s*;\s*rel="next"`)

// list sends more beside q's own keys.
func list[T any](ctx context.Context, c *Client, path string, q Query, more ...url.Values) (page Page[T], err error) {
	query := q.values()
	for _, values := range more {
		maps.Copy(query, values)
	}
	header, err := c.do(ctx, Request{Path: path, Query: query}, &page.Items)
	if err != nil {
		return page, err
	}
	if c.warn != nil {
		for _, warning := range header.Values("Hookline-Warning") {
			(*c.warn)(warning)
		}
	}
	page.Total, _ = strconv.ParseInt(header.Get("X-Total-Count"), 10, 64)
	// Only the position is taken from the link, so the token never follows it elsewhere.
	if link := nextLink.FindStringSubmatch(header.Get("Link")); link != nil {
		next, err := url.ParseQuery(link[1])
		if err != nil {
			return page, err
		}
		q.Page, _ = strconv.Atoi(next.Get("page"))
		q.Cursor, page.Next = next.Get("cursor"), &q
	}
	return page, nil
}

func walk[T any](ctx context.Context, c *Client, path string, q Query, more ...url.Values) iter.Seq2[T, error] {
	q.PageSize, q.Count = cmp.Or(q.PageSize, walkPageSize), false
	return func(yield func(T, error) bool) {
		for next := &q; next != nil; {
			page, err := list[T](ctx, c, path, *next, more...)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			next = page.Next
		}
	}
}
