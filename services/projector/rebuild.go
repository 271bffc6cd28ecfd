package projector

import (
	"context"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// ErrRebuilding is returned by [Projector.Rebuild] while another rebuild of the same database runs.
var ErrRebuilding = views.ErrRebuilding

// Rebuild builds fresh views from the record while the old ones go on serving
// and being updated, and then switches at once. With PostgreSQL any process
// may call it. After a failure or a crash the old views stay.
//
// progress, unless nil, is told how many of the record's positions are done,
// and must not block. The total grows with the record.
func (p *Projector) Rebuild(ctx context.Context, progress func(done, total uint64)) error {
	if progress == nil {
		progress = func(uint64, uint64) {}
	}
	state, err := p.cfg.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	purged := max(state.FirstSeq, 1) - 1
	return p.cfg.Views.Rebuild(ctx, func(fresh *views.Store) error {
		position, err := fresh.Position(ctx)
		if err != nil {
			return err
		}
		state, err := p.cfg.Broker.Log.State(ctx)
		if err != nil {
			return err
		}
		report := func(reached uint64) { progress(reached-purged, state.LastSeq-purged) }
		if state.LastSeq > position {
			rest := broker.Range{After: position, Through: state.LastSeq}
			if err := p.cfg.Broker.Log.Follow(ctx, rest, p.applier(ctx, fresh, position, report)); err != nil {
				return err
			}
		}
		report(state.LastSeq)
		return nil
	})
}
