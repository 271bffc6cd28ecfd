package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// tailLength covers the time between recording an attempt and JetStream storing
// the acknowledgment of its message, which is 100 ms on a healthy server.
const tailLength = 2 * time.Second

// tail is what the record's last attempts say. A crash can come between an
// attempt's fact and the writes that follow it, and takes the latest
// acknowledgments with it. Reading the tail keeps those attempts from being made again.
type tail struct {
	logs map[uuid.UUID]progress
	// last holds automatic attempts that left none to follow, while their log has no delivery.finished.
	last map[uuid.UUID]*events.DeliveryAttempted
	// answered holds the manual retries that have been made.
	answered map[uuid.UUID]bool
}

func readTail(ctx context.Context, b *broker.Broker) (*tail, error) {
	t := &tail{logs: map[uuid.UUID]progress{}, last: map[uuid.UUID]*events.DeliveryAttempted{}, answered: map[uuid.UUID]bool{}}
	attempts := events.LogSubject("*", events.TypeDeliveryAttempted)
	latest, err := b.Log.GetLastMsgForSubject(ctx, attempts)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return t, nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the last attempt: %w", err)
	}
	state, err := b.Log.State(ctx)
	if err != nil {
		return nil, err
	}
	return t, b.Log.Follow(ctx, broker.Range{
		Subjects: []string{attempts, events.LogSubject("*", events.TypeDeliveryFinished)},
		Since:    latest.Time.Add(-tailLength), Through: state.LastSeq,
	}, func(batch []broker.Message) error {
		for _, m := range batch {
			if fact, err := events.Decode(m.Data); err == nil {
				t.add(fact)
			}
		}
		return nil
	})
}

func (t *tail) add(fact events.Fact) {
	id, _ := fact.LogID()
	switch data := fact.Data.(type) {
	case *events.DeliveryAttempted:
		t.logs[id] = t.logs[id].merge(progressAfter(data))
		if data.Attempt.Trigger == events.Manual {
			t.answered[data.RequestID] = true
		} else if data.NextAttemptDate.IsZero() {
			t.last[id] = data
		}
	case *events.DeliveryFinished:
		t.logs[id] = t.logs[id].merge(progress{Ended: true})
		delete(t.last, id)
	}
}
