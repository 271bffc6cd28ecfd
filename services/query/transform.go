package query

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/app"
)

func (s *Service) transformRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Transform", access: managers, handler: takes(s.previewTransform),
		maxBody: s.cfg.Publisher.MaxPayload + envelopeBytes,
		id:      "previewTransform", summary: "See the body that a transformation makes of an event",
		description: "Nothing is stored. One that is not valid, or that fails on this event, is a 400. Without type and data, the event is hookline.test.",
		example:     `{"transform": "{'kind': type, 'order': data}", "type": "order.created", "data": {"id": "o-17"}}`,
	}}
}

type transformInput struct {
	Transform field[string]         `json:"transform" doc:"CEL over type, data, eventId and eventTime."`
	Type      field[label]          `json:"type,omitzero"`
	Data      field[jsontext.Value] `json:"data,omitzero" doc:"Any JSON value. If it is left out, the type's first example in the catalogue."`
}

type transformResult struct {
	Body string `json:"body" doc:"Exactly the bytes that would be sent, as a log's data has them."`
}

func (s *Service) previewTransform(c *call, in transformInput) (transformResult, error) {
	body, err := s.app.PreviewTransform(c.ctx, c.caller, c.scheme, in.Transform.value, app.TestEvent{Type: string(in.Type.value), Payload: in.Data.value})
	return transformResult{string(body)}, err
}
