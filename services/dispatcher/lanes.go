package dispatcher

import (
	"container/list"
	"context"

	"github.com/hookline/hookline/events"
)

// openLane makes sure that a lane is being served, after a message was written to it.
func (e *endpoint) openLane(name laneName) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := e.lanes[name]
	if l == nil {
		l = &lane{endpoint: e, name: name, source: newSource(), woken: make(chan struct{}, 1), interrupt: func() {}}
		e.lanes[name] = l
		e.run.jobs.Go(l.serve)
	}
	l.opened++
	l.retired = false
}

// beginLane starts a round of pulling. It returns false, and forgets the lane, if that has been retired.
func (e *endpoint) beginLane(l *lane) (context.Context, laneMode, bool) {
	e.mu.Lock()
	retired := l.retired
	e.mu.Unlock()
	if retired {
		// Before the lane is forgotten, or this could delete its successor's consumer.
		if err := e.run.deleteConsumer(e.run.taking, l.name.consumer(e.key)); err != nil && !e.run.stopping() {
			e.run.Log.Warn().Err(err).Msg("could not remove an empty lane")
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	l.interrupt()
	if l.retired {
		delete(e.lanes, l.name)
		if queue := e.lanes[queueLane]; queue != nil {
			queue.wake()
		}
		return nil, laneMode{}, false
	}
	var ctx context.Context
	ctx, l.interrupt = context.WithCancel(e.run.taking)
	l.mode = l.modeFor(e.webhook())
	return ctx, l.mode, true
}

// wakeLanes lets the lanes see a change of their webhook.
func (e *endpoint) wakeLanes() {
	e.mu.Lock()
	defer e.mu.Unlock()
	hook := e.webhook()
	for _, l := range e.lanes {
		if l.modeFor(hook) != l.mode {
			l.interrupt()
		}
		l.wake()
	}
}

// unblockOrdered wakes what an ordered queue waits for, which a manual retry may have settled.
func (e *endpoint) unblockOrdered() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, l := range e.lanes {
		if l.mode.ordered || l.mode.blocking {
			l.interrupt()
		}
	}
}

// recall drops a lane's jobs that still wait for a slot.
func (e *endpoint) recall(l *lane) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var next *list.Element
	for place := e.waiting.Front(); place != nil; place = next {
		next = place.Next()
		if j, ok := place.Value.(*job); ok && j.lane == l {
			e.waiting.Remove(place)
			j.waiting = nil
			go j.drop()
		}
	}
}

// roomIn is how many messages a lane should fetch now: enough to keep the
// webhook's slots busy while outcomes are being recorded, and no more, since each is held in memory.
func (e *endpoint) roomIn(l *lane) int {
	held := l.source.count() - int(l.naking.Load())
	e.mu.Lock()
	defer e.mu.Unlock()
	hook := e.webhook()
	limit := 256
	switch {
	case closed(hook):
	case hook.Status == events.Paused:
		return 0
	case l.mode.ordered:
		for name := range e.lanes {
			if _, older := name.revision(); older {
				return 0 // Retries from before the webhook was ordered go first.
			}
		}
		return 1 - l.source.count()
	case hook.RateLimit > 0:
		limit = int(min(hook.RateLimit, float64(e.slots(hook))))*2 + 8
	default:
		limit = e.slots(hook)*2 + 8
	}
	// Each fetch is a round trip, so wait until a fair share is free.
	if room := limit - held; room >= limit/4 {
		return room
	}
	return 0
}
