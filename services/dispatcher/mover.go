package dispatcher

import (
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Callers of move wait while this much is still to be written.
const (
	maxMoves     = 2000
	maxMoveBytes = 8 << 20
)

// mover copies jobs' messages into lanes, in the order given, and then acknowledges them.
type mover struct {
	run *run

	mu      sync.Mutex
	room    sync.Cond
	queue   []move
	bytes   int
	writing bool
}

type move struct {
	job  *job
	lane laneName
	msg  *nats.Msg
}

func newMover(r *run) *mover {
	m := &mover{run: r}
	m.room.L = &m.mu
	return m
}

// move ends j. known is its log's progress, if it has any.
func (m *mover) move(j *job, to laneName, known progress) {
	j.ticket.release()
	msg := &nats.Msg{Subject: to.subject(j.endpoint.key), Header: nats.Header{}, Data: j.data}
	if known != (progress{}) {
		msg.Header.Set(progressHeader, string(known.encode()))
	}
	// The id names the message that is being moved, so a move that a crash repeats is dropped.
	origin := "log:"
	if j.lane != nil {
		origin = "lane:"
	}
	msg.Header.Set(jetstream.MsgIDHeader, origin+strconv.FormatUint(j.sequence, 10))

	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) >= maxMoves || m.bytes >= maxMoveBytes {
		m.room.Wait()
	}
	m.queue, m.bytes = append(m.queue, move{j, to, msg}), m.bytes+len(msg.Data)
	if !m.writing {
		m.writing = true
		go m.write()
	}
}

func (m *mover) write() {
	for {
		m.mu.Lock()
		moves := m.queue
		m.queue, m.bytes, m.writing = nil, 0, len(moves) > 0
		m.room.Broadcast()
		m.mu.Unlock()
		if len(moves) == 0 {
			return
		}
		msgs := make([]*nats.Msg, len(moves))
		for i, each := range moves {
			msgs[i] = each.msg
		}
		_, err := m.run.Broker.Retry.WritePatiently(m.run.working, msgs...)
		finishMoves(moves, err)
	}
}

func finishMoves(moves []move, err error) {
	for _, each := range moves {
		if err != nil {
			each.job.drop()
			continue
		}
		each.job.endpoint.openLane(each.lane)
		if each.job.lane == nil {
			each.job.ack()
		} else {
			go each.job.ack() // It waits for an answer.
		}
	}
}
