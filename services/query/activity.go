package query

import (
	"cmp"
	"net/http"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

func (s *Service) activityRoutes() []route {
	since := parameter{name: "since", description: "24 hours ago, if left out.", example: "2026-03-01T00:00:00Z"}
	return []route{{
		method: http.MethodGet, path: "/api/Activity", access: readersAcross, handler: gives(s.getActivity),
		query: []parameter{since, {name: "step", description: "Whole minutes; 1h by default.", example: "5m"}},
		id:    "getActivity", summary: "Count and time the attempts, step by step",
	}, {
		method: http.MethodGet, path: "/api/Activity/Webhook", access: readersAcross, handler: gives(s.getWebhookActivity),
		query: []parameter{since},
		id:    "getWebhookActivity", summary: "Count and time the attempts of each webhook that had any",
		description: "Counting starts with the hour that holds since. Those with the most failures come first.",
	}, {
		method: http.MethodGet, path: "/api/UndeliveredEvent", access: readersAcross, handler: gives(s.listUndelivered),
		query: []parameter{
			{name: "search", description: "Text in the id, type, reason or data, as the filter operator ~= finds it."},
			{name: "before", description: "Only events older than this.", example: "2026-03-01T00:00:00Z"},
			{name: "pageSize", kind: "integer", description: "50 by default, and 1,000 at most."},
		},
		id: "listUndeliveredEvents", summary: "List the events that were rejected or matched no webhook, newest first",
	}}
}

func (c *call) timeOr(key string, fallback time.Time) (time.Time, error) {
	text, given := c.query[key]
	if !given {
		return fallback, nil
	}
	at, err := sieve.ParseTime(text)
	if err != nil {
		return at, badRequest("%s: %v", key, err)
	}
	return at, nil
}

func (s *Service) getActivity(c *call) ([]views.Bucket, error) {
	since, err := c.timeOr("since", events.Now().Add(-24*time.Hour))
	if err != nil {
		return nil, err
	}
	step, err := policy.ParseDuration(cmp.Or(c.query["step"], "1h"))
	if err != nil {
		return nil, badRequest("step: %v", err)
	}
	return s.app.Activity(c.ctx, c.caller, c.scheme, since, step)
}

func (s *Service) getWebhookActivity(c *call) ([]app.WebhookActivity, error) {
	since, err := c.timeOr("since", events.Now().Add(-24*time.Hour))
	if err != nil {
		return nil, err
	}
	return s.app.ActivityByWebhook(c.ctx, c.caller, c.scheme, since)
}

func (s *Service) listUndelivered(c *call) ([]views.Event, error) {
	before, beforeErr := c.timeOr("before", time.Time{})
	size, sizeErr := c.number("pageSize", defaultPageSize, maxPageSize)
	if err := cmp.Or(beforeErr, sizeErr); err != nil {
		return nil, err
	}
	return s.app.UndeliveredEvents(c.ctx, c.caller, c.scheme, c.query["search"], before, size)
}
