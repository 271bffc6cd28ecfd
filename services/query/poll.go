package query

import (
	"net/http"
	"strconv"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/policy"
)

func (s *Service) pollRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/api/Webhook/{id}/Poll", access: pollers, handler: gives(s.poll), patient: true,
		query: []parameter{
			{name: "cursor", description: "From an earlier answer. It acknowledges that answer's messages, and all before them."},
			{name: "pageSize", kind: "integer", description: "50 by default, and 1,000 at most. A page of large messages ends early."},
			{name: "wait", description: "How long to wait if there is no message, up to 5m. A number alone is seconds. By default it does not wait.", example: "30s"},
		},
		id: "pollWebhook", summary: "Fetch the messages of a webhook whose url is poll:",
		also: map[int]string{
			http.StatusConflict:        "The webhook's url is not poll:, or it is disabled.",
			http.StatusTooManyRequests: "The scheme has its share of polls waiting.",
		},
	}}
}

func (s *Service) poll(c *call) (page app.PollPage, err error) {
	q := app.PollQuery{Cursor: c.query["cursor"], Stop: c.http.Context().Done()}
	if q.PageSize, err = c.number("pageSize", defaultPageSize, maxPageSize); err != nil {
		return page, err
	}
	if wait, given := c.query["wait"]; given {
		if _, err := strconv.ParseUint(wait, 10, 64); err == nil {
			wait += "s"
		}
		if q.Wait, err = policy.ParseDuration(wait); err != nil {
			return page, badRequest("wait: %v", err)
		}
	}
	id, err := s.pathWebhook(c)
	if err != nil {
		return page, err
	}
	if !c.takeTurn(c.server.room.polls, 1) {
		return page, errNoPollRoom
	}
	return s.app.Poll(c.ctx, c.caller, c.scheme, id, q)
}
