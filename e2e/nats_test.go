package e2e_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

func TestTheRetryPolicyIsTheConsumersOnAStockNATSServer(t *testing.T) {
	t.Parallel()
	n := harness.StartNATS(t, "")
	s := harness.Start(t, harness.Flag("nats-url", n.URL))
	_, js := harness.Connect(t, n.URL)
	timers := func() (all []jetstream.ConsumerConfig) {
		stream, err := js.Stream(t.Context(), broker.RetryStream)
		require.NoError(t, err)
		for info := range stream.ListConsumers(t.Context()).Info() {
			all = append(all, info.Config)
		}
		return all
	}
	r, hook := receive(t, s.Client, harness.Statuses(500), object{"policy": waits("200ms", "1h", "3h")})
	_, err := js.Publish(t.Context(), "hookline.publish.default.a", []byte("1"), jetstream.WithMsgID("first"))
	require.NoError(t, err)
	s.AwaitLog("first", events.Retrying, 2)

	all := timers()
	at := slices.IndexFunc(all, func(c jetstream.ConsumerConfig) bool { return len(c.BackOff) > 0 })
	require.GreaterOrEqual(t, at, 0)
	require.Equal(t, 4, all[at].MaxDeliver)
	require.Equal(t, []time.Duration{200 * time.Millisecond, time.Hour, 3 * time.Hour}, all[at].BackOff)

	r.Play(harness.Statuses(500, 200))
	s.AwaitLog(s.Publish("a", "2"), events.Delivered, 2)
	s.Must(204, "DELETE", hook.Path(), nil, nil)
	s.AwaitLog("first", events.Cancelled, 2)
	harness.Until(t, "empty timers to be removed", func() bool { return len(timers()) == 0 })

	record, err := js.Stream(t.Context(), events.LogStream)
	require.NoError(t, err)
	require.ErrorContains(t, record.DeleteMsg(t.Context(), 1), "not permitted", "even with every right")
}

func requireDenied(t *testing.T, connect func(...nats.Option) (*nats.Conn, jetstream.JetStream), publish, subscribe []string) {
	t.Helper()
	violations := make(chan error, 1)
	conn, _ := connect(nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err }))
	denied := func(subject string, err error) {
		require.NoError(t, err)
		select {
		case err := <-violations:
			require.True(t, errors.Is(err, nats.ErrPermissionViolation), "%s: %v", subject, err)
			require.ErrorContains(t, err, subject)
		case <-time.After(harness.Patience):
			t.Fatalf("%s is allowed", subject)
		}
	}
	for _, subject := range publish {
		denied(subject, conn.PublishRequest(subject, nats.NewInbox(), []byte(`{"seq":1}`)))
	}
	for _, subject := range subscribe {
		_, err := conn.SubscribeSync(subject)
		denied(subject, err)
	}
}

func TestNATSUsersHaveNarrowRights(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	receive(t, s.Client, harness.Statuses(200), nil)
	_, err := nats.Connect(s.NATSAddr)
	require.ErrorIs(t, err, nats.ErrAuthorization)

	publish := []string{
		"hookline.log.default.delivery.requested", "hookline.dead.default.x", "hookline.retry.0.first.default.x", broker.PaceSubject, broker.LoadPrefix + "backlogs",
		"$JS.API.STREAM.MSG.DELETE.HOOKLINE_LOG", "$JS.API.STREAM.PURGE.HOOKLINE_LOG",
		"$JS.API.STREAM.UPDATE.HOOKLINE_LOG", "$JS.API.STREAM.DELETE.HOOKLINE_LOG", "$JS.API.STREAM.CREATE.MINE",
		"$JS.API.CONSUMER.DELETE.HOOKLINE_LOG.dispatcher", "$JS.API.CONSUMER.MSG.NEXT.HOOKLINE_LOG.dispatcher",
		"$JS.API.CONSUMER.CREATE.HOOKLINE_LOG.dispatcher", "$JS.API.CONSUMER.DURABLE.CREATE.HOOKLINE_LOG.dispatcher",
		"$JS.API.CONSUMER.PAUSE.HOOKLINE_LOG.dispatcher", "$JS.ACK.HOOKLINE_LOG.dispatcher.1.1.1.1.0",
		"$JS.API.STREAM.MSG.GET.KV_HOOKLINE_CONFIG", "$JS.API.DIRECT.GET.KV_HOOKLINE_CONFIG",
		"$JS.API.CONSUMER.CREATE.KV_HOOKLINE_CONFIG.mine", "$KV.HOOKLINE_CONFIG.key",
	}
	subscribe := []string{">", "$KV.>", "_HOOKLINE.>", "$JS.>", "hookline.retry.>", "hookline.publish.>"}
	requireDenied(t, s.Auditor, append(publish, "hookline.publish.default.a"), subscribe)
	requireDenied(t, s.Publisher, append(publish, "$JS.API.STREAM.MSG.GET.HOOKLINE_LOG"), append(subscribe, "hookline.log.>"))

	// A publisher's acknowledgment must not land in the record, whatever reply subject it names.
	conn, js := s.Publisher()
	require.NoError(t, conn.PublishRequest("hookline.publish.default.a", "hookline.log.default.stray", []byte("1")))
	_, err = js.Publish(t.Context(), "hookline.publish.default.a", []byte("2"))
	require.NoError(t, err)
	s.AwaitLogs(2, "status==delivered")
	require.Empty(t, s.Facts("hookline.log.default.stray"))
	require.Len(t, s.Facts("hookline.log.default.delivery.finished"), 2, "the auditor reads the record")
}
