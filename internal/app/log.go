package app

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
)

// Logs returns a page of the logs of q.Scheme. One that is too large is [views.ErrPageTooLarge].
func (a *App) Logs(ctx context.Context, who Caller, q views.LogQuery) (views.LogPage, error) {
	if err := a.Check(who, q.Scheme, ReadAcross); err != nil {
		return views.LogPage{}, err
	}
	page, err := a.cfg.Views.Logs(ctx, q)
	return page, viewsError(err)
}

// Log returns one, with its attempts.
func (a *App) Log(ctx context.Context, who Caller, scheme string, id uuid.UUID) (events.Log, error) {
	if err := a.Check(who, scheme, ReadWebhook); err != nil {
		return events.Log{}, err
	}
	logs, err := a.cfg.Views.LogsByID(ctx, scheme, []uuid.UUID{id})
	if err != nil {
		return events.Log{}, viewsError(err)
	}
	if len(logs) == 0 {
		return events.Log{}, refuse(NotFound, "log %s does not exist in the scheme %q", id, scheme)
	}
	return logs[0], nil
}

// LogAsOf returns a log as it stood at a time, from the record.
func (a *App) LogAsOf(ctx context.Context, who Caller, scheme string, id uuid.UUID, at time.Time) (events.Log, error) {
	if err := a.Check(who, scheme, ReadWebhook); err != nil {
		return events.Log{}, err
	}
	log, found, err := a.record().LogAsOf(ctx, scheme, id, at)
	if err == nil && !found {
		err = refuse(NotFound, "log %s had not begun by %s, or does not exist in the scheme %q", id, at.Format(time.RFC3339Nano), scheme)
	}
	return log, err
}
