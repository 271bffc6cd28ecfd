package workqueue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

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
	// Spaced says, for webhooks with a very low rate limit, when that allows their next request.
	Spaced map[string]time.Time `json:"spaced,omitempty"`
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

	// States through this position of HOOKLINE_PROGRESS do not count. A partition that is emptied alone cannot purge its own.
	StatesFrom uint64 `json:"statesFrom,omitzero"`
}

// tenure says up to which position of the queue an earlier owner's messages count. Later ones came too
// late for its successor's recovery, which has queued those deliveries itself.
type tenure struct {
	Run string `json:"run"`
	End uint64 `json:"end"`
}

const (
	maxTenures = 16
	// openEnd is a tenure's End from the successor's claim until it has counted the queue.
	openEnd = math.MaxUint64
)

// endTenures stores that no earlier owner's message counts past a position.
func (p *Partition) endTenures(ctx context.Context, end uint64) error {
	p.tenures = slices.Clone(p.tenures)
	for i := range p.tenures {
		p.tenures[i].End = min(p.tenures[i].End, end)
	}
	own := p.saved.Value
	own.Tenures = p.tenures
	return p.store(ctx, own)
}

func (p *Partition) isLate(of label, sequence uint64) bool {
	return of.Run != p.run && (sequence > p.opened || slices.ContainsFunc(p.tenures, func(t tenure) bool { return t.Run == of.Run && sequence > t.End }))
}

// ErrFenced means that another owner has taken a partition.
var ErrFenced = errors.New("another dispatcher has taken over")

func checkpointKey(partition int) string { return "checkpoint.dispatcher." + strconv.Itoa(partition) }

// Readings returns each partition's as it was last stored. It is zero for one that has had no owner.
func Readings(ctx context.Context, b *broker.Broker) (all [Partitions]Reading, err error) {
	var reading errgroup.Group
	for i := range all {
		reading.Go(func() error {
			note, err := broker.Load[checkpoint](ctx, b, checkpointKey(i))
			all[i] = note.Value.Reading
			return err
		})
	}
	err = reading.Wait()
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

// Saved returns the reading that was last stored, which at first is the last owner's. It may not run beside [Partition.Checkpoint].
func (p *Partition) Saved() Reading { return p.saved.Value.Reading }

// Checkpoint stores what read returns, with where the partition stands, and then has the finished messages removed. One call may run at a time.
func (p *Partition) Checkpoint(ctx context.Context, read func() Reading) error {
	next := checkpoint{Owner: p.run, Tenures: p.tenures, Sound: true, StatesFrom: p.statesFrom}
	// In this order a delivery that moves meanwhile is found twice by a recovery, and never missed.
	p.mu.Lock()
	next.Tail = max(p.told, p.opened)
	p.mu.Unlock()
	next.Reading = read()
	p.mu.Lock()
	next.Live, next.End, next.StatesEnd, next.Finished = p.live, p.end, p.statesEnd, slices.Collect(maps.Keys(p.finished))
	p.markPurgeable()
	p.mu.Unlock()
	next.Record = p.cfg.Newest()

	slices.Sort(next.Held)
	slices.Sort(next.Finished)
	err := p.store(ctx, next)
	if err == nil {
		p.allowRemoval(next.Finished)
	}
	return err
}

// claim fences the last owner, and returns its checkpoint.
// It starts over if another write lands meanwhile, as one from an owner that has just crashed can.
func (p *Partition) claim(ctx context.Context) (last checkpoint, err error) {
	for {
		if p.saved, err = broker.Load[checkpoint](ctx, p.cfg.Broker, checkpointKey(p.Number)); err != nil {
			return last, err
		}
		last = p.saved.Value
		own := last
		// An owner that left its predecessor's tenure open has queued nothing.
		if n := len(last.Tenures); n == 0 || last.Tenures[n-1].End != openEnd {
			own.Tenures = append(slices.Clone(last.Tenures[max(0, n+1-maxTenures):]), tenure{last.Owner, openEnd})
		}
		p.tenures, p.statesFrom, own.Owner = own.Tenures, last.StatesFrom, p.run
		if err := p.store(ctx, own); !errors.Is(err, ErrFenced) {
			return last, err
		}
	}
}

// store writes nothing if nothing has changed.
func (p *Partition) store(ctx context.Context, next checkpoint) error {
	if reflect.DeepEqual(p.saved.Value, next) {
		return nil
	}
	key := checkpointKey(p.Number)
	encoded, _ := json.Marshal(next) // Numbers and text.
	revision, err := p.cfg.Broker.State.Update(ctx, key, encoded, p.saved.Revision)
	if err == nil {
		p.saved.Value, p.saved.Revision = next, revision
		return nil
	}
	if broker.IsConflict(err) {
		// A write of this owner's that got no answer may have been stored all the same,
		// and a rotation of the encryption key writes every note again.
		if now, loadErr := broker.Load[checkpoint](ctx, p.cfg.Broker, key); loadErr == nil && now.Revision > p.saved.Revision {
			if now.Value.Owner != p.run {
				return ErrFenced
			}
			p.saved = now
			return p.store(ctx, next)
		}
	}
	return fmt.Errorf("save %s: %w", key, err)
}
