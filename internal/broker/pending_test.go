package broker_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

// slowLeader answers as a replicated stream that has the id of the message "x" in process, until it has stored an "n".
type slowLeader struct {
	refused chan struct{}
	mu      sync.Mutex
	stored  string
}

func (l *slowLeader) answer(m *nats.Msg) {
	l.mu.Lock()
	defer l.mu.Unlock()
	answer := `{"error": {"code": 409, "err_code": 10158}}`
	switch {
	case m.Header.Get("Nats-Batch-Id") != "":
	case string(m.Data) == "x" && !strings.Contains(l.stored, "n"):
		broker.Signal(l.refused)
	default:
		l.stored += string(m.Data)
		answer = fmt.Sprintf(`{"stream": "leader", "seq": %d}`, len(l.stored))
	}
	_ = m.Respond([]byte(answer)) // Only a batch's last message asks.
}

func TestAnIDInProcessHoldsUpItsOwnWriteAlone(t *testing.T) {
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{}))
	toLeader := func(bodies string) (msgs []*nats.Msg) {
		for _, body := range bodies {
			msgs = append(msgs, &nats.Msg{Subject: "leader", Data: []byte{byte(body)}})
		}
		return msgs
	}
	// The record takes nothing past a message that may be lost.
	for want, stream := range map[string]*broker.Stream{"abcdefgnx": b.Events, "abcnxdefg": b.Log} {
		leader := &slowLeader{refused: make(chan struct{}, 1)}
		listening, err := b.Conn.Subscribe("leader", leader.answer)
		require.NoError(t, err)
		var neighbour sync.WaitGroup
		neighbour.Go(func() {
			<-leader.refused
			_, err := stream.Write(t.Context(), toLeader("n")...)
			assert.NoError(t, err)
		})
		acks, err := stream.Write(t.Context(), toLeader("abcxdefg")...)
		broker.Signal(leader.refused)
		neighbour.Wait()
		require.NoError(t, cmp.Or(err, listening.Unsubscribe()))

		leader.mu.Lock()
		assert.Equal(t, want, leader.stored)
		leader.mu.Unlock()
		for i, body := range "abcxdefg" {
			require.Equal(t, broker.Ack{Sequence: uint64(strings.IndexRune(want, body) + 1)}, acks[i])
		}
	}
}
