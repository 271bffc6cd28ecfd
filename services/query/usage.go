package query

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

func (s *Service) usageRoutes() []route {
	backlogParameters := listParametersWith("waiting>=100", "oldestDate")
	usageParameters := listParametersWith("schemeId==acme", "-deliveries")
	usageParameters[slices.IndexFunc(usageParameters, func(p parameter) bool { return p.name == "pageSize" })].description = "1,000 by default, and at most."
	return []route{{
		method: http.MethodGet, path: "/api/Usage", access: readersAcross, handler: gives(s.listUsage),
		query: slices.Concat([]parameter{
			{name: "since", description: "The step that holds it is the first. By default 24 hours before until, or 30 days with a step of 1d.", example: "2026-03-01"},
			{name: "until", description: "Steps that begin then or later are left out. Now, by default.", example: "2026-04-01"},
			{name: "step", description: "1h, the default, or 1d. Days are those of UTC.", example: "1d"},
			{name: "cursor", description: "From the Link header of the page before, in place of page."},
		}, usageParameters),
		id: "listUsage", summary: "Count each scheme's events, deliveries, attempts and bytes, step by step", answerHeaders: listHeaders[:2],
		description: "Oldest first, and then by scheme. A step in which a scheme used nothing has no entry. With X-Scheme: *, deleted schemes are included.",
	}, {
		method: http.MethodGet, path: "/api/Backlog", access: readersAcross, handler: gives(s.listBacklogs), query: backlogParameters,
		id: "listBacklogs", summary: "List the webhooks for which deliveries wait, the largest backlog first", answerHeaders: listHeaders[:2],
	}, {
		method: http.MethodGet, path: "/api/Backlog/Scheme", access: readersAcross, handler: gives(s.listSchemeBacklogs), query: backlogParameters,
		id: "listSchemeBacklogs", summary: "List the schemes in which deliveries wait, the largest backlog first", answerHeaders: listHeaders[:2],
	}, {
		method: http.MethodGet, path: "/api/Backlog/Event", access: readersAcross, handler: gives(s.listEventBacklogs), query: listParametersWith("waiting>=100", "schemeId"),
		id: "listEventBacklogs", summary: "List the schemes whose events wait for fan-out, the largest backlog first", answerHeaders: listHeaders[:2],
	}}
}

// listParametersWith gives a list that has no createdDate examples of its own.
func listParametersWith(filters, sorts string) []parameter {
	all := slices.Clone(listParameters)
	for i := range all {
		all[i].example = map[string]string{"filters": filters, "sorts": sorts}[all[i].name]
	}
	return all
}

func (c *call) listQuery() (views.ListQuery, error) {
	p, err := c.paging()
	return views.ListQuery{Scheme: c.scheme, Filters: c.query["filters"], Sorts: c.query["sorts"], Page: p.page, PageSize: p.size, Count: p.count}, err
}

// numberedPage sets the headers of a page of the views.
func numberedPage[Row any](c *call, q views.ListQuery, list views.List[Row]) []Row {
	if q.Count {
		c.http.Set(headerTotalCount, strconv.FormatInt(list.Total, 10))
	}
	if list.More {
		c.linkNext("page", strconv.Itoa(q.Page+1))
	}
	return list.Rows
}

func (c *call) usageQuery() (q views.UsageQuery, err error) {
	if q.Step, err = policy.ParseDuration(cmp.Or(c.query["step"], "1h")); err != nil {
		return q, badRequest("step: %.40q is not 1h or 1d", c.query["step"])
	}
	since, sinceErr := c.instant("since")
	until, untilErr := c.instant("until")
	q.ListQuery, err = c.listQuery()
	if _, given := c.query["pageSize"]; !given {
		q.PageSize = maxPageSize // A month of one scheme's hours is then one page.
	}
	if q.Since, q.Until, q.Cursor = since.At, until.EndOfRange(since.At), c.query["cursor"]; until.At.IsZero() {
		if q.Until = events.Now(); q.Until.Before(q.Since) {
			q.Until = q.Since
		}
	}
	if since.At.IsZero() {
		if q.Since = q.Until.Add(-24 * time.Hour); q.Step == views.Daily {
			q.Since = q.Until.AddDate(0, 0, -30)
		}
	}
	return q, cmp.Or(sinceErr, untilErr, err)
}

func (s *Service) listUsage(c *call) ([]views.Usage, error) {
	q, err := c.usageQuery()
	if err != nil {
		return nil, err
	}
	list, err := s.app.Usage(c.ctx, c.caller, q)
	if err != nil {
		return nil, err
	}
	rows := numberedPage(c, q.ListQuery, list)
	if _, numbered := c.query["page"]; list.More && !numbered && q.Sorts == "" {
		c.linkNext("cursor", rows[len(rows)-1].Cursor())
	}
	return rows, nil
}

func (s *Service) listBacklogs(c *call) ([]views.Backlog, error) {
	q, err := c.listQuery()
	if err != nil {
		return nil, err
	}
	list, err := s.app.Backlogs(c.ctx, c.caller, q)
	if err != nil {
		return nil, err
	}
	return numberedPage(c, q, list), nil
}

func (s *Service) listSchemeBacklogs(c *call) ([]views.SchemeBacklog, error) {
	q, err := c.listQuery()
	if err != nil {
		return nil, err
	}
	list, err := s.app.SchemeBacklogs(c.ctx, c.caller, q)
	if err != nil {
		return nil, err
	}
	return numberedPage(c, q, list), nil
}

var eventBacklogColumns = []column[app.EventBacklog]{
	textColumn("schemeId", func(b app.EventBacklog) string { return b.SchemeID }),
	numberColumn("waiting", func(b app.EventBacklog) float64 { return float64(b.Waiting) }),
}

func (s *Service) listEventBacklogs(c *call) ([]app.EventBacklog, error) {
	all, err := s.app.EventBacklogs(c.ctx, c.caller, c.scheme)
	if err != nil {
		return nil, err
	}
	return list(c, all, eventBacklogColumns, "-waiting,schemeId")
}
