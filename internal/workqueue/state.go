package workqueue

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
)

// Keep is how long a log's state is stored. A message cannot be changed, so
// HOOKLINE_PROGRESS holds the state of each log that has moved on since its message was written.
type Keep int

// The times for which a state is kept.
const (
	NotKept Keep = iota
	// Briefly covers the views' lag, which a manual retry takes its count of attempts from.
	Briefly
	// WhileQueued is for a log that still has a message, whose end replaces the state. The limit only clears what a race leaves.
	WhileQueued
)

var lifetimes = map[Keep]string{Briefly: "2m", WhileQueued: "9600h"}

type ownedLog struct {
	run string
	log uuid.UUID
}

type savedState struct {
	state delivery.State
	keep  Keep
}

// Load returns the state that was last saved for a log.
func (p *Partition) Load(ctx context.Context, log uuid.UUID) (delivery.State, Keep, error) {
	p.mu.Lock()
	own, remembered := p.lastSaved.Get(ownedLog{p.run, log})
	p.mu.Unlock()
	if remembered {
		return own.state, own.keep, nil
	}
	m, err := p.cfg.Broker.Progress.GetLastMsgForSubject(ctx, broker.ProgressPrefix+log.String())
	if errors.Is(err, jetstream.ErrMsgNotFound) || (err == nil && m.Sequence <= p.statesFrom) {
		return delivery.State{}, NotKept, nil
	} else if err != nil {
		return delivery.State{}, NotKept, fmt.Errorf("read a log's state: %w", err)
	}
	keep := WhileQueued
	if m.Header.Get(jetstream.MsgTTLHeader) == lifetimes[Briefly] {
		keep = Briefly
	}
	return labelOf(broker.MessageOf(m)).State, keep, nil
}

// Save returns once a log's state is durable, or the partition's context has ended.
func (p *Partition) Save(log uuid.UUID, state delivery.State, keep Keep) error {
	stored := make(chan struct{})
	p.save(log, state, keep, func() { close(stored) })
	select {
	case <-stored:
		return nil
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

// ExpireWith has a log's saved state kept only briefly once an item's message is
// removed. Until then it may be all that tells a recovery that the log has ended.
func (it *Item) ExpireWith(log uuid.UUID) { it.expires = log }

func (p *Partition) save(log uuid.UUID, state delivery.State, keep Keep, stored func()) {
	p.states.add(write{
		msg:   &nats.Msg{Subject: broker.ProgressPrefix + log.String(), Header: nats.Header{jetstream.MsgTTLHeader: {lifetimes[keep]}}},
		label: label{State: state, Run: p.run},
		stored: func(sequence uint64) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.statesEnd = max(p.statesEnd, sequence); p.cfg.Broker.Shared() {
				p.lastSaved.Put(ownedLog{p.run, log}, savedState{state, keep})
			}
			stored()
		},
	})
}
