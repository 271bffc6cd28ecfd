package projector

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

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
	return p.rebuild(ctx, progress, false)
}

// rebuild with partly set switches to unfinished views rather than fail for lack of room.
func (p *Projector) rebuild(ctx context.Context, progress func(done, total uint64), partly bool) error {
	if progress == nil {
		progress = func(uint64, uint64) {}
	}
	state, err := p.cfg.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	purged := max(state.FirstSeq, 1) - 1
	return p.cfg.Views.Rebuild(ctx, func(fresh *views.Store) error {
		if err := p.ledger.Restore(ctx, fresh); err != nil {
			return err
		}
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
			err := p.replay(ctx, fresh, broker.Range{After: position, Through: state.LastSeq}, report)
			if err != nil && (!partly || !errors.Is(err, broker.ErrFull)) {
				return err
			}
		}
		report(state.LastSeq)
		return nil
	})
}

// readAhead is in batches, of 4 MiB at most.
const readAhead = 8

// replay applies r to store, and reports each position reached. It decodes on one
// core while the database writes on another, and commits together what has gathered.
func (p *Projector) replay(ctx context.Context, store *views.Store, r broker.Range, reached func(uint64)) error {
	group, ctx := errgroup.WithContext(ctx)
	decoded := make(chan []views.Entry, readAhead)
	group.Go(func() error {
		defer close(decoded)
		return p.cfg.Broker.Log.Follow(ctx, r, func(messages []broker.Message) error {
			entries, err := p.decode(ctx, messages)
			if err != nil {
				return err
			}
			select {
			case decoded <- entries:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		position := r.After
		for entries := range decoded {
			for range len(decoded) {
				entries = append(entries, <-decoded...)
			}
			if err := p.checkRoomToRebuild(entries); err != nil {
				return err
			}
			if err := store.ApplyAfter(ctx, position, entries); err != nil {
				return err
			}
			position = entries[len(entries)-1].Sequence
			reached(position)
		}
		return nil
	})
	return group.Wait()
}
