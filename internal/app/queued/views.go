package queued

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// viewsPatience is how long the views may stand still behind the record.
const viewsPatience = 10 * time.Second

// ErrViewsBehind means that the views did not catch up.
var ErrViewsBehind = errors.New("the views are behind the record and make no progress; check that a projector runs")

// AwaitViews returns once the views have applied all that the record holds now. viewsError words an error that comes from the database.
func AwaitViews(ctx context.Context, b *broker.Broker, v *views.Store, viewsError func(error) error) error {
	record, err := b.Log.State(ctx)
	if err != nil {
		return err
	}
	var reached uint64
	for moved := time.Now(); time.Since(moved) < viewsPatience; {
		position, err := v.Position(ctx)
		if err != nil || position >= record.LastSeq {
			return viewsError(err)
		}
		// The record's last facts may have been purged, and so never be applied.
		if next, err := b.Log.First(ctx, broker.Range{After: position, Through: record.LastSeq}); next == nil {
			return err
		}
		if position != reached {
			reached, moved = position, time.Now()
		}
		if err := broker.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return ErrViewsBehind
}
