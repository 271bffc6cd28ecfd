package query

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
)

// batchEventInput is an [eventInput] with its scheme.
type batchEventInput struct {
	Type      field[label]          `json:"type"`
	Data      field[jsontext.Value] `json:"data" doc:"Any JSON value. Receivers get it byte for byte."`
	ID        field[label]          `json:"id,omitzero"`
	Channels  field[channelList]    `json:"channels,omitzero"`
	SubjectID field[label]          `json:"subjectId,omitzero"`
	SchemeID  field[label]          `json:"schemeId,omitzero" doc:"A scheme's id, or uid: and its uid. Required with X-Scheme: *."`
}

// batchReceipt has only id and duplicate in a batch for one scheme.
type batchReceipt struct {
	ID         string `json:"id" doc:"Empty for a refused event that came without one."`
	Duplicate  bool   `json:"duplicate"`
	SchemeID   string `json:"schemeId,omitzero" doc:"With X-Scheme: *, the event's."`
	Status     int    `json:"status,omitzero" doc:"With X-Scheme: *, what this event alone would have been answered: 202 if it is durable."`
	Error      string `json:"error,omitzero" doc:"Why it was refused."`
	RetryAfter int    `json:"retryAfter,omitzero" doc:"With 429, the seconds to wait before sending it again."`
}

func (s *Service) publishBatch(c *call, in batch[batchEventInput]) ([]batchReceipt, error) {
	if len(in) == 0 {
		return nil, badRequest("the body: must be an array of 1 to %d events", maxBatch)
	}
	key, trace := c.header(headerIdempotencyKey), c.trace()
	entries := make([]publish.Entry, len(in))
	for i := range in {
		e := &entries[i]
		e.Scheme = strings.TrimSpace(string(in[i].SchemeID.value))
		plain := eventInput{in[i].Type, in[i].Data, in[i].ID, in[i].Channels, in[i].SubjectID}
		if e.Event, e.Refusal = plain.event(trace); e.Refusal != nil {
			e.Event.ID, e.Refusal = string(in[i].ID.value), badRequest("%v", e.Refusal)
		}
		switch {
		case e.Event.ID != "" || key == "":
		case c.scheme != events.AllSchemes:
			e.Event.ID = key + "-" + strconv.Itoa(i)
		case e.Refusal == nil: // The refused events of such a batch are sent again, at other indexes.
			e.Refusal = badRequest("id: is required, since an Idempotency-Key gives no ids in a batch across schemes")
		}
	}
	if c.scheme == events.AllSchemes {
		return s.publishAcross(c, entries)
	}
	return s.publishAll(c, entries)
}

// publishAll takes all the events or none.
func (s *Service) publishAll(c *call, entries []publish.Entry) ([]batchReceipt, error) {
	all := make([]publish.Event, len(entries))
	for i, e := range entries {
		if all[i] = e.Event; e.Refusal != nil {
			return nil, badRequest("[%d].%v", i, e.Refusal)
		}
		if e.Scheme == "" {
			continue
		}
		if id, err := s.app.SchemeOfEvent(c.caller, e.Scheme); err != nil || id != c.scheme {
			return nil, badRequest("[%d].schemeId: %.80q is not the scheme of the header X-Scheme; send X-Scheme: * for a batch across schemes", i, e.Scheme)
		}
	}
	published, err := s.app.Publish(c.ctx, c.caller, c.scheme, all)
	if invalid, ok := errors.AsType[*publish.InvalidError](err); ok {
		return nil, refuse(explain(err).Status, "[%d].%v", invalid.Index, invalid)
	}
	receipts := make([]batchReceipt, len(published))
	for i, receipt := range published {
		receipts[i] = batchReceipt{ID: receipt.ID, Duplicate: receipt.Duplicate}
	}
	return receipts, err
}

func (s *Service) publishAcross(c *call, entries []publish.Entry) ([]batchReceipt, error) {
	if err := s.app.PublishAcross(c.ctx, c.caller, entries); err != nil {
		return nil, err
	}
	receipts := make([]batchReceipt, len(entries))
	for i, e := range entries {
		r := &receipts[i]
		*r = batchReceipt{ID: cmp.Or(e.Receipt.ID, e.Event.ID), Duplicate: e.Receipt.Duplicate, SchemeID: e.Scheme, Status: http.StatusAccepted}
		if e.Refusal != nil {
			p := explain(e.Refusal)
			if r.Status, r.Error = p.Status, p.Detail; asksToRetry(p.Status) {
				r.RetryAfter = p.retrySeconds()
			}
		}
	}
	return receipts, nil
}
