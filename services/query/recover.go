package query

import (
	"github.com/hookline/hookline/internal/app"
)

type recoveryInput struct {
	Since           *instant `json:"since" format:"date-time" nullable:"false" doc:"The earliest createdDate."`
	Until           *instant `json:"until,omitzero" format:"date-time" doc:"The latest createdDate; now, if left out. The same date as since means all that day."`
	IncludeRetrying bool     `json:"includeRetrying,omitzero" doc:"Whether to send those that wait for an automatic retry too."`
}

func (s *Service) recoverLogs(c *call, in recoveryInput) (done retryCount, err error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return done, err
	}
	done.Count, err = s.app.RecoverLogs(c.ctx, c.caller, c.scheme, id,
		app.Recovery{Since: in.Since.moment(), Until: in.Until.moment(), IncludeRetrying: in.IncludeRetrying})
	return done, err
}
