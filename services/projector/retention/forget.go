package retention

import (
	"context"
	"errors"
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
)

// forget deletes from the views the logs whose facts were just purged. One that
// a manual retry has changed since it was judged gets its facts back instead.
func (r *run) forget(ctx context.Context, purged facts) error {
	if len(purged) == 0 {
		return nil
	}
	// Even views that lag may show a retry, and this is the last chance to act on it.
	waited := r.awaitViews(ctx)
	if waited != nil && !errors.Is(waited, errHeldBack) {
		return waited
	}
	removed, revived, err := r.cfg.Views.ExpireLogs(ctx, purged.logs(), r.cutoff)
	r.report.Logs += removed
	if err == nil {
		err = r.carry(ctx, purged, revived)
	}
	if err != nil {
		return err
	}
	return waited
}

// tidyLogs deletes the expired logs and stubs that the record no longer holds,
// which a crash or a rebuild can leave in the views.
func (r *run) tidyLogs(ctx context.Context) error {
	return r.cfg.Views.EachOld(ctx, r.has, r.swept, r.cutoff, func(standings map[views.LogKey]views.Standing) error {
		var gone []views.LogKey
		for log, standing := range standings {
			if standing.Expired && !r.carried[log] && slices.Max(standing.Sequences) <= r.swept {
				gone = append(gone, log)
			}
		}
		removed, _, err := r.cfg.Views.ExpireLogs(ctx, gone, r.cutoff)
		r.report.Logs, r.report.owed = r.report.Logs+removed, r.report.owed || removed > 0
		return err
	})
}

// tidyEvents deletes the rejected and unmatched events that are expired, and older than
// the first which the sweep has not reached. One of a scheme that was behind may so go from the views before it goes from the record.
func (r *run) tidyEvents(ctx context.Context) error {
	before := r.cutoff
	m, found, err := next(ctx, r.cfg.Broker.Log, events.LogPrefix+"*.event.>", r.swept)
	if err != nil {
		return err
	}
	if fact, err := events.Decode(m.Data); found && err == nil && fact.Time.Before(before) {
		before = fact.Time
	}
	return r.cfg.Views.ExpireEvents(ctx, r.has, before)
}
