package dispatcher

import (
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// nakInterval spaces the bursts. Each delayed nak puts its consumer's timer off
// by 10 ms, so a steady trickle of them would keep every retry from coming due.
const nakInterval = 50 * time.Millisecond

// naks hands waiting deliveries back to their lanes, in bursts.
type naks struct {
	mu    sync.Mutex
	burst []nak
}

type nak struct {
	job   *job
	known progress
}

// add ends j, and has its lane deliver the message again when it is due.
func (n *naks) add(j *job, known progress) {
	j.lane.leaving(1)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.burst = append(n.burst, nak{j, known}); len(n.burst) == 1 {
		time.AfterFunc(nakInterval, n.send)
	}
}

func (n *naks) send() {
	n.mu.Lock()
	burst := n.burst
	n.burst = nil
	n.mu.Unlock()
	for _, each := range burst {
		each.send()
	}
}

func (n nak) send() {
	j, l := n.job, n.job.lane
	defer l.leaving(-1)
	j.mu.Lock()
	spent := l.isLastDelivery(j.delivered)
	j.mu.Unlock()
	if spent {
		// Late heartbeats or early timers have used up deliveries that made no attempt. A new message gets more.
		go j.run.mover.move(j, l.name, n.known)
		return
	}
	j.end(func(msg jetstream.Msg, delivered int) {
		// JetStream adds the present BackOff step, less the first, to the delay. What
		// is left can be negative, which the server takes but the client's own nak does not.
		delay := time.Until(n.known.Due) - l.ackWait(delivered) + l.ackWait(1)
		_ = j.run.Broker.Conn.Publish(msg.Reply(), fmt.Appendf(nil, `-NAK {"delay":%d}`, delay))
	})
}
