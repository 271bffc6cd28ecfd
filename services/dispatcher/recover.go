package dispatcher

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

// requeueBytes bounds what a recovery has on its way to the work queue.
const requeueBytes = 16 << 20

// takeover is partitions that are recovered together, by number.
type takeover struct {
	*run
	ctx   context.Context //nolint:containedctx // It is the takeover's lifetime.
	taken map[int]*partition
}

// partitionOf returns nil for a webhook that is in none of them.
func (r *takeover) partitionOf(key registry.WebhookKey) *partition {
	return r.taken[workqueue.PartitionOf(key)]
}

// recover makes the work queue hold every delivery of some partitions that the record shows open. It
// replays the record from their last checkpoints, or from its start if they had to be emptied.
func (r *run) recover(ctx context.Context, taken map[int]*partition) error {
	// Until the first attempt there is nothing to finish.
	lifetimes := map[int]context.Context{}
	for number, p := range taken {
		lifetimes[number] = p.working
		defer context.AfterFunc(ctx, p.drop)()
	}
	if err := r.Registry.Sync(ctx); err != nil {
		return err
	}
	recovery, err := r.queue.Open(ctx, lifetimes)
	if err != nil {
		return err
	}
	for number, p := range taken {
		p.Partition = recovery.Partitions[number]
		maps.Copy(p.spaced, p.Saved().Spaced)
	}
	if r.noteMark(recovery.Newest); recovery.Why != "" {
		r.Log.Warn().Msg(recovery.Why + ", as after a power cut or a restore; filling the work queue from the record")
	}
	// Retention purges nothing past a checkpoint, but a run of it may have begun under the old ones.
	if recovery.Why != "" && r.PauseRetention != nil {
		resume, err := r.PauseRetention(ctx, r.abort)
		if err != nil {
			return err
		}
		defer resume()
	}
	t, began, replay := &takeover{r, ctx, taken}, time.Now(), delivery.NewReplay(recovery.Whole)
	if err := t.replay(recovery, replay); err != nil {
		return err
	}
	open := replay.Open()
	if err := errors.Join(t.saveChanged(replay), t.requeue(open, recovery.Whole)); err != nil {
		return err
	}
	if len(open) > 0 {
		r.Log.Info().Int("deliveries", len(open)).Stringer("took", time.Since(began).Round(time.Millisecond)).Msg("queued the deliveries that the record shows open")
	}
	var saving errgroup.Group
	for _, p := range taken {
		saving.Go(func() error { return p.Checkpoint(ctx, p.reading) })
	}
	return saving.Wait()
}

func (r *takeover) replay(recovery *workqueue.Recovery, replay *delivery.Replay) error {
	record := r.Broker.Log
	state, err := record.State(r.ctx)
	if err != nil || state.LastSeq == 0 {
		return err
	}
	apply := func(m broker.Message, owed func(registry.WebhookKey, uint64) bool) error {
		fact, err := events.Decode(m.Data)
		if errors.Is(err, events.ErrNewerFact) {
			return err
		}
		if d, _ := delivery.Of(fact); d == nil {
			replay.Apply(fact)
			r.noteAttempt(fact)
		} else if r.isNew(d) && owed(keyOf(d), m.Sequence) {
			at := delivery.Place{Position: m.Sequence, Origin: m.Sequence}
			if origin, err := strconv.ParseUint(m.Header.Get(events.HeaderCarriedFrom), 10, 64); err == nil {
				at.Origin = origin
			}
			replay.Request(d, at)
		}
		return nil
	}
	older := func(m broker.Message) error { return apply(m, func(registry.WebhookKey, uint64) bool { return true }) }

	// First come the requests from before the replay: those held, or else those that retention has carried past their outcomes.
	if err = record.Pick(r.ctx, recovery.Held, older); err == nil && recovery.Whole {
		err = record.Follow(r.ctx, broker.Range{Subjects: []string{events.LogPrefix + "*.carried.*"}, Through: state.LastSeq}, broker.Each(older))
	}
	if err != nil {
		return err
	}
	for _, p := range r.taken {
		p.read.Store(state.LastSeq)
	}
	return record.Follow(r.ctx, broker.Range{After: recovery.After, Through: state.LastSeq}, broker.Each(func(m broker.Message) error {
		r.noteFact(m.Sequence, m.Data)
		_, kind, _ := strings.Cut(strings.TrimPrefix(m.Subject, events.LogPrefix), ".")
		if strings.HasPrefix(kind, "delivery.") || kind == "webhook.updated" || kind == "webhook.disabled" {
			return apply(m, recovery.Owes)
		}
		return nil
	}))
}

