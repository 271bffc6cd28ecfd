package query

import (
	"errors"
	"slices"
	"strconv"

	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
)

// cursorParameters are those of the lists that hold payloads: logs and events.
var cursorParameters = append(slices.Clone(listParameters), parameter{name: "cursor", description: "From the Link header of the page before, in place of page."})

// readPage reads a page of such a list. A large one waits for its turn.
func readPage[Page any](c *call, read func(views.LogQuery) (Page, error)) (page Page, err error) {
	p, err := c.paging()
	if err != nil {
		return page, err
	}
	q := views.LogQuery{
		Scheme: c.scheme, Filters: c.query["filters"], Sorts: c.query["sorts"], Cursor: c.query["cursor"], PageSize: p.size, Count: p.count,
		FailPast: smallPage,
	}
	if _, numbered := c.query["page"]; numbered {
		q.Page = p.page
	}
	if page, err = read(q); !errors.Is(err, views.ErrPageTooLarge) {
		return page, err
	}
	if !c.takeTurn(c.server.room.pages, 1) {
		return page, errNoPageRoom
	}
	q.FailPast = 0
	return read(q)
}

// describePage sets the headers of a page that [readPage] has read, and whose query is therefore valid.
func (c *call) describePage(fields []sieve.Field, choices sieve.Choices, total int64, next string) {
	filter, _ := sieve.ParseFilter(c.query["filters"], fields)
	c.warnOf(filter, choices)
	if count, _ := c.flag("count"); count {
		c.http.Set(headerTotalCount, strconv.FormatInt(total, 10))
	}
	if next != "" {
		c.linkNext("cursor", next)
	}
}
