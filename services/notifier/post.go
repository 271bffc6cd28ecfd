package notifier

import (
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// maxQueued is how many mails of a topic wait apart under an interval of zero.
// The last one gathers any more, which keeps a stored outbox under 1 MiB.
const maxQueued = 500

// outbox holds a topic's unsent mail.
type outbox struct {
	Topic topic    `json:"topic"`
	Queue []digest `json:"queue"`
	// Through is the last fact taken in. Outboxes are saved before the
	// position, so after a crash some facts come again.
	Through uint64    `json:"through"`
	Sent    time.Time `json:"sent,omitzero"`

	// sending is set while Queue[0] is on the wire and must not grow.
	sending   bool
	pause     time.Duration
	notBefore time.Time
	// version rises with each change of the exported fields.
	version, savedVersion int
}

// post is the state of one run: every outbox, and how far the record has been read into them.
type post struct {
	interval time.Duration
	// arrived wakes the sender, and departed the saver.
	arrived, departed chan struct{}

	mu                      sync.Mutex
	outboxes                map[topic]*outbox
	position, savedPosition uint64
}

func newPost(interval time.Duration) *post {
	return &post{interval: interval, arrived: make(chan struct{}, 1), departed: make(chan struct{}, 1), outboxes: map[topic]*outbox{}}
}

// add takes in the mail for the fact at sequence.
func (p *post) add(t topic, d digest, sequence uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	box := p.outboxes[t]
	if box == nil {
		box = &outbox{Topic: t}
		p.outboxes[t] = box
	}
	if sequence <= box.Through {
		return
	}
	box.Through = sequence
	box.version++
	last := len(box.Queue) - 1
	switch {
	case last < 0, last == 0 && box.sending, p.interval == 0 && len(box.Queue) < maxQueued:
		box.Queue = append(box.Queue, d)
	default:
		box.Queue[last] = box.Queue[last].plus(d)
	}
	broker.Signal(p.arrived)
}

// forget drops the mail from before sequence about a webhook or a scheme that fact deletes.
func (p *post) forget(fact events.Fact, sequence uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	empty := func(box *outbox) {
		if box != nil && box.Through < sequence {
			box.Queue, box.Through, box.Sent, box.sending = nil, sequence, time.Time{}, false
			box.version++
		}
	}
	switch data := fact.Data.(type) {
	case *events.WebhookDeleted:
		for _, k := range []kind{retrying, exhausted, disabled} {
			empty(p.outboxes[topic{fact.Scheme, data.Webhook.ID, k}])
		}
	case *events.SchemeDeleted:
		for t, box := range p.outboxes {
			if t.Scheme == fact.Scheme {
				empty(box)
			}
		}
	}
}

// advance notes that every fact up to sequence has been taken in.
func (p *post) advance(sequence uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.position = max(p.position, sequence)
}

func (p *post) reached() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.position
}

// due returns the topics that may send a mail now, the longest wait first.
func (p *post) due(now time.Time) []topic {
	p.mu.Lock()
	defer p.mu.Unlock()
	var topics []topic
	for t, box := range p.outboxes {
		if len(box.Queue) > 0 && p.rested(box, now) && !now.Before(box.notBefore) {
			topics = append(topics, t)
		}
	}
	slices.SortFunc(topics, func(a, b topic) int { return p.outboxes[a].Queue[0].First.Compare(p.outboxes[b].Queue[0].First) })
	return topics
}

func (p *post) rested(box *outbox, now time.Time) bool { return !now.Before(box.Sent.Add(p.interval)) }

// take returns a topic's next mail. It stays in the outbox until settle or putOff.
func (p *post) take(t topic) (digest, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	box := p.outboxes[t]
	if box == nil || len(box.Queue) == 0 {
		return digest{}, false
	}
	box.sending = true
	return box.Queue[0], true
}

// settle removes the taken mail, and starts an interval at sent. The zero time starts none.
func (p *post) settle(t topic, sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if box := p.outboxes[t]; box != nil && box.sending {
		box.Queue, box.Sent, box.sending, box.pause = slices.Delete(box.Queue, 0, 1), sent, false, 0
		box.version++
		broker.Signal(p.departed)
	}
}

// putOff keeps the taken mail, and lets other topics go first for a while.
func (p *post) putOff(t topic, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	box := p.outboxes[t]
	if box == nil || !box.sending {
		return
	}
	box.sending, box.pause = false, longer(box.pause)
	box.notBefore = now.Add(box.pause)
	if p.interval > 0 && len(box.Queue) == 2 {
		box.Queue = []digest{box.Queue[0].plus(box.Queue[1])}
		box.version++
	}
}
