package natsd_test

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/natsd"
)

// password would not survive being read as configuration.
const password = `p$X "}# \`

func config(dir, listen string) natsd.Config {
	return natsd.Config{Dir: dir, Listen: listen, PublisherPassword: "publisher" + password, AuditorPassword: "auditor" + password}
}

func start(t *testing.T, cfg natsd.Config) (*natsd.Server, *broker.Broker) {
	t.Helper()
	s, err := natsd.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	b, err := broker.Open(t.Context(), broker.Config{Options: s.ClientOptions()})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return s, b
}

func connect(t *testing.T, s *natsd.Server, user string) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(s.Addr(), nats.UserInfo(user, user+password), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}

func requireDenied(t *testing.T, conn *nats.Conn, publish, subscribe []string) {
	t.Helper()
	for _, subject := range publish {
		require.NoError(t, conn.Publish(subject, nil))
		require.NoError(t, conn.Flush())
		require.ErrorContains(t, conn.LastError(), `Permissions Violation for Publish to "`+subject+`"`)
	}
	for _, subject := range subscribe {
		_, err := conn.SubscribeSync(subject)
		require.NoError(t, err)
		require.NoError(t, conn.Flush())
		require.ErrorContains(t, conn.LastError(), `Permissions Violation for Subscription to "`+subject+`"`)
	}
}

func TestThePublisherPublishesEventsAndNothingElse(t *testing.T) {
	s, _ := start(t, config(t.TempDir(), "127.0.0.1:0"))
	js := connect(t, s, "publisher")
	ack, err := js.Publish(t.Context(), "hookline.publish.default.order.created", []byte(`{}`))
	require.NoError(t, err)
	require.Equal(t, events.EventsStream, ack.Stream)

	requireDenied(t, js.Conn(),
		[]string{"hookline.log.default.delivery.requested", "$JS.API.STREAM.INFO.HOOKLINE_LOG", broker.ConfigSubjectPrefix + "a"},
		[]string{">", "hookline.publish.>", "hookline.log.>"})
}

func TestTheAuditorReadsTheRecordAndChangesNothing(t *testing.T) {
	s, b := start(t, config(t.TempDir(), "127.0.0.1:0"))
	fact := events.New("acme", "name", &events.SettingChanged{})
	require.NoError(t, b.Record(t.Context(), fact))
	js := connect(t, s, "auditor")
	consumer, err := js.CreateConsumer(t.Context(), events.LogStream, jetstream.ConsumerConfig{Durable: "audit"})
	require.NoError(t, err)
	m, err := consumer.Next(jetstream.FetchMaxWait(time.Minute))
	require.NoError(t, err)
	require.Equal(t, fact.NATSSubject(), m.Subject())
	require.NoError(t, m.DoubleAck(t.Context()))

	const dispatcher = events.LogStream + ".dispatcher"
	requireDenied(t, js.Conn(), []string{
		fact.NATSSubject(), "hookline.publish.default.a",
		"$JS.API.STREAM.PURGE.HOOKLINE_LOG", "$JS.API.STREAM.UPDATE.HOOKLINE_LOG", "$JS.API.STREAM.DELETE.HOOKLINE_LOG",
		"$JS.API.STREAM.MSG.GET.KV_" + broker.ConfigBucket, "$JS.API.CONSUMER.CREATE." + broker.RetryStream + ".a",
		"$JS.API.CONSUMER.CREATE." + dispatcher, "$JS.API.CONSUMER.DELETE." + dispatcher, "$JS.API.CONSUMER.MSG.NEXT." + dispatcher,
		"$JS.ACK." + dispatcher + ".1.1.1.1.0",
	}, []string{">", "$KV.>", b.Conn.NewInbox(), broker.RetryPrefix + ">"})
}

func TestNobodyConnectsWithoutTheirPassword(t *testing.T) {
	s, _ := start(t, config(t.TempDir(), "127.0.0.1:0"))
	for _, login := range [][2]string{{"", ""}, {"hookline", "unset"}, {"auditor", "unset"}, {"auditor", "publisher" + password}} {
		_, err := nats.Connect(s.Addr(), nats.UserInfo(login[0], login[1]))
		require.ErrorIs(t, err, nats.ErrAuthorization, login[0])
	}
}

func TestTheStoreOutlivesTheServer(t *testing.T) {
	cfg := config(t.TempDir(), "")
	cfg.SyncAlways = true
	s, before := start(t, cfg)
	require.Empty(t, s.Addr())
	require.EqualValues(t, natsd.MaxMessage, before.Conn.MaxPayload())
	before.Close()
	s.Stop()

	_, after := start(t, cfg)
	require.Equal(t, before.RecordID, after.RecordID)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for want, cfg := range map[string]natsd.Config{
		"address already in use":       config(t.TempDir(), taken.Addr().String()),
		`"4222" is not a NATS address`: config(t.TempDir(), "4222"),
		"auditor has no password":      {Dir: t.TempDir(), PublisherPassword: password},
	} {
		_, err := natsd.Start(cfg)
		require.ErrorContains(t, err, want)
	}
}
