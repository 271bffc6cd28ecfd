// Package ingest turns each published event into facts: a delivery.requested
// for every webhook that wants it, or else an event.unmatched or event.rejected.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
)

// flushBytes bounds the facts held at once, however many webhooks an event has.
const flushBytes = 4 << 20

// Config is what ingest needs.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	// MaxPayload is in bytes. A larger message is rejected.
	MaxPayload int
	Metrics    *metrics.Metrics
	Log        zerolog.Logger
}

// Ingest is the service. One copy may run at a time, which keeps events in order.
type Ingest struct{ cfg Config }

// New validates cfg.
func New(cfg Config) (*Ingest, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Metrics == nil || cfg.MaxPayload <= 0 {
		return nil, errors.New("ingest needs a broker, a registry, metrics and a payload limit")
	}
	return &Ingest{cfg}, nil
}

// Run fans events out until ctx ends or a write fails. The next Run goes on
// from the same place, and writes no fact that the record already has.
func (in *Ingest) Run(ctx context.Context) error {
	at, err := loadCheckpoint(ctx, in.cfg.Broker)
	if err != nil {
		return err
	}
	written, err := writtenSince(ctx, in.cfg.Broker, at.log)
	if err != nil {
		return err
	}
	saver := startSaver(ctx, in.cfg.Broker, at, in.cfg.Log)
	defer saver.stop()

	out := &output{broker: in.cfg.Broker, saver: saver, at: at, written: written}
	return in.cfg.Broker.Events.Follow(ctx, broker.Range{After: at.events}, func(batch []broker.Message) error {
		if err := in.cfg.Registry.Sync(ctx); err != nil {
			return err
		}
		for _, m := range batch {
			for _, fact := range in.fanOut(m) {
				if err := out.add(ctx, fact); err != nil {
					return err
				}
			}
			out.at.events = m.Sequence
		}
		in.cfg.Metrics.Accepted.Add(float64(len(batch)))
		return out.endBatch(ctx, batch[len(batch)-1].Stored)
	})
}

// output gathers facts, and writes them in batches.
type output struct {
	broker *broker.Broker
	saver  *saver
	// at.events is the last event whose facts have all been added.
	at      checkpoint
	written earlier
	// last is the position in the record of the last fact that this run wrote.
	last uint64

	msgs  []*nats.Msg
	bytes int
	hint  broker.Hint
}

func (o *output) add(ctx context.Context, fact events.Fact) error {
	if o.written.ids[fact.ID] {
		return nil
	}
	msg, err := broker.FactMsg(fact)
	if err != nil {
		return err
	}
	var webhook uuid.UUID
	if request, ok := fact.Data.(*events.DeliveryRequested); ok {
		webhook = request.Webhook.ID
	}
	switch {
	case len(o.msgs) == 0:
		o.hint = broker.Hint{Scheme: fact.Scheme, Webhook: webhook}
	case o.hint.Scheme != fact.Scheme:
		o.hint = broker.Hint{}
	case o.hint.Webhook != webhook:
		o.hint.Webhook = uuid.Nil
	}
	o.msgs = append(o.msgs, msg)
	if o.bytes += len(msg.Data); o.bytes >= flushBytes {
		return cmp.Or(o.flush(ctx), ctx.Err())
	}
	return nil
}

// endBatch is the one place where the checkpoint moves on in the record. Inside
// an event, or while old facts are being skipped, that would hide from the next
// run facts that it must find.
func (o *output) endBatch(ctx context.Context, stored time.Time) error {
	if err := o.flush(ctx); err != nil {
		return err
	}
	if events.Instant(stored).After(o.written.newest) {
		o.written, o.at.log = earlier{}, cmp.Or(o.last, o.at.log)
		o.saver.set(o.at)
	}
	return ctx.Err()
}

func (o *output) flush(ctx context.Context) error {
	// A shutdown lets the write end, so that the checkpoint can cover it.
	acks, err := o.broker.Log.Write(context.WithoutCancel(ctx), o.msgs...)
	if err != nil {
		return err
	}
	if len(acks) > 0 {
		o.hint.First, o.hint.Last = acks[0].Sequence, acks[len(acks)-1].Sequence
		o.broker.SendHint(o.hint)
		o.last = o.hint.Last
	}
	o.saver.set(o.at)
	o.msgs, o.bytes = nil, 0
	return nil
}
