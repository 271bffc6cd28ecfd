package query

import (
	"time"

	"github.com/hookline/hookline/internal/app"
)

type replayInput struct {
	Since *instant `json:"since" format:"date-time" nullable:"false" doc:"The earliest createdDate of an event."`
	Until *instant `json:"until,omitzero" format:"date-time" doc:"The latest; now, if left out. The same date as since means all that day."`
}

type replayCount struct {
	Count   int       `json:"count" doc:"How many logs were made."`
	Through time.Time `json:"through,omitzero" doc:"Set if the replay ended at this time, because later events of the range are still queued."`
}

func (s *Service) replayEvents(c *call, in replayInput) (done replayCount, err error) {
	id, err := s.pathWebhook(c)
	if err != nil {
		return done, err
	}
	result, err := s.app.ReplayEvents(c.ctx, c.caller, c.scheme, id, app.Period{Since: in.Since.moment(), Until: in.Until.moment()})
	return replayCount(result), err
}
