package dispatcher

import (
	"errors"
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

const (
	// checkpointInterval is also how long a finished delivery's message stays in the work queue.
	checkpointInterval = 500 * time.Millisecond
	// requeueBytes bounds what a recovery has on its way to the work queue.
	requeueBytes = 16 << 20
)

// keepCheckpoints stores the last one once drained is closed.
func (r *run) keepCheckpoints(drained <-chan struct{}, abort func(error)) {
	for last := false; !last && r.working.Err() == nil; {
		select {
		case <-drained:
			last = true
		case <-time.After(checkpointInterval):
		}
		if err := r.queue.Checkpoint(r.working, r.readings); errors.Is(err, workqueue.ErrFenced) {
			abort(err)
		} else if err != nil && r.working.Err() == nil {
			broker.Complain(r.working, r.Log, "save a checkpoint", err)
		}
	}
}

// readings says what only this process's memory has.
func (r *run) readings() (all [workqueue.Partitions]workqueue.Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read := r.read.Load()
	for i := range all {
		all[i].Read, all[i].Replay = read, read
	}
	for j := range r.jobs {
		reading := &all[workqueue.PartitionOf(j.Key)]
		if !j.InQueue() {
			reading.Held = append(reading.Held, j.Origin)
		}
		if from := j.replayFrom.Load(); from != 0 {
			reading.Replay = min(reading.Replay, from-1)
		}
	}
	return all
}

// recover makes the work queue hold every delivery that the record shows open. It replays
// the record from the last checkpoint, or from its start if the queue had to be emptied.
func (r *run) recover(abort func(error)) error {
	if err := r.Registry.Sync(r.working); err != nil {
		return err
	}
	var recovery *workqueue.Recovery
	var err error
	r.queue, recovery, err = workqueue.Open(r.working, workqueue.Config{
		Broker: r.Broker, Registry: r.Registry, Run: r.id, Newest: r.newestFact, Wake: r.wake, AwaitRoom: r.awaitRoomToWake, Log: r.Log,
	})
	if err != nil {
		return err
	}
	if r.newest = recovery.Newest; recovery.Why != "" {
		r.Log.Warn().Msg(recovery.Why + ", as after a power cut or a restore; filling the work queue from the record")
	}
	// Retention purges nothing past a checkpoint, but a run of it may have begun under the old ones.
	if recovery.Why != "" && r.PauseRetention != nil {
		resume, err := r.PauseRetention(r.working, abort)
		if err != nil {
			return err
		}
		defer resume()
	}
	began, replay := time.Now(), delivery.NewReplay(recovery.Whole)
	if err := r.replay(recovery, replay); err != nil {
		return err
	}
	open := replay.Open()
	if err := errors.Join(r.saveChanged(replay), r.requeue(open, recovery.Whole)); err != nil {
		return err
	}
	if len(open) > 0 {
		r.Log.Info().Int("deliveries", len(open)).Stringer("took", time.Since(began).Round(time.Millisecond)).Msg("queued the deliveries that the record shows open")
	}
	return r.queue.Checkpoint(r.working, r.readings)
}

func (r *run) replay(recovery *workqueue.Recovery, replay *delivery.Replay) error {
	record := r.Broker.Log
	state, err := record.State(r.working)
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
		} else if r.seen.Add(d.ID) && owed(keyOf(d), m.Sequence) {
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
	if err = record.Pick(r.working, recovery.Held, older); err == nil && recovery.Whole {
		err = record.Follow(r.working, broker.Range{Subjects: []string{events.LogPrefix + "*.carried.*"}, Through: state.LastSeq}, broker.Each(older))
	}
	if err != nil {
		return err
	}
	defer r.read.Store(state.LastSeq)
	return record.Follow(r.working, broker.Range{After: recovery.After, Through: state.LastSeq}, broker.Each(func(m broker.Message) error {
		r.noteFact(m.Sequence, m.Data)
		_, kind, _ := strings.Cut(strings.TrimPrefix(m.Subject, events.LogPrefix), ".")
		if strings.HasPrefix(kind, "delivery.") || kind == "webhook.updated" || kind == "webhook.disabled" {
			return apply(m, recovery.Owes)
		}
		return nil
	}))
}

// saveChanged brings the states of queued deliveries up to their last outcomes.
func (r *run) saveChanged(replay *delivery.Replay) error {
	var saving errgroup.Group
	saving.SetLimit(1000)
	for _, change := range replay.Changes() {
		// Nothing would ever clear the state of a log that has no message. A manual attempt's log may be about to get one.
		if r.queue.Status(registry.WebhookKey{Scheme: change.Scheme, ID: change.WebhookID}) == (workqueue.Status{}) && change.State.Answered == nil {
			continue
		}
		saving.Go(func() error {
			saved, _, err := r.queue.Load(r.working, change.LogID)
			if err != nil {
				return err
			}
			return r.queue.Save(change.LogID, saved.Merge(change.State), workqueue.WhileQueued)
		})
	}
	return saving.Wait()
}

// requeue writes deliveries to the work queue, oldest first.
func (r *run) requeue(open []delivery.Open, empty bool) error {
	positions := make([]uint64, len(open))
	for i := range open {
		positions[i] = open[i].Position
	}
	room, newest := semaphore.NewWeighted(requeueBytes), map[registry.WebhookKey]uint64{}
	err := r.Broker.Log.Pick(r.working, positions, func(m broker.Message) error {
		for open[0].Position != m.Sequence { // Those of a deleted scheme may be gone.
			open = open[1:]
		}
		d, err := delivery.Decode(m.Data)
		if err != nil {
			return err
		}
		item, size := &workqueue.Item{Key: keyOf(d), Fact: m.Data, Origin: open[0].Origin}, int64(min(len(m.Data), requeueBytes))
		if open[0].State != nil {
			item.State = *open[0].State
		}
		if _, asked := newest[item.Key]; !asked && !empty && ordered(r.webhookOf(d)) {
			newest[item.Key], err = r.queue.NewestOrigin(r.working, item.Key)
		}
		if err = errors.Join(err, room.Acquire(r.working, size)); err != nil {
			return err
		}
		switch stored := func() { room.Release(size) }; {
		case d.Manual != nil:
			r.queue.Enqueue(item, workqueue.Manual, stored)
		case !item.State.Due.IsZero():
			r.queue.Sleep(item, d.Request.PolicyRevision, stored)
		case item.Origin < newest[item.Key]: // It was in flight, ahead of its backlog.
			r.queue.Enqueue(item, workqueue.Retry, stored)
		default:
			r.queue.Enqueue(item, workqueue.First, stored)
		}
		return nil
	})
	return errors.Join(err, room.Acquire(r.working, requeueBytes))
}
