package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/services/projector/ledger"
)

// usageInterval keeps each save small. It is below the default interval of runs, so that none of those is passed over.
const usageInterval = 50 * time.Minute

// saveUsage must precede a purge of the record through a position. The views must have reached it.
func (j *Job) saveUsage(ctx context.Context, through uint64) error {
	head, err := j.ledger.Head(ctx)
	if err != nil || head.Through >= through {
		return err
	}
	saved, err := j.ledger.Save(ctx, j.cfg.Views)
	if errors.Is(err, ledger.ErrDiverged) {
		return fmt.Errorf("%w: %w", errHeldBack, err)
	}
	if err != nil {
		return err
	}
	// Past the views' position there may only be gaps, which they never reach.
	if unsaved, found, err := next(ctx, j.cfg.Broker.Log, ">", saved); err != nil {
		return err
	} else if found && unsaved.Sequence <= through {
		return fmt.Errorf("%w: usage is counted through position %d, not %d", errHeldBack, saved, through)
	}
	// A rebuild that began before this save would miss what is now purged.
	return j.yieldToRebuild(ctx)
}

func (j *Job) saveUsageIfDue(ctx context.Context) error {
	head, err := j.ledger.Head(ctx)
	if err != nil || time.Since(head.Saved) < usageInterval {
		return err
	}
	if _, err := j.ledger.Save(ctx, j.cfg.Views); !errors.Is(err, ledger.ErrDiverged) {
		return err
	}
	return nil
}

// erasable saves the usage, if it can through the deletion of a scheme, and returns
// how far that scheme's facts may be purged. Views that are down only hold that back.
func (j *Job) erasable(ctx context.Context, deletion uint64) (uint64, error) {
	held := j.awaitViews(ctx)
	if held == nil || errors.Is(held, errHeldBack) {
		held = errors.Join(held, j.saveUsage(ctx, deletion))
	}
	head, err := j.ledger.Head(ctx)
	if err != nil {
		return 0, err
	}
	// Only now, since a rebuild that begins later takes its counts from this head.
	if rebuilding := j.yieldToRebuild(ctx); rebuilding != nil {
		head.Through, held = 0, rebuilding
	}
	if head.Through < deletion && !j.erasing {
		j.cfg.Log.Warn().Err(held).Msg("a deleted scheme's facts stay in the record until its usage is saved")
	}
	return head.Through, nil
}
