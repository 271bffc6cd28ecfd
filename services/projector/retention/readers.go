package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

// viewsPatience is how long the views may stand still behind the record before a run gives up.
const viewsPatience = 3 * time.Second

var errHeldBack = errors.New("the purge is held back")

// limit returns the last position that was stored before the cutoff and that
// the notifier and the dispatcher are done with.
func (r *run) limit(ctx context.Context) (uint64, error) {
	b := r.cfg.Broker
	limit, err := lastBefore(ctx, b.Log, r.cutoff)
	if err != nil {
		return 0, err
	}
	mailed, mailing, err := b.Position(ctx, broker.NotifierPosition)
	if err != nil {
		return 0, err
	}
	if mailing {
		limit = min(limit, mailed)
	}
	dispatched, err := workqueue.Floor(ctx, b)
	return min(limit, dispatched), err
}

// awaitViews returns once the views have applied all that the record holds
// now. Any fact that they have not seen could be a manual retry of an old log.
func (j *Job) awaitViews(ctx context.Context) error {
	state, err := j.cfg.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	var reached uint64
	for moved := time.Now(); time.Since(moved) < viewsPatience; {
		position, err := j.cfg.Views.Position(ctx)
		if err != nil || position >= state.LastSeq {
			return err
		}
		// The record's last facts may have been purged, and so never be applied.
		if _, found, err := next(ctx, j.cfg.Broker.Log, ">", position); err != nil || !found {
			return err
		}
		if position != reached {
			reached, moved = position, time.Now()
		}
		if err := broker.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: the views stand at position %d of %d", errHeldBack, reached, state.LastSeq)
}

// yieldToRebuild guards the purge of facts that end logs. A rebuild that had
// read a log's request, and then missed its end, would show it in progress for ever.
func (j *Job) yieldToRebuild(ctx context.Context) error {
	rebuilding, err := j.cfg.Views.Rebuilding(ctx)
	if rebuilding {
		return fmt.Errorf("%w: the views are being rebuilt", errHeldBack)
	}
	return err
}
