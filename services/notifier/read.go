package notifier

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

var subjects = []string{
	events.LogSubject("*", events.TypeDeliveryAttempted),
	events.LogSubject("*", events.TypeDeliveryFinished),
	events.LogSubject("*", events.TypeWebhookDisabled),
	events.LogSubject("*", events.TypeWebhookDeleted),
	events.LogSubject("*", events.TypeSchemeDeleted),
}

// read takes the record into the outboxes.
func (n *Notifier) read(ctx context.Context, p *post) error {
	from := broker.Range{Subjects: subjects, After: p.reached(), Linger: 50 * time.Millisecond}
	return n.cfg.Broker.Log.Follow(ctx, from, func(batch []broker.Message) error {
		for _, m := range batch {
			if err := n.takeIn(p, m); err != nil {
				return err
			}
		}
		p.advance(batch[len(batch)-1].Sequence)
		return nil
	})
}

func (n *Notifier) takeIn(p *post, m broker.Message) error {
	if isRoutine(m.Data) {
		return nil
	}
	fact, err := events.Decode(m.Data)
	if errors.Is(err, events.ErrNewerFact) {
		return err
	}
	if err != nil {
		n.cfg.Log.Error().Err(err).Uint64("sequence", m.Sequence).Msg("skipped a message of the record that is not a fact")
		return nil
	}
	p.forget(fact, m.Sequence)
	t, d, ok := digestOf(fact)
	if !ok {
		return nil
	}
	if hook, err := n.addressee(t, d); err != nil || hook.Email != nil {
		p.add(t, d, m.Sequence)
	}
	return nil
}

// isRoutine spares decoding the two facts of each successful delivery. Inside
// a JSON string these quotes would be escaped, so no receiver can forge them.
func isRoutine(fact []byte) bool {
	return bytes.Contains(fact, []byte(`"isSuccessful":true`)) || bytes.Contains(fact, []byte(`"status":"delivered"`))
}

// skipOtherFacts moves the position to the record's end if nothing on the way
// concerns the notifier. Retention would otherwise wait for the next fact that does.
func (n *Notifier) skipOtherFacts(ctx context.Context, p *post) {
	position := p.reached()
	state, err := n.cfg.Broker.Log.State(ctx)
	if err != nil || state.LastSeq <= position {
		return // After an error the next call catches up.
	}
	for _, subject := range subjects {
		_, err := n.cfg.Broker.Log.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(subject))
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return
		}
	}
	p.advance(state.LastSeq)
}
