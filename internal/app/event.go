package app

import (
	"cmp"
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

// PublishAcross publishes each entry in the scheme that it names, by id or by uid, and notes its result in it.
func (a *App) PublishAcross(ctx context.Context, who Caller, batch []publish.Entry) error {
	if err := a.Check(who, events.AllSchemes, PublishAcross); err != nil {
		return err
	}
	// Each name is looked up once, so that a scheme which is created meanwhile cannot get only its later events.
	type lookup struct {
		id  string
		err error
	}
	schemes := map[string]lookup{}
	for i := range batch {
		e := &batch[i]
		found, known := schemes[e.Scheme]
		if !known {
			found.id, found.err = a.SchemeOfEvent(who, e.Scheme)
			schemes[e.Scheme] = found
		}
		e.Scheme, e.Refusal = found.id, cmp.Or(e.Refusal, found.err)
	}
	return a.cfg.Publisher.PublishEach(ctx, a.gate, batch)
}

// SchemeOfEvent returns the id of the scheme that an event's schemeId names, to a caller who may publish there.
func (a *App) SchemeOfEvent(who Caller, text string) (string, error) {
	name, err := events.ParseSchemeName(text)
	if text == "" {
		return "", invalid("schemeId: is required with X-Scheme: *")
	} else if err != nil {
		return "", invalid("schemeId: %v", err)
	}
	return a.SchemeID(who, name, Publish)
}

// Events returns a page of the events of q.Scheme. One that is too large is [views.ErrPageTooLarge].
func (a *App) Events(ctx context.Context, who Caller, q views.EventQuery) (views.EventPage, error) {
	if err := a.Check(who, q.Scheme, ReadAcross); err != nil {
		return views.EventPage{}, err
	}
	page, err := a.cfg.Views.Events(ctx, q)
	return page, viewsError(err)
}

// Event says what became of an event, from the moment in which it was accepted.
func (a *App) Event(ctx context.Context, who Caller, scheme, id string) (views.Event, error) {
	if err := a.Check(who, scheme, Read); err != nil {
		return views.Event{}, err
	}
	// An id that could not have been published must not reach PostgreSQL, which fails on NUL.
	if events.CheckEventID(id) == nil {
		if event, found, err := a.findEvent(ctx, scheme, id); found || err != nil {
			return event, err
		}
	}
	return views.Event{}, refuse(NotFound, "event %.300q is not known in the scheme %q; an event that was refused over REST is not kept, "+
		"retention and deleting a scheme remove events, and the admin finds one that named no scheme at /api/UndeliveredEvent with X-Scheme: *", id, scheme)
}

func (a *App) findEvent(ctx context.Context, scheme, id string) (event views.Event, found bool, err error) {
	// The position comes first, so the answer that follows covers at least that much.
	projected, err := a.cfg.Views.Position(ctx)
	if err == nil {
		event, err = a.cfg.Views.Event(ctx, scheme, id)
	}
	if !errors.Is(err, views.ErrNotFound) {
		return event, err == nil, viewsError(err)
	}
	owner, exists := a.cfg.Registry.Scheme(scheme)
	if !exists {
		return event, false, nil
	}
	queued, found, err := a.queued.Find(ctx, owner, id, projected)
	if err != nil && ctx.Err() != nil {
		err = refuse(Unavailable, "the event is not in the views, and those that are queued could not all be read in time; ask again, and the search goes on from there")
	}
	return views.Event{
		ID: id, SchemeID: scheme, Type: queued.Type, Status: views.EventQueued, Channels: queued.Channels, Data: queued.Payload, CreatedDate: queued.Accepted,
		ErasedDate: queued.ErasedDate,
	}, found, err
}

// UndeliveredEvents returns those that were rejected or matched no webhook, newest first. A zero before means now.
func (a *App) UndeliveredEvents(ctx context.Context, who Caller, scheme, search string, before time.Time, limit int) ([]views.Event, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	found, err := a.cfg.Views.UndeliveredEvents(ctx, scheme, search, before, limit)
	return found, viewsError(err)
}
