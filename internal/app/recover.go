package app

import (
	"context"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
)

// Recovery selects a webhook's logs by when they were created.
type Recovery struct {
	// Since is required. Until is now, if nil.
	Since, Until *sieve.Moment
	// IncludeRetrying adds the logs that wait for an automatic retry.
	IncludeRetrying bool
}

// RecoverLogs makes one more attempt for each selected log that ended undelivered, and returns how many those are.
// A log whose manual retry is still open gets no second one.
func (a *App) RecoverLogs(ctx context.Context, who Caller, scheme string, id uuid.UUID, in Recovery) (int, error) {
	hook, err := a.webhookFor(who, scheme, Manage, id)
	if err != nil {
		return 0, err
	}
	// With an end, the walk cannot chase logs that fail while it runs.
	q := views.RecoverQuery{Scheme: scheme, WebhookID: id, IncludeRetrying: in.IncludeRetrying}
	if q.Since, q.Until, err = (Period{in.Since, in.Until}).resolve(); err != nil {
		return 0, err
	}
	if hook.Status == events.Disabled {
		return 0, errDisabled(id)
	}
	r := retries{app: a, scheme: scheme, actor: who.actor()}
	err = a.cfg.Views.EachRecoverable(ctx, q, func(logs []events.Log) error {
		facts := make([]events.Fact, len(logs))
		for i := range logs {
			facts[i] = r.fact(&logs[i], hook)
		}
		return r.record(ctx, facts)
	})
	if err != nil {
		return r.recorded, r.interrupted(viewsError(err))
	}
	return r.recorded, nil
}
