package workqueue

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// Enqueue puts an item at the back of one of its webhook's backlogs. It does not
// wait, keeps the order of its calls, and calls stored once the item is durable.
func (p *Partition) Enqueue(it *Item, to Backlog, stored func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.put(it, p.subject(it.Key, backlogNames[to]), stored)
}

// Drain takes up to count items, and about bytes of them, from the front of a backlog.
// It may take none although there are more. One call may run for each webhook.
func (p *Partition) Drain(ctx context.Context, key registry.WebhookKey, from Backlog, count, bytes int) ([]*Item, error) {
	p.mu.Lock()
	sub, before := p.unreadSubject(key, from)
	p.mu.Unlock()
	if sub == nil {
		return nil, nil
	}

	batch, err := p.cfg.Broker.Retry.Next(ctx, sub.name, before.read, min(count, before.live), bytes)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var items []*Item
	reached := before.last
	for _, m := range batch {
		// What is past that is not counted yet, or went to sleep after the call of WakeAll.
		if reached = min(m.Sequence, before.last); m.Sequence > before.last {
			break
		}
		if it := p.take(sub, m); it != nil {
			items = append(items, it)
		}
	}
	if sub.wakes == before.wakes {
		sub.read = reached
	}
	p.tidy(sub)
	return items, nil
}

// unreadSubject returns a subject of a backlog that has something to read, and a copy of it, or nil. The caller holds the lock.
func (p *Partition) unreadSubject(key registry.WebhookKey, from Backlog) (*subject, subject) {
	for _, sub := range p.subjects[key] {
		if sub.backlog == from && sub.unread() {
			return sub, *sub
		}
	}
	return nil, subject{}
}

// NewestOrigin returns the Origin of the last item in a webhook's backlog of first attempts, or 0 if it has none. Late ones do not count.
func (p *Partition) NewestOrigin(ctx context.Context, key registry.WebhookKey) (uint64, error) {
	if p.Status(key).Live[First] == 0 {
		return 0, nil
	}
	name := nameOf(key, backlogNames[First])
	m, err := p.cfg.Broker.Retry.GetLastMsgForSubject(ctx, name)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("read a backlog: %w", err)
	}
	if last := labelOf(broker.MessageOf(m)); !p.isLate(last, m.Sequence) {
		return last.Origin, nil
	}
	return p.newestInTime(ctx, name, min(m.Sequence, p.opened))
}

// newestInTime passes over the late messages at a backlog's end. A stream cannot be read backwards, so it reads ever longer stretches.
func (p *Partition) newestInTime(ctx context.Context, name string, through uint64) (origin uint64, err error) {
	for length := uint64(64); origin == 0 && through > 0 && err == nil; length *= 4 {
		stretch := broker.Range{After: through - min(length, through), Through: through, Subjects: []string{name}}
		err = p.cfg.Broker.Retry.Follow(ctx, stretch, broker.Each(func(m broker.Message) error {
			if label := labelOf(m); !p.isLate(label, m.Sequence) {
				origin = label.Origin
			}
			return nil
		}))
		through = stretch.After
	}
	return origin, err
}
