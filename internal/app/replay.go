package app

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/replay"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sieve"
)

// Period is a range of time, with both its ends. Since is required. Until is now, if nil.
type Period struct{ Since, Until *sieve.Moment }

func (p Period) resolve() (since, until time.Time, err error) {
	if p.Since == nil {
		return since, until, invalid("since: is required")
	}
	if since, until = p.Since.At, events.Now(); p.Until != nil {
		if until = p.Until.EndOfRange(since); until.Before(since) {
			err = invalid("until: %s is before since, %s", until.Format(time.RFC3339Nano), since.Format(time.RFC3339Nano))
		}
	}
	return since, until, err
}

// ReplayEvents makes a log for each event of a period that a webhook matches now, and has no log of, or only ones whose transformation failed.
func (a *App) ReplayEvents(ctx context.Context, who Caller, scheme string, id uuid.UUID, period Period) (done replay.Result, _ error) {
	if _, err := a.webhookFor(who, scheme, Manage, id); err != nil {
		return done, err
	}
	if scheme == events.ServerScope {
		return done, invalid("an operator's webhook gets only Hookline's own events, which cannot be replayed; Recover sends its undelivered logs again")
	}
	since, until, err := period.resolve()
	if err != nil {
		return done, err
	}
	done, err = a.replayer.Run(ctx, replay.Job{
		Scheme: scheme, Actor: who.actor(), Since: since, Until: until,
		Retention: func() time.Duration { return a.retentionOf(scheme) },
		Webhook: func(ctx context.Context) (*registry.Webhook, error) {
			if err := a.recheck(ctx, who, scheme, Manage); err != nil {
				return nil, err
			}
			hook, err := a.webhookFor(who, scheme, Manage, id)
			if err == nil && hook.Status == events.Disabled {
				err = errDisabled(id)
			}
			return hook, err
		},
		ViewsError: viewsError,
	})
	if err == nil {
		return done, nil
	}
	e := *Explain(err)
	if done.Count > 0 {
		e.Detail += fmt.Sprintf("; %d logs were made before that, and the same request makes the rest", done.Count)
	}
	return done, &e
}

func errDisabled(webhook uuid.UUID) error {
	return refuse(Conflict, `webhook %s is disabled; set its status to "active" first`, webhook)
}
