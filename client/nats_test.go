package client_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server/servertest"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

func TestABatchOverNATSIsAtomic(t *testing.T) {
	r := newRig(t)
	conn := r.connect(t)
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{})
	require.NoError(t, err)
	receipts, err := publisher.PublishBatch(t.Context(), numbered("e-", 100))
	require.NoError(t, err)
	assert.Len(t, receipts, 100)
	assert.EqualValues(t, 2, conn.Stats().InMsgs, "only a batch's first and last messages are answered")
	assert.NoError(t, conn.LastError(), "a missing right would show here")
}

func TestWhatNATSCannotCarryRefusesTheBatch(t *testing.T) {
	r := newRig(t)
	conn := r.connect(t)
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{})
	require.NoError(t, err)
	huge := client.Event{Type: "a", Data: []byte(`"` + strings.Repeat("x", int(conn.MaxPayload())) + `"`)}
	_, err = publisher.PublishBatch(t.Context(), append(numbered("e-", 2), huge))
	require.ErrorIs(t, err, nats.ErrMaxPayload)
	assert.Zero(t, conn.Stats().OutMsgs)

	_, err = client.NewNATSPublisher(conn, client.NATSConfig{Scheme: "a.b"})
	assert.ErrorContains(t, err, "not a scheme id")
}

func TestPublishingOverNATSRidesOutARestart(t *testing.T) {
	t.Parallel()
	settings := servertest.Settings(t)
	first, stop := servertest.Start(t, settings)
	conn := rigOn(t, first).connect(t, nats.ReconnectWait(20*time.Millisecond), nats.MaxReconnects(-1))
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{AckTimeout: 500 * time.Millisecond, PublishAttempts: 30})
	require.NoError(t, err)
	stop()
	eventually(t, conn.IsReconnecting)

	failure := make(chan error, 1)
	go func() {
		_, err := publisher.PublishBatch(t.Context(), numbered("e-", 10))
		failure <- err
	}()
	eventually(t, func() bool { return conn.Stats().OutMsgs > 1 }) // The first try has timed out.
	settings.NATSListen = first.NATSAddr
	second, _ := servertest.Start(t, settings)
	require.NoError(t, <-failure)
	assert.Len(t, rigOn(t, second).unmatchedUpTo(t, "e-9"), 10)

	conn.Close()
	_, err = publisher.Publish(t.Context(), client.Event{Type: "a", Data: []byte("1")})
	assert.ErrorIs(t, err, nats.ErrConnectionClosed)
}

func TestOnlyARefusalThatPassesIsTriedAgainOverNATS(t *testing.T) {
	conn, err := nats.Connect(brokertest.Server(t, server.Options{}).ClientURL())
	require.NoError(t, err)
	defer conn.Close()
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{})
	require.NoError(t, err)
	for refusal, passes := range map[string]bool{
		`{"code": 429, "err_code": 10167, "description": "too many requests"}`:                    true,
		`{"code": 409, "err_code": 10158, "description": "duplicate message id is in process"}`:   true,
		`{"code": 400, "err_code": 10054, "description": "message size exceeds maximum allowed"}`: false,
	} {
		answer := `{"error": ` + refusal + `}`
		stream, err := conn.Subscribe("hookline.publish.>", func(m *nats.Msg) {
			assert.NoError(t, m.Respond([]byte(answer)))
			answer = `{"stream": "events", "seq": 1}`
		})
		require.NoError(t, err)
		_, err = publisher.Publish(t.Context(), client.Event{Type: "a", Data: []byte("1")})
		assert.Equal(t, passes, err == nil, refusal)
		require.NoError(t, stream.Unsubscribe())
	}
}
