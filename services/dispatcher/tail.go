package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// tailLength covers the time between recording an attempt and JetStream storing
	// the acknowledgment of its message, which is 100 ms on a healthy server.
	tailLength = 2 * time.Second
	// clusterTailLength also covers an election, during which a cluster records attempts but takes no acknowledgment.
	clusterTailLength = 15 * time.Second
	// recoveryTime is how long a run is given to meet the messages that a crash left.
	// If it ends sooner, the next one reads its tail as well, up to maxStretches of them.
	recoveryTime = time.Minute
	maxStretches = 5
	tailsKey     = "dispatcher-tails"
)

// tail is what the record's last attempts say. A crash can come between an
// attempt's fact and the writes that follow it, and takes the latest
// acknowledgments with it. Reading the tail keeps those attempts from being made again.
type tail struct {
	logs map[uuid.UUID]progress
	// last holds automatic attempts that left none to follow, while their log has no delivery.finished.
	last map[uuid.UUID]*events.DeliveryAttempted
	// answered holds the manual retries that have been made.
	answered map[uuid.UUID]bool

	// recordEnd and moves are the ends of the record and of HOOKLINE_RETRY at the start.
	recordEnd uint64
	moves     stretch
}

// stretch is the end of the record as one start found it.
type stretch struct {
	Since   time.Time `json:"since"`
	Through uint64    `json:"through"`
}

var outcomeSubjects = []string{events.LogSubject("*", events.TypeDeliveryAttempted), events.LogSubject("*", events.TypeDeliveryFinished)}

func tailOf(b *broker.Broker) time.Duration {
	if b.Log.CachedInfo().Config.Replicas > 1 {
		return clusterTailLength
	}
	return tailLength
}

func readTail(ctx context.Context, b *broker.Broker) (*tail, error) {
	t := &tail{logs: map[uuid.UUID]progress{}, last: map[uuid.UUID]*events.DeliveryAttempted{}, answered: map[uuid.UUID]bool{}}
	record, err := b.Log.State(ctx)
	if err != nil {
		return nil, err
	}
	lanes, err := b.Retry.State(ctx)
	if err != nil {
		return nil, err
	}
	t.recordEnd, t.moves = record.LastSeq, stretch{lanes.LastTime.Add(-tailOf(b)), lanes.LastSeq}
	stretches, err := findStretches(ctx, b, record.LastSeq)
	if err != nil {
		return nil, err
	}
	for _, s := range stretches {
		err := b.Log.Follow(ctx, broker.Range{Subjects: outcomeSubjects, Since: s.Since, Through: min(s.Through, record.LastSeq)}, func(batch []broker.Message) error {
			for _, m := range batch {
				if fact, err := events.Decode(m.Data); err == nil {
					t.add(fact)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// findStretches returns this start's stretch after those of earlier starts that
// did not last recoveryTime, and stores them all for the next.
func findStretches(ctx context.Context, b *broker.Broker, end uint64) (stretches []stretch, err error) {
	var latest time.Time
	for _, subject := range outcomeSubjects {
		m, err := b.Log.GetLastMsgForSubject(ctx, subject)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, fmt.Errorf("find the last outcome: %w", err)
		}
		if err == nil && m.Time.After(latest) {
			latest = m.Time
		}
	}
	if latest.IsZero() {
		return nil, nil
	}
	entry, err := b.State.Get(ctx, tailsKey)
	if err == nil {
		err = json.Unmarshal(entry.Value(), &stretches)
	}
	if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, fmt.Errorf("read %s: %w", tailsKey, err)
	}
	own := stretch{latest.Add(-tailOf(b)), end}
	stretches = append(slices.DeleteFunc(stretches, func(s stretch) bool { return s.Since.Equal(own.Since) }), own)
	stretches = stretches[max(0, len(stretches)-maxStretches):]
	encoded, err := json.Marshal(stretches)
	if err == nil {
		_, err = b.State.Put(ctx, tailsKey, encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", tailsKey, err)
	}
	return stretches, nil
}

// mayHaveTwin reports whether the last crash can have come between the copy and the acknowledgment of a move.
func (t *tail) mayHaveTwin(j *job) bool {
	if j.lane == nil {
		return j.sequence <= t.recordEnd
	}
	return j.sequence <= t.moves.Through && j.stored.After(t.moves.Since)
}

func (t *tail) add(fact events.Fact) {
	id, _ := fact.LogID()
	switch data := fact.Data.(type) {
	case *events.DeliveryAttempted:
		t.logs[id] = t.logs[id].merge(progressAfter(data))
		if data.Attempt.Trigger == events.Manual {
			t.answered[data.RequestID] = true
		} else if data.NextAttemptDate.IsZero() && !t.logs[id].Ended {
			t.last[id] = data
		}
	case *events.DeliveryFinished:
		t.logs[id] = t.logs[id].merge(progress{Ended: true})
		delete(t.last, id)
	}
}
