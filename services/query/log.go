package query

import (
	"net/http"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
)

func (s *Service) logRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/api/WebhookLog", access: readersAcross, handler: gives(s.listLogs),
		query: cursorParameters,
		id:    "listLogs", summary: "List the logs, newest first", answerHeaders: listHeaders,
	}, {
		method: http.MethodGet, path: "/api/WebhookLog/{id}", access: webhookReaders, handler: gives(s.getLog),
		query: []parameter{{name: "asOf", description: "Shows the log as it stood at this time.", example: "2026-03-01T14:30:00Z"}},
		id:    "getLog", summary: "Read a log, with its attempts",
	}}
}

func (s *Service) listLogs(c *call) ([]events.Log, error) {
	page, err := readPage(c, func(q views.LogQuery) (views.LogPage, error) { return s.app.Logs(c.ctx, c.caller, q) })
	if err == nil {
		c.describePage(views.LogFields(), views.LogChoices(), page.Total, page.Next)
	}
	return page.Logs, err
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