// noteAttempt counts against a rate limit what was sent since the checkpoint.
func (r *takeover) noteAttempt(fact events.Fact) {
	if data, ok := fact.Data.(*events.DeliveryAttempted); ok {
		if hook, ok := r.Registry.Webhook(fact.Scheme, data.WebhookID); ok && r.partitionOf(hook.Key()) != nil {
			r.partitionOf(hook.Key()).noteRequest(hook, data.Attempt.CreatedDate)
		}
	}
}

// isNew is false too for a request of another partition.
func (r *takeover) isNew(d *delivery.Delivery) bool {
	p := r.partitionOf(keyOf(d))
	r.mu.Lock()
	defer r.mu.Unlock()
	return p != nil && r.seen.Add(request{d.ID, p.tenure})
}

// saveChanged brings the states of queued deliveries up to their last outcomes.
func (r *takeover) saveChanged(replay *delivery.Replay) error {
	var saving errgroup.Group
	saving.SetLimit(1000)
	for _, change := range replay.Changes() {
		// Nothing would ever clear the state of a log that has no message. A manual attempt's log may be about to get one.
		key := registry.WebhookKey{Scheme: change.Scheme, ID: change.WebhookID}
		p := r.partitionOf(key)
		if p == nil || (p.Status(key) == (workqueue.Status{}) && change.State.Answered == nil) {
			continue
		}
		saving.Go(func() error {
			saved, _, err := p.Load(r.ctx, change.LogID)
			if err != nil {
				return err
			}
			return p.Save(change.LogID, saved.Merge(change.State), workqueue.WhileQueued)
		})
	}
	return saving.Wait()
}

// requeue writes deliveries to the work queue, oldest first.
func (r *takeover) requeue(open []delivery.Open, empty bool) error {
	positions := make([]uint64, len(open))
	for i := range open {
		positions[i] = open[i].Position
	}
	room, newest := semaphore.NewWeighted(requeueBytes), map[registry.WebhookKey]uint64{}
	err := r.Broker.Log.Pick(r.ctx, positions, func(m broker.Message) error {
		for open[0].Position != m.Sequence { // Those of a deleted scheme may be gone.
			open = open[1:]
		}
		d, err := delivery.Decode(m.Data)
		if err != nil {
			return err
		}
		item, size := &workqueue.Item{Key: keyOf(d), Fact: m.Data, Origin: open[0].Origin}, int64(min(len(m.Data), requeueBytes))
		p := r.partitionOf(item.Key)
		if open[0].State != nil {
			item.State = *open[0].State
		}
		hook := r.webhookOf(d)
		if _, asked := newest[item.Key]; !asked && !empty && (ordered(hook) || polled(hook)) {
			newest[item.Key], err = p.NewestOrigin(r.ctx, item.Key)
		}
		if err = errors.Join(err, room.Acquire(r.ctx, size)); err != nil {
			return err
		}
		switch stored := func() { room.Release(size) }; {
		case d.Manual != nil:
			p.Enqueue(item, workqueue.Manual, stored)
		case !item.State.Due.IsZero():
			p.Sleep(item, d.Request.PolicyRevision, stored)
		case item.Origin < newest[item.Key]: // It was in flight, ahead of its backlog.
			p.Enqueue(item, workqueue.Retry, stored)
		default:
			p.Enqueue(item, workqueue.First, stored)
		}
		return nil
	})
	return errors.Join(err, room.Acquire(r.ctx, requeueBytes))
}
