package app

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

// Usage lists what schemes have used, step by step. Across all schemes it includes those that were deleted.
func (a *App) Usage(ctx context.Context, who Caller, q views.UsageQuery) (list views.List[views.Usage], err error) {
	if err := a.Check(who, q.Scheme, ReadAcross); err != nil {
		return list, err
	}
	switch {
	case q.Step != views.Hourly && q.Step != views.Daily:
		return list, invalid("step: %s is not 1h or 1d", policy.Duration(q.Step))
	case q.Until.Before(q.Since):
		return list, invalid("until: %s is before since", q.Until.Format(time.RFC3339))
	case q.Cursor != "" && (q.Sorts != "" || q.Page > 1):
		return list, invalid("cursor: goes with neither sorts nor page")
	}
	// Of what an earlier scheme of its id used, a tenant reads only the step that both share.
	if scheme, _ := a.cfg.Registry.Scheme(q.Scheme); who.SchemeID != events.AllSchemes && scheme.CreatedDate.After(q.Since) {
		q.Since = scheme.CreatedDate
	}
	list, err = a.cfg.Views.Usage(ctx, q)
	return list, viewsError(err)
}

// Backlogs lists the webhooks for which deliveries wait.
func (a *App) Backlogs(ctx context.Context, who Caller, q views.ListQuery) (list views.List[views.Backlog], err error) {
	if err := a.Check(who, q.Scheme, ReadAcross); err != nil {
		return list, err
	}
	list, err = a.cfg.Views.Backlogs(ctx, q)
	return list, viewsError(err)
}

// SchemeBacklogs lists the schemes in which deliveries wait.
func (a *App) SchemeBacklogs(ctx context.Context, who Caller, q views.ListQuery) (list views.List[views.SchemeBacklog], err error) {
	if err := a.Check(who, q.Scheme, ReadAcross); err != nil {
		return list, err
	}
	list, err = a.cfg.Views.SchemeBacklogs(ctx, q)
	return list, viewsError(err)
}

// EventBacklog counts the events of one scheme that wait for fan-out.
type EventBacklog = broker.EventBacklog

// EventBacklogs lists the schemes whose events wait for fan-out, in no order.
func (a *App) EventBacklogs(ctx context.Context, who Caller, scheme string) ([]EventBacklog, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	all, err := a.cfg.Broker.EventBacklogs(ctx)
	return slices.DeleteFunc(all, func(b EventBacklog) bool {
		_, exists := a.cfg.Registry.Scheme(b.SchemeID)
		return !exists || b.Waiting == 0 || (scheme != events.AllSchemes && scheme != b.SchemeID)
	}), err
}
