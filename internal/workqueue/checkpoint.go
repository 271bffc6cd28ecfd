package workqueue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
)

// Reading says how far a partition's owner has come in the record.
type Reading struct {
	// Requests through Read are finished or in the queue, but for those at the positions Held.
	Read uint64   `json:"read"`
	Held []uint64 `json:"held,omitempty"`
	// The queue reflects every outcome through Replay, which is never past Read.
	Replay uint64 `json:"replay"`
}

// Floor is the position through which a recovery needs nothing of the record.
func (r Reading) Floor() uint64 {
	if len(r.Held) == 0 {
		return r.Replay
	}
	return min(r.Replay, slices.Min(r.Held)-1)
}

// checkpoint is a partition's note in the state bucket. It is written by compare-and-swap, which fences an earlier owner.
type checkpoint struct {
	Owner string `json:"owner"`
	// Tenures are those of the latest earlier owners.
	Tenures []tenure `json:"tenures,omitempty"`
	// Sound is false from when the queue is found wanting until it has been filled again.
	Sound bool `json:"sound"`
	Reading
	// A request that is held or unread can have a message only past the queue's position Tail.
	Tail uint64 `json:"tail"`
	// Finished lists the messages that may now be removed.
	Finished []uint64 `json:"finished,omitempty"`

	// The rest shows whether a stream has lost its tail since. Live counts the unfinished messages through End.
	Record    broker.Mark `json:"record"`
	Live      int         `json:"live"`
	End       uint64      `json:"end"`
	StatesEnd uint64      `json:"statesEnd"`
}

// tenure says up to which position of the queue an earlier owner's messages count. Later ones came too
// late for its successor's recovery, which has queued those deliveries itself.
type tenure struct {
	Run string `json:"run"`
	End uint64 `json:"end"`
}

const maxTenures = 16

func (q *Queue) isLate(of label, sequence uint64) bool {
	return of.Run != q.cfg.Run && (sequence > q.opened || slices.ContainsFunc(q.tenures, func(t tenure) bool { return t.Run == of.Run && sequence > t.End }))
}

// ErrFenced means that another owner has taken a partition.
var ErrFenced = errors.New("another dispatcher has taken over")

func checkpointKey(partition int) string { return "checkpoint.dispatcher." + strconv.Itoa(partition) }

func eachPartition(do func(partition int) error) error {
	var all errgroup.Group
	for i := range Partitions {
		all.Go(func() error { return do(i) })
	}
	return all.Wait()
}

// Readings returns each partition's as it was last stored. It is zero for one that has had no owner.
func Readings(ctx context.Context, b *broker.Broker) (all [Partitions]Reading, err error) {
	err = eachPartition(func(i int) error {
		note, err := broker.Load[checkpoint](ctx, b, checkpointKey(i))
		all[i] = note.Value.Reading
		return err
	})
	return all, err
}

// Floor returns the position through which the record may be purged.
func Floor(ctx context.Context, b *broker.Broker) (uint64, error) {
	readings, err := Readings(ctx, b)
	floor := uint64(math.MaxUint64)
	for _, r := range readings {
		floor = min(floor, r.Floor())
	}
	return floor, err
}

// Checkpoint stores what read returns, with where the queue stands, and then has the finished messages removed. One call may run at a time.
func (q *Queue) Checkpoint(ctx context.Context, read func() [Partitions]Reading) error {
	// In this order a delivery that moves meanwhile is found twice by a recovery, and never missed.
	q.mu.Lock()
	tail := q.told
	q.mu.Unlock()
	readings := read()
	var next [Partitions]checkpoint
	q.mu.Lock()
	for i := range next {
		next[i] = checkpoint{
			Owner: q.cfg.Run, Tenures: q.tenures, Sound: true, Reading: readings[i],
			Tail: tail, Live: q.partitions[i].live, End: q.end, StatesEnd: q.statesEnd,
		}
	}
	for sequence, r := range q.finished {
		next[r.partition].Finished = append(next[r.partition].Finished, sequence)
	}
	q.markPurgeable()
	q.mu.Unlock()
	newest := q.cfg.Newest()

	return eachPartition(func(i int) error {
		next[i].Record = newest
		slices.Sort(next[i].Held)
		slices.Sort(next[i].Finished)
		err := q.store(ctx, i, next[i])
		if err == nil {
			q.allowRemoval(next[i].Finished)
		}
		return err
	})
}

// store writes nothing if nothing has changed.
func (q *Queue) store(ctx context.Context, partition int, next checkpoint) error {
	saved, key := &q.partitions[partition].saved, checkpointKey(partition)
	before, _ := json.Marshal(saved.Value) // Numbers and text.
	encoded, _ := json.Marshal(next)
	if bytes.Equal(before, encoded) {
		return nil
	}
	revision, err := q.cfg.Broker.State.Update(ctx, key, encoded, saved.Revision)
	if err == nil {
		saved.Value, saved.Revision = next, revision
		return nil
	}
	if broker.IsConflict(err) {
		// A write of this owner's that got no answer may have been stored all the same.
		if now, loadErr := broker.Load[checkpoint](ctx, q.cfg.Broker, key); loadErr == nil && now.Revision > saved.Revision {
			if now.Value.Owner != q.cfg.Run {
				return ErrFenced
			}
			*saved = now
		}
	}
	return fmt.Errorf("save %s: %w", key, err)
}
