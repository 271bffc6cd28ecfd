package broker_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

// facts are messages for the record, each starting with the position that it should get.
func facts(first, count, padding int) []*nats.Msg {
	msgs := make([]*nats.Msg, count)
	for i := range msgs {
		msgs[i] = &nats.Msg{Subject: "hookline.log.acme.a", Data: []byte(strconv.Itoa(first+i) + strings.Repeat(" ", padding))}
	}
	return msgs
}

func TestAFollowerOfOwnWritesGetsEachMessageOnceAndInOrder(t *testing.T) {
	for name, b := range map[string]*broker.Broker{
		"embedded": brokertest.New(t), "shared": brokertest.Connect(t, brokertest.Server(t, server.Options{})),
	} {
		t.Run(name, func(t *testing.T) {
			record := func(msgs ...*nats.Msg) {
				_, err := b.Log.Write(t.Context(), msgs...)
				require.NoError(t, err)
			}
			behindItsBack := func(position int) {
				_, err := b.JS.PublishMsg(t.Context(), facts(position, 1, 0)[0])
				require.NoError(t, err)
			}
			record(facts(1, 5, 0)...)
			got, next := make(chan broker.Message), 3
			brokertest.Run(t, func(ctx context.Context) error {
				return b.Log.FollowOwn(ctx, 2, time.Millisecond, func(batch []broker.Message) error {
					for _, m := range batch {
						select {
						case got <- m:
						case <-ctx.Done():
						}
					}
					return nil
				})
			})
			expectThrough := func(last int) {
				t.Helper()
				for ; next <= last; next++ {
					m := receive(t, got)
					require.EqualValues(t, next, m.Sequence)
					require.Equal(t, strconv.Itoa(next), strings.TrimSpace(string(m.Data)))
				}
			}
			expectThrough(5)

			record(facts(6, 20, 0)...)
			expectThrough(25)

			// As after a write that failed and was stored all the same: between two others, and last.
			record(facts(26, 1, 0)...)
			behindItsBack(27)
			record(facts(28, 1, 0)...)
			behindItsBack(29)
			expectThrough(29)

			once := facts(30, 1, 0)[0]
			once.Header = nats.Header{jetstream.MsgIDHeader: {"once"}}
			record(once, once, facts(31, 1, 0)[0])
			expectThrough(31)

			// More than memory holds, while the follower is stuck.
			record(facts(32, 1, 0)...)
			record(facts(33, 80, 512<<10)...)
			expectThrough(112)
		})
	}
}
