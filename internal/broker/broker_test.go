package broker_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

const patience = time.Minute

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
	}
	return value
}

// numbered returns messages of HOOKLINE_EVENTS whose bodies count from 1.
func numbered(eventType string, count int) []*nats.Msg {
	msgs := make([]*nats.Msg, count)
	for i := range msgs {
		msgs[i] = &nats.Msg{Subject: events.PublishSubject("acme", eventType), Data: []byte(strconv.Itoa(i + 1))}
	}
	return msgs
}

func write(t *testing.T, b *broker.Broker, msgs ...*nats.Msg) []broker.Ack {
	t.Helper()
	acks, err := b.Events.Write(t.Context(), msgs...)
	require.NoError(t, err)
	return acks
}

func TestTheRecordRefusesToDeleteAFact(t *testing.T) {
	b := brokertest.New(t)
	fact := events.New("acme", "name", &events.SettingChanged{Name: "name", Value: "value"})
	require.NoError(t, b.Record(t.Context(), fact))

	require.ErrorContains(t, b.Log.DeleteMsg(t.Context(), 1), "not permitted")
	require.ErrorContains(t, b.Log.SecureDeleteMsg(t.Context(), 1), "not permitted")
	_, err := b.JS.PublishMsg(t.Context(), &nats.Msg{Subject: fact.NATSSubject(), Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupAll}}})
	require.ErrorContains(t, err, "not permitted")
	config := b.Log.CachedInfo().Config
	config.DenyDelete = false
	_, err = b.JS.UpdateStream(t.Context(), config)
	require.ErrorContains(t, err, "deny message deletes")
	require.Equal(t, []events.Fact{fact}, brokertest.Facts(t, b))
}

func TestCopiesShareTheRecordAndItsNotes(t *testing.T) {
	s := brokertest.Server(t, server.Options{})
	first, second := brokertest.Connect(t, s), brokertest.Connect(t, s)
	require.Equal(t, first.RecordID, second.RecordID)
	require.NotEqual(t, first.RecordID, brokertest.New(t).RecordID)

	_, found, err := second.Position(t.Context(), broker.IngestPosition)
	require.NoError(t, err)
	require.False(t, found)
	require.NoError(t, first.SavePosition(t.Context(), broker.IngestPosition, 7))
	position, found, err := second.Position(t.Context(), broker.IngestPosition)
	require.NoError(t, err)
	require.True(t, found)
	require.EqualValues(t, 7, position)
}

func TestTheLargestPayloadFitsAStockServerAsAFact(t *testing.T) {
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{}))
	payload := make([]byte, b.MaxPayload())
	for i := range payload {
		payload[i] = '\n'
	}
	require.NoError(t, b.Record(t.Context(), events.NewLog("acme", events.Request{Payload: string(payload)})))
}
