package query

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/app"
)

func (s *Service) testRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook/{id}/Test", access: managers, handler: takes(s.testWebhook),
		status: http.StatusAccepted, maxBody: s.cfg.Publisher.MaxPayload + envelopeBytes,
		id: "testWebhook", summary: "Send a test event to this webhook alone", description: "Without a body, its type is hookline.test.",
		example: `{"type": "order.created", "data": {"total": 120}}`, optionalBody: true,
	}}
}

// testInput's members are of type field, as eventInput's are.
type testInput struct {
	Type field[label]          `json:"type" doc:"The webhook need not ask for it."`
	Data field[jsontext.Value] `json:"data,omitzero" doc:"Any JSON value. If it is left out, the type's first example in the catalogue."`
}

func (s *Service) testWebhook(c *call, in testInput) (app.TestReceipt, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return app.TestReceipt{}, err
	}
	return s.app.TestWebhook(c.ctx, c.caller, c.scheme, id, app.TestEvent{Type: string(in.Type.value), Payload: in.Data.value})
}
