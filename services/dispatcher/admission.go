package dispatcher

import (
	"runtime"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/broker"
)

// ticketLife is the longest that one request can hold up another's start.
const ticketLife = 100 * time.Millisecond

// admission keeps the dispatcher from beginning work faster than the machine
// finishes it. A job holds a ticket until its request is answered, but never
// longer than ticketLife: quick receivers set the pace, and slow ones cannot.
type admission chan struct{}

func newAdmission() admission { return make(admission, 256*max(runtime.GOMAXPROCS(0), 2)) }

func (a admission) full() bool { return len(a) == cap(a) }

// admit waits for a ticket.
func (a admission) admit(j *job) {
	j.ticket.release()
	a <- struct{}{}
	admitted := time.Now()
	t := &j.ticket
	t.mu.Lock()
	defer t.mu.Unlock()
	t.from = a
	t.timer = time.AfterFunc(ticketLife, func() {
		t.release()
		for j.lane == nil && j.endpoint.evict(j, time.Since(admitted)) {
			time.Sleep(ticketLife)
		}
	})
}

type ticket struct {
	mu    sync.Mutex
	from  admission
	timer *time.Timer
}

func (t *ticket) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.from != nil {
		t.timer.Stop()
		<-t.from
		t.from = nil
	}
}

// lookahead knows from which position on the record's requests are all for one
// scheme, and for one webhook. Before there, somebody else may be waiting.
type lookahead struct {
	mu                        sync.Mutex
	last                      broker.Hint
	schemeSince, webhookSince uint64
}

func (l *lookahead) note(h broker.Hint) {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := func(old uint64, several, same bool) uint64 {
		switch {
		case several:
			return h.Last + 1
		case same:
			return old
		default:
			return h.First
		}
	}
	l.schemeSince = since(l.schemeSince, h.Scheme == "", h.Scheme == l.last.Scheme)
	l.webhookSince = since(l.webhookSince, h.Webhook == uuid.Nil, h.Scheme == l.last.Scheme && h.Webhook == l.last.Webhook)
	l.last = h
}

// othersBehind reports whether another scheme, and another webhook, may have a request past this position.
func (l *lookahead) othersBehind(position uint64) (scheme, webhook bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unknown := l.last.Last == 0
	return unknown || position < l.schemeSince, unknown || position < l.webhookSince
}
