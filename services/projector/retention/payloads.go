package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
)

const (
	// testGrace outlasts the request that stores a test's payload, and then its fact.
	testGrace = time.Minute
	// deleters is how many payloads are deleted at once.
	deleters = 8
)

// expirePayloads removes the group's old sealed payloads that the views no longer need. None is ever
// moved, so a scheme's are purged up to its first that stays, and deleted one by one from there.
func (r *run) expirePayloads(ctx context.Context) error {
	stream := r.cfg.Broker.Payloads
	through, err := lastBefore(ctx, stream, r.cutoff)
	if err != nil || through == 0 {
		return err
	}
	// In this order, the views have every fact of the events that count as fanned out.
	fannedOut, err := loadFannedOut(ctx, r.cfg.Broker)
	if err == nil {
		err = r.awaitViews(ctx)
	}
	if err != nil {
		return err
	}
	old := broker.Range{Through: through}
	if len(r.members) <= filteredSchemes {
		for _, scheme := range r.members {
			old.Subjects = append(old.Subjects, broker.PayloadPrefix+scheme)
		}
	}
	expiry := payloadExpiry{run: r, fannedOut: fannedOut, purgeable: map[string]uint64{}, staying: map[string]bool{}}
	if err := stream.Follow(ctx, old, func(batch []broker.Message) error { return expiry.judge(ctx, batch) }); err != nil {
		return err
	}
	for scheme, last := range expiry.purgeable {
		if err := purgeInSteps(ctx, stream, broker.PayloadPrefix+scheme, last); err != nil {
			return err
		}
	}
	return nil
}

// payloadExpiry is the state of one call of [run.expirePayloads].
type payloadExpiry struct {
	*run
	fannedOut reach
	// purgeable holds the position through which none of a scheme's payloads is needed, and staying the schemes that have one that is.
	purgeable map[string]uint64
	staying   map[string]bool
}

func (e *payloadExpiry) judge(ctx context.Context, batch []broker.Message) error {
	positions, unrecorded := map[string][]uint64{}, map[uint64]bool{}
	for _, m := range batch {
		if label := payload.LabelOf(m); e.has(label.Scheme) {
			positions[label.Scheme] = append(positions[label.Scheme], m.Sequence)
			unrecorded[m.Sequence] = label.Published > e.fannedOut.of(label.Scheme) || (label.Published == 0 && time.Since(m.Stored) < testGrace)
		}
	}
	var deleting errgroup.Group
	deleting.SetLimit(deleters)
	for scheme, all := range positions {
		needed, err := e.cfg.Views.Needed(ctx, scheme, all)
		if err != nil {
			return errors.Join(err, deleting.Wait())
		}
		for _, position := range all {
			switch {
			case needed[position] || unrecorded[position]:
				e.staying[scheme] = true
			case e.staying[scheme]:
				deleting.Go(func() error { return e.cfg.Broker.Payloads.DeleteMsg(ctx, position) })
			default:
				e.purgeable[scheme] = position
			}
		}
	}
	if err := deleting.Wait(); err != nil {
		return fmt.Errorf("delete from %s: %w", events.PayloadStream, err)
	}
	return nil
}
