// Package ingest turns each published event into facts: a delivery.requested
// for every webhook that wants it, or else an event.unmatched or event.rejected.
package ingest

import (
	"context"
	"errors"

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
		return out.flush(ctx)
	})
}

// output gathers facts, and writes them in batches.
type output struct {
	broker *broker.Broker
	saver  *saver
	// at.events is the last event whose facts have all been added.
	at checkpoint
	// written holds the facts that an earlier run wrote past its checkpoint.
	written map[uuid.UUID]bool

	msgs    []*nats.Msg
	bytes   int
	skipped bool
	hint    broker.Hint
}

func (o *output) add(ctx context.Context, fact events.Fact) error {
	if o.written[fact.ID] {
		o.skipped = true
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
		return o.flush(ctx)
	}
	return nil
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
		// While old facts are still being skipped, the next run must find them too.
		if !o.skipped {
			o.written, o.at.log = nil, o.hint.Last
		}
	}
	o.saver.set(o.at)
	o.msgs, o.bytes, o.skipped = nil, 0, false
	return ctx.Err()
}
