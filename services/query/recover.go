package query

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
)

type recoveryInput struct {
	Since           *instant `json:"since" format:"date-time" nullable:"false" doc:"The earliest createdDate."`
	Until           *instant `json:"until,omitzero" format:"date-time" doc:"The latest createdDate; now, if left out. The same date as since means all that day."`
	IncludeRetrying bool     `json:"includeRetrying,omitzero" doc:"Whether to send those that wait for an automatic retry too."`
}

func (s *Service) recoverLogs(c *call, in recoveryInput) (done retryCount, err error) {
	hook, err := s.pathWebhook(c)
	if err != nil {
		return done, err
	}
	if in.Since == nil {
		return done, badRequest("since: is required")
	}
	// With an end, the walk cannot chase logs that fail while it runs.
	q := views.RecoverQuery{Scheme: c.scheme, WebhookID: hook.ID, Since: in.Since.At, Until: events.Now(), IncludeRetrying: in.IncludeRetrying}
	if in.Until != nil {
		if q.Until = in.Until.EndOfRange(q.Since); q.Until.Before(q.Since) {
			return done, badRequest("until: %s is before since, %s", q.Until.Format(time.RFC3339Nano), q.Since.Format(time.RFC3339Nano))
		}
	}
	if hook.Status == events.Disabled {
		return done, refuse(http.StatusConflict, `webhook %s is disabled; set its status to "active" first`, hook.ID)
	}
	err = s.cfg.Views.EachRecoverable(c.ctx, q, func(logs []events.Log) error {
		facts := make([]events.Fact, len(logs))
		for i := range logs {
			facts[i] = retryFact(c, &logs[i], hook)
		}
		return s.recordRetries(c, facts, &done)
	})
	if err != nil {
		return done, done.interrupted(viewsError(err))
	}
	return done, nil
}
