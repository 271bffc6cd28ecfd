package workqueue

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/registry"
)

const (
	// nakInterval spaces the bursts of naks. Each delayed nak puts its consumer's
	// timer off by 10 ms, so a steady trickle of them would keep every retry from coming due.
	nakInterval = 50 * time.Millisecond
	// ShortestSleep is the shortest wait that a nak can meet. The owner spends a shorter one itself.
	ShortestSleep = nakInterval + 20*time.Millisecond
)

// sleeper is what an item has of its timer. It is under the queue's lock.
type sleeper struct {
	// msg is the latest delivery of the message, and delivered counts them. It is nil for an item that was only drained.
	msg       jetstream.Msg
	delivered int
	heartbeat *time.Timer
	// wakes is the subject's count when the owner got the item.
	wakes int
}

// release stops the heartbeats, one of which would replace a nak's delay.
func (s *sleeper) release() (msg jetstream.Msg) {
	if msg, s.msg = s.msg, nil; msg != nil {
		s.heartbeat.Stop()
	}
	return msg
}

func (s *sleeper) acknowledge() {
	if msg := s.release(); msg != nil {
		_ = msg.Ack() // Removing the message does the same.
	}
}

// Sleep has an item handed to Config.Wake at its state's due time. It does not wait,
// and calls stored once the item is durable. revision names the log's policy.
//
// An item that is asleep already keeps its message, so that a timer's delivery n is
// attempt n. Its state must then have been given to [Partition.Save], if it has changed.
func (p *Partition) Sleep(it *Item, revision string, stored func()) {
	p.mu.Lock()
	if !it.Asleep() {
		p.put(it, p.subject(it.Key, sleepPrefix+p.timerFor(it.Key, revision)), stored)
		p.mu.Unlock()
		return
	}
	if p.burst = append(p.burst, it); len(p.burst) == 1 {
		time.AfterFunc(nakInterval, p.sendNaks)
	}
	p.mu.Unlock()
	stored()
}

func (p *Partition) sendNaks() {
	var again []*Item
	p.mu.Lock()
	for _, it := range p.burst {
		switch s, sub := &it.sleeper, it.subject; {
		case s.wakes != sub.wakes:
			s.wakes, again = sub.wakes, append(again, it)
		case s.msg != nil && sub.timer.isLast(s.delivered):
			// Late heartbeats or early timers have used up deliveries that made no attempt. A new message gets more.
			p.put(it, sub, func() {})
		default:
			p.nak(it)
		}
	}
	p.burst = nil
	p.mu.Unlock()
	for _, it := range again {
		p.cfg.Wake(p, it)
	}
}

func (p *Partition) nak(it *Item) {
	delete(p.taken, it.sequence)
	if msg, t := it.sleeper.release(), it.subject.timer; msg != nil {
		// JetStream adds the present BackOff step, less the first, to the delay. What
		// is left can be negative, which the server takes but the client's own nak does not.
		delay := time.Until(it.State.Due) - t.ackWait(it.sleeper.delivered) + t.ackWait(1)
		_ = p.cfg.Broker.Conn.Publish(msg.Reply(), fmt.Appendf(nil, `-NAK {"delay":%d}`, delay)) // After a reconnect the timer starts anew.
	}
}

// hold keeps a delivery from being repeated while the owner has its item. The caller holds the lock.
func (p *Partition) hold(it *Item, msg jetstream.Msg, delivered int) {
	s := &it.sleeper
	s.release()
	interval := min(it.subject.timer.ackWait(delivered)/3, time.Minute)
	s.msg, s.delivered, s.heartbeat = msg, delivered, time.AfterFunc(interval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.msg == msg && p.timing.Err() == nil {
			_ = msg.InProgress()
			s.heartbeat.Reset(interval)
		}
	})
}

// WakeAll makes a webhook's sleeping items the backlog [Sleeping], for when something other than time has changed for them.
func (p *Partition) WakeAll(key registry.WebhookKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sub := range p.subjects[key] {
		if sub.timer != nil {
			sub.read, sub.last, sub.wakes = 0, p.end, sub.wakes+1
		}
	}
}
