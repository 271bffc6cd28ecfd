package workqueue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
)

// labelHeader holds a [label] as JSON.
const labelHeader = "Hookline-Queue"

// label is what a message says beside its fact.
type label struct {
	State  delivery.State `json:"state,omitzero"`
	Origin uint64         `json:"origin,omitzero"`
	// Replaces is the position of the message that the delivery has moved from.
	Replaces uint64 `json:"replaces,omitzero"`
	Run      string `json:"run"`
	// Record is a fact that the record had when this was written. If it is lost, this knows too much.
	Record broker.Mark `json:"record"`
}

// labelOf returns the zero label for a message without one.
func labelOf(m broker.Message) (read label) {
	_ = json.Unmarshal([]byte(m.Header.Get(labelHeader)), &read)
	return read
}

// outbox writes to a stream in the order given, without making its callers wait.
type outbox struct {
	ctx    context.Context //nolint:containedctx // It is the queue's lifetime.
	stream *broker.Stream
	cfg    *Config

	mu      sync.Mutex
	pending []write
	writing bool
	// sent belongs to the one goroutine that writes.
	sent uint64
}

type write struct {
	msg   *nats.Msg
	label label
	// stored is not called if the queue's context ends first.
	stored func(sequence uint64)
}

func (o *outbox) add(w write) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending = append(o.pending, w); !o.writing {
		o.writing = true
		go o.flush()
	}
}

func (o *outbox) flush() {
	for {
		o.mu.Lock()
		writes := o.pending
		o.pending, o.writing = nil, len(writes) > 0
		o.mu.Unlock()
		if len(writes) == 0 || o.ctx.Err() != nil {
			return
		}
		msgs, newest := make([]*nats.Msg, len(writes)), o.cfg.Newest()
		for i, w := range writes {
			w.label.Record = newest
			encoded, _ := json.Marshal(w.label) // Only a year past 9999 could fail, and policies are bounded.
			// The id drops the repeat of a write whose answer was lost. No later run can make the same one.
			o.sent++
			w.msg.Header.Set(jetstream.MsgIDHeader, w.label.Run+strconv.FormatUint(o.sent, 36))
			w.msg.Header.Set(labelHeader, string(encoded))
			msgs[i] = w.msg
		}
		// On a full disk, the messages that one portion replaces make the room for the next.
		for some := range o.cfg.Broker.Room.Portions(msgs) {
			acks, err := o.stream.WritePatiently(o.ctx, some...)
			if err != nil {
				return // It fails only when the queue's life is over.
			}
			for i, ack := range acks {
				writes[i].stored(ack.Sequence)
			}
			writes = writes[len(some):]
		}
	}
}

// put writes an item to a subject, and finishes the message that it came from. The caller holds the lock.
func (p *Partition) put(it *Item, sub *subject, stored func()) {
	sub.writing++
	sub.count(1)
	p.items.add(write{
		msg:   &nats.Msg{Subject: sub.name, Header: nats.Header{}, Data: it.Fact},
		label: label{State: it.State, Origin: it.Origin, Replaces: it.sequence, Run: p.run},
		stored: func(sequence uint64) {
			p.mu.Lock()
			p.end = max(p.end, sequence)
			p.live++
			if sub.writing--; sub.timer == nil {
				sub.last = max(sub.last, sequence)
			}
			if it.subject != nil {
				p.finish(it)
			}
			p.tidy(sub) // A timer may have been quicker than this answer.
			p.mu.Unlock()

			stored()
			p.mu.Lock()
			p.told = max(p.told, sequence)
			p.mu.Unlock()
		},
	})
}

// take returns nil for a message that is not the owner's to have. The caller holds the lock.
func (p *Partition) take(sub *subject, m broker.Message) *Item {
	if p.spent(m.Sequence) {
		return nil
	}
	it := p.item(sub, m)
	if it.Fact == nil && m.Sequence > p.opened { // It came late, and has not been counted.
		p.finished[m.Sequence] = sub.removal()
		return nil
	}
	p.taken[m.Sequence] = it
	return it
}

// spent reports that a message has been taken already. The caller holds the lock.
func (p *Partition) spent(sequence uint64) bool {
	return p.taken[sequence] != nil || p.finished[sequence] != nil || p.removed.Has(sequence)
}

func (p *Partition) item(sub *subject, m broker.Message) *Item {
	label := labelOf(m)
	if p.isLate(label, m.Sequence) {
		m.Data = nil
	}
	return &Item{
		Key: sub.key, Fact: m.Data, Origin: label.Origin, State: label.State, subject: sub, sequence: m.Sequence,
		sleeper: sleeper{wakes: sub.wakes}, unconfirmed: m.Sequence <= p.opened && p.cfg.Broker.Shared(),
	}
}

// Confirm reports whether an item is still to be done, and takes back one that is not.
//
// A consumer can sit on a replica that is behind, and hand out a message that an earlier
// owner has finished and removed. Only the stream's leader knows, so it is asked.
func (p *Partition) Confirm(ctx context.Context, it *Item) (bool, error) {
	if !it.unconfirmed {
		return true, nil
	}
	_, err := p.cfg.Broker.Retry.GetWritten(ctx, it.sequence)
	if err == nil {
		it.unconfirmed = false
		return true, nil
	} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, fmt.Errorf("read the work queue: %w", err)
	}
	p.cfg.Log.Info().Uint64("position", it.sequence).Msg("passed over a finished delivery from a NATS replica that is behind")
	p.mu.Lock()
	defer p.mu.Unlock()
	it.sleeper.release()
	delete(p.taken, it.sequence)
	p.tidy(it.subject) // The message was never counted.
	return false, nil
}
