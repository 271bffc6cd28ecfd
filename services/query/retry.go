package query

import (
	"net/http"

	"github.com/google/uuid"
)

func (s *Service) retryRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/WebhookLog/RetryWebhook", access: managers, handler: takes(s.retryLogs),
		status: http.StatusAccepted, patient: true,
		id: "retryLogs", summary: "Make one more attempt for each of these logs", example: `["019ca8d6-c100-7000-8a3e-51d7c02f94b6"]`,
		description: "All or nothing: an error names every log at fault, and nothing is sent.",
		also:        map[int]string{http.StatusConflict: "A log is discarded, or its webhook is deleted or disabled."},
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/Recover", access: managers, handler: takes(s.recoverLogs),
		status: http.StatusAccepted, patient: true,
		id: "recoverLogs", summary: "Send again a webhook's logs that ended undelivered", example: `{"since": "2026-03-01T00:00:00Z"}`,
		description: "Logs whose manual retry still waits or runs are left out. The answer comes once every retry is durable.",
		also:        map[int]string{http.StatusConflict: "The webhook is disabled."},
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/Replay", access: managers, handler: takes(s.replayEvents),
		status: http.StatusAccepted, patient: true,
		id: "replayEvents", summary: "Send a webhook the events that it matches now, and has no log of", example: `{"since": "2026-03-01T00:00:00Z"}`,
		description: "Each gets a new log, in the order of the events. The answer comes once those are durable. It is safe to repeat.",
		also:        map[int]string{http.StatusConflict: "The webhook is disabled."},
	}}
}

type retryCount struct {
	Count int `json:"count" doc:"How many logs will be sent again."`
}

func (s *Service) retryLogs(c *call, given batch[identifier]) (done retryCount, err error) {
	if len(given) == 0 {
		return done, badRequest("the body: must be an array of 1 to %d log ids", maxBatch)
	}
	ids := make([]uuid.UUID, len(given))
	for i, id := range given {
		ids[i] = uuid.UUID(id)
	}
	done.Count, err = s.app.RetryLogs(c.ctx, c.caller, c.scheme, ids)
	return done, err
}
