package query

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
)

func (s *Service) logRoutes() []route {
	cursor := parameter{name: "cursor", description: "From the Link header of the page before, in place of page."}
	return []route{{
		method: http.MethodGet, path: "/api/WebhookLog", access: readersAcross, handler: gives(s.listLogs),
		query: append(slices.Clone(listParameters), cursor),
		id:    "listLogs", summary: "List the logs, newest first", answerHeaders: listHeaders,
	}, {
		method: http.MethodGet, path: "/api/WebhookLog/{id}", access: webhookReaders, handler: gives(s.getLog),
		query: []parameter{{name: "asOf", description: "Shows the log as it stood at this time.", example: "2026-03-01T14:30:00Z"}},
		id:    "getLog", summary: "Read a log, with its attempts",
	}}
}

func (s *Service) listLogs(c *call) ([]events.Log, error) {
	p, err := c.paging()
	if err != nil {
		return nil, err
	}
	q := views.LogQuery{
		Scheme: c.scheme, Filters: c.query["filters"], Sorts: c.query["sorts"], Cursor: c.query["cursor"], PageSize: p.size, Count: p.count,
	}
	if _, numbered := c.query["page"]; numbered {
		q.Page = p.page
	}
	q.FailPast = smallPage
	page, err := s.app.Logs(c.ctx, c.caller, q)
	if errors.Is(err, views.ErrPageTooLarge) {
		if !c.takeTurn(s.server.room.pages, 1) {
			return nil, errNoPageRoom
		}
		q.FailPast = 0
		page, err = s.app.Logs(c.ctx, c.caller, q)
	}
	if err != nil {
		return nil, err
	}
	filter, _ := sieve.ParseFilter(q.Filters, views.LogFields()) // The views have accepted it.
	c.warnOf(filter, views.LogChoices())
	if p.count {
		c.http.Set(headerTotalCount, strconv.FormatInt(page.Total, 10))
	}
	if page.Next != "" {
		c.linkNext("cursor", page.Next)
	}
	return page.Logs, nil
}

func (s *Service) getLog(c *call) (events.Log, error) {
	id, err := c.uuid("log")
	if err != nil {
		return events.Log{}, err
	}
	if _, past := c.query["asOf"]; !past {
		return s.app.Log(c.ctx, c.caller, c.scheme, id)
	}
	asOf, err := c.instant("asOf")
	if err != nil {
		return events.Log{}, err
	}
	return s.app.LogAsOf(c.ctx, c.caller, c.scheme, id, asOf.At)
}
