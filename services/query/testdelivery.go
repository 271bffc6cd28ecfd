package query

import (
	"net/http"

	"github.com/hookline/hookline/internal/app"
)

func (s *Service) testRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Webhook/{id}/Test", access: managers, handler: gives(s.testWebhook), status: http.StatusAccepted,
		id: "testWebhook", summary: "Send a hookline.test event to this webhook alone",
	}}
}

func (s *Service) testWebhook(c *call) (app.TestReceipt, error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return app.TestReceipt{}, err
	}
	return s.app.TestWebhook(c.ctx, c.caller, c.scheme, id)
}
