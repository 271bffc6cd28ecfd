package broker_test

import (
	"strconv"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

func TestDuplicatesAreReportedWithinAndAcrossBatches(t *testing.T) {
	b := brokertest.New(t)
	// A repeated id gives the position of the message that first had it.
	positions := map[rune]uint64{}
	for _, ids := range []string{"abcdefgh", "ijkalmno", "pqrsptuv", "abcdefgh", "zz", "ABCDEFGH"} {
		msgs := numbered("a", len(ids))
		var want []broker.Ack
		for i, id := range ids {
			msgs[i].Header = nats.Header{jetstream.MsgIDHeader: {string(id)}}
			_, seen := positions[id]
			if !seen {
				positions[id] = uint64(len(positions) + 1)
			}
			want = append(want, broker.Ack{Sequence: positions[id], Duplicate: seen})
		}
		require.Equal(t, want, write(t, b, msgs...), ids)
		require.Len(t, msgs[0].Header, 1, "the caller's message is left as it was")
	}
}

func TestAServerWithALowerBatchLimitStillTakesWrites(t *testing.T) {
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{JetStreamLimits: server.JSLimitOpts{MaxBatchSize: 10}}))
	require.EqualValues(t, 11, write(t, b, numbered("a", 11)...)[10].Sequence)
	require.EqualValues(t, 61, write(t, b, numbered("a", 50)...)[49].Sequence)
}

func TestAPublishersUnfinishedBatchesDoNotHoldUpWrites(t *testing.T) {
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{JetStreamLimits: server.JSLimitOpts{MaxBatchInflightPerStream: 2}}))
	for i, m := range numbered("unfinished", 2) {
		m.Header = nats.Header{"Nats-Batch-Id": {strconv.Itoa(i)}, "Nats-Batch-Sequence": {"1"}}
		require.NoError(t, b.Conn.PublishMsg(m))
	}
	require.EqualValues(t, 20, write(t, b, numbered("a", 20)...)[19].Sequence)
}

func TestARunWithAMessageMissingFails(t *testing.T) {
	b := brokertest.NewUnbatched(t)
	acks, err := b.Log.Write(t.Context(), facts(1, 3, 0)...)
	require.NoError(t, err)
	require.Equal(t, []broker.Ack{{Sequence: 1}, {Sequence: 2}, {Sequence: 3}}, acks)

	run := facts(4, 5, 0)
	run[2].Header = nats.Header{jetstream.ExpectedStreamHeader: {"another"}} // The server refuses this one alone.
	_, err = b.Log.Write(t.Context(), run...)
	require.ErrorContains(t, err, "stored 4 of a run of 5")
}

func TestOnAnExternalServerNoFactIsStoredAfterOneThatFailed(t *testing.T) {
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{}))
	run := facts(1, 3, 0)
	run[1].Header = nats.Header{jetstream.ExpectedStreamHeader: {"another"}}
	_, err := b.Log.Write(t.Context(), run...)
	require.Error(t, err)
	state, err := b.Log.State(t.Context())
	require.NoError(t, err)
	require.Less(t, state.Msgs, uint64(2))
}
