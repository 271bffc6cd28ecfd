package app

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/views"
)

// Publish returns once all the events are durable. A [*publish.InvalidError] says which one refused them all.
func (a *App) Publish(ctx context.Context, who Caller, scheme string, batch []publish.Event) ([]publish.Receipt, error) {
	if err := a.Check(who, scheme, Publish); err != nil {
		return nil, err
	}
	if err := a.gate.Admit(ctx, scheme, len(batch)); err != nil {
		return nil, err
	}
	receipts, err := a.cfg.Publisher.Publish(ctx, scheme, batch)
	unused := len(batch)
	for _, receipt := range receipts {
		if !receipt.Duplicate {
			unused--
		}
	}
	a.gate.Refund(scheme, unused)
	return receipts, err
}

// Event says what became of an event.
func (a *App) Event(ctx context.Context, who Caller, scheme, id string) (views.Event, error) {
	if err := a.Check(who, scheme, Read); err != nil {
		return views.Event{}, err
	}
	// An id that could not have been published must not reach PostgreSQL, which fails on NUL.
	if events.CheckEventID(id) == nil {
		if event, err := a.cfg.Views.Event(ctx, scheme, id); !errors.Is(err, views.ErrNotFound) {
			return event, viewsError(err)
		}
	}
	return views.Event{}, refuse(NotFound, "event %.300q is not known in the scheme %q; a new one shows within moments, retention removes old ones, and the admin finds one that named no scheme at /api/UndeliveredEvent with X-Scheme: *", id, scheme)
}

// UndeliveredEvents returns those that were rejected or matched no webhook, newest first. A zero before means now.
func (a *App) UndeliveredEvents(ctx context.Context, who Caller, scheme, search string, before time.Time, limit int) ([]views.Event, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	found, err := a.cfg.Views.UndeliveredEvents(ctx, scheme, search, before, limit)
	return found, viewsError(err)
}
