package publish

import (
	"cmp"
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/limit"
)

// Entry is one event of a batch across schemes, and what became of it.
type Entry struct {
	Scheme string
	Event  Event
	// Receipt counts unless Refusal is set. An entry that comes with a Refusal is passed over.
	Receipt Receipt
	Refusal error
}

// PublishEach judges each entry by itself, and returns once those that it has not refused are durable.
// A refusal that is not the event's own fault also goes to the later events of its scheme, so
// that sending them all again keeps their order. An error is as in [Publisher.Publish], and concerns them all.
func (p *Publisher) PublishEach(ctx context.Context, gate *limit.Gate, batch []Entry) (err error) {
	var msgs []*nats.Msg
	var accepted []*Entry
	stopped := map[string]error{}
	for i := range batch {
		e := &batch[i]
		if e.Refusal = cmp.Or(e.Refusal, stopped[e.Scheme]); e.Refusal != nil {
			continue
		}
		var msg *nats.Msg
		if e.Refusal = gate.AdmitOne(ctx, e.Scheme); e.Refusal == nil {
			if msg, e.Receipt.ID, e.Refusal = p.message(ctx, e.Scheme, i, e.Event); e.Refusal != nil {
				gate.Refund(e.Scheme, 1)
			}
		}
		if e.Refusal == nil {
			msgs, accepted = append(msgs, msg), append(accepted, e)
		} else if !errors.As(e.Refusal, new(*InvalidError)) {
			stopped[e.Scheme] = e.Refusal
		}
	}
	var acks []broker.Ack
	if err = ctx.Err(); err == nil { // A check that ran out of time says nothing of its event.
		acks, err = p.Broker.Events.TryWrite(ctx, msgs...)
	}
	for i, e := range accepted {
		if e.Receipt.Duplicate = err == nil && acks[i].Duplicate; err != nil || e.Receipt.Duplicate {
			gate.Refund(e.Scheme, 1)
		}
	}
	return err
}
