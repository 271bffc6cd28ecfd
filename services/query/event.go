package query

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/internal/views"
)

const (
	headerIdempotencyKey = "Idempotency-Key"

	maxBatchBytes = 16 << 20
	// envelopeBytes is room for an event's type, id and channels beside the largest payload.
	envelopeBytes = 64 << 10
)

func (s *Service) eventRoutes() []route {
	busy := map[int]string{
		http.StatusForbidden:       "The scheme is suspended; or the token belongs to another, or lacks the right.",
		http.StatusTooManyRequests: "The scheme is at a limit, or events arrive faster than they can be stored. None of these was.",
	}
	trace := parameter{name: events.HeaderTraceParent, description: "A W3C trace context, which receivers get too."}
	state := parameter{name: events.HeaderTraceState, description: "Goes with a valid traceparent, cut to 512 characters."}
	return []route{{
		method: http.MethodPost, path: "/api/Event", access: publishers, handler: takes(s.publishEvent),
		status: http.StatusAccepted, maxBody: s.cfg.Publisher.MaxPayload + envelopeBytes,
		id: "publishEvent", summary: "Publish an event", description: "The answer comes once the event is durable.",
		example: `{"type": "order.created", "data": {"total": 120}, "id": "order-1042"}`, also: busy,
		headers: []parameter{{name: headerIdempotencyKey, description: "Stands for id."}, trace, state},
	}, {
		method: http.MethodPost, path: "/api/Event/Batch", access: publishersAcross, handler: takes(s.publishBatch),
		status: http.StatusAccepted, maxBody: maxBatchBytes,
		id: "publishBatch", summary: "Publish up to 1,000 events",
		description: "In one scheme, one invalid event refuses them all. With X-Scheme: *, each event names its schemeId and gets its own status. " +
			"The body may have 16 MiB.",
		example: `[{"type": "order.created", "data": {"total": 120}}, {"type": "order.paid", "data": {"total": 120}}]`, also: busy,
		headers: []parameter{{name: headerIdempotencyKey, description: "An event without an id gets this, a hyphen and its index."}, trace, state},
	}, {
		method: http.MethodGet, path: "/api/Event", access: readersAcross, handler: gives(s.listEvents), query: cursorParameters,
		id: "listEvents", summary: "List the events, with their payloads, newest first", answerHeaders: listHeaders,
		description: "Rejected events and those that are still queued are left out. The only field to sort by is createdDate.",
	}, {
		method: http.MethodGet, path: "/api/Event/{id}", access: readers, handler: gives(s.getEvent),
		id: "getEvent", summary: "Read what became of an event",
		description: "Its status is queued from the moment of its 202, and then matched, unmatched or rejected.",
	}}
}

// eventInput's members are all of type field, which alone refuses a repeated name under payloadOptions.
type eventInput struct {
	Type      field[label]          `json:"type" doc:"Dot-separated parts of letters, digits, _, -, / and :."`
	Data      field[jsontext.Value] `json:"data" doc:"Any JSON value. Receivers get it byte for byte."`
	ID        field[label]          `json:"id,omitzero" doc:"Unique in the scheme: a repeat within the dedupe window is dropped. Generated if left out."`
	Channels  field[channelList]    `json:"channels,omitzero" doc:"A webhook that has channels gets the event only if they share one."`
	SubjectID field[label]          `json:"subjectId,omitzero" doc:"Whom it is about, for erasure: up to 256 bytes, case-sensitive. Only a keyed hash of it is stored."`
}

func (in *eventInput) event(trace tracing.Context) (publish.Event, error) {
	switch {
	case in.Type.value == "":
		return publish.Event{}, errors.New("type: is required")
	case !in.Data.given:
		return publish.Event{}, errors.New("data: is required; send {} for an event that has no content")
	}
	return publish.Event{
		ID: strings.TrimSpace(string(in.ID.value)), Type: string(in.Type.value), Payload: in.Data.value, Channels: in.Channels.value,
		SubjectID: string(in.SubjectID.value), TraceParent: trace.Parent, TraceState: trace.State,
	}, nil
}

// trace joins the lines of each header, since a tracestate may come in several.
func (c *call) trace() tracing.Context {
	list := func(name string) string {
		return string(bytes.Join(c.http.Request().Header.PeekAll(name), []byte(",")))
	}
	return tracing.Clean(list(events.HeaderTraceParent), list(events.HeaderTraceState))
}

func (s *Service) publishEvent(c *call, in eventInput) (publish.Receipt, error) {
	event, err := in.event(c.trace())
	if err != nil {
		return publish.Receipt{}, badRequest("%v", err)
	}
	if key := c.header(headerIdempotencyKey); event.ID == "" {
		event.ID = key
	} else if key != "" && key != event.ID {
		return publish.Receipt{}, badRequest("id: %.80q differs from the header Idempotency-Key, which stands for it; send one of them", event.ID)
	}
	receipts, err := s.app.Publish(c.ctx, c.caller, c.scheme, []publish.Event{event})
	if err != nil {
		return publish.Receipt{}, err
	}
	return receipts[0], nil
}

func (s *Service) listEvents(c *call) ([]views.Event, error) {
	page, err := readPage(c, func(q views.LogQuery) (views.EventPage, error) {
		return s.app.Events(c.ctx, c.caller, views.EventQuery(q))
	})
	if err == nil {
		c.describePage(views.EventFields(), views.EventChoices(), page.Total, page.Next)
	}
	return page.Events, err
}

func (s *Service) getEvent(c *call) (views.Event, error) {
	id, err := c.id()
	if err != nil {
		return views.Event{}, err
	}
	return s.app.Event(c.ctx, c.caller, c.scheme, id)
}
