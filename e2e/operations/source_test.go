package operations_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/services/ingest/source"
)

func TestEventsComeFromTheTeamsOwnStream(t *testing.T) {
	t.Parallel()
	server := harness.StartNATS(t, "")
	_, js := harness.Connect(t, server.URL)
	create := func() {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.>"}, Duplicates: 100 * time.Millisecond})
		require.NoError(t, err)
	}
	// The team's stream drops an id within its own window, so publish until that has passed.
	publish := func(subject, id, body string) {
		harness.Until(t, "APP to take "+id, func() bool {
			ack, err := js.Publish(t.Context(), subject, []byte(body), jetstream.WithMsgID(id))
			require.NoError(t, err)
			return !ack.Duplicate
		})
	}
	create()
	publish("app.default.order.created", "history", `"history"`)

	external := harness.Flag("nats-url", server.URL)
	require.Contains(t, refusal(t, external, harness.Flag("source", "APS:app.{scheme}.{type}")), "--source: read the stream APS")
	s := harness.Start(t, external, harness.Flag("source", "app.{scheme}.{type}"))
	s.Must(http.StatusCreated, "POST", "/api/Scheme", harness.Object{"id": "acme", "name": "Acme"}, nil)
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	s.AddWebhook(receiver.URL, nil)
	s.In("acme").AddWebhook(receiver.URL, nil)

	publish("app.default.order.created", "1", `"default"`)
	publish("app.acme.order.created", "1", `"acme"`)
	publish("app.ACME.order.created", "1", `"a repeat"`)
	publish("app.default.big", "big", `"`+strings.Repeat("x", 1<<20-400)+`"`)
	publish("app.default.note", "", `"no id"`)
	require.Equal(t, "order.created", s.AwaitLog("1", events.Delivered, 1).EventType)
	require.Equal(t, `"acme"`, s.In("acme").AwaitLog("1", events.Delivered, 1).Data)
	s.AwaitLogs(2, "status==delivered")
	require.Contains(t, string(s.Must(http.StatusOK, "GET", "/api/Event/big", nil, nil).Body), "rejected")
	s.Must(http.StatusNotFound, "GET", "/api/Event/history", nil, nil)
	harness.Until(t, "the relayed copies to go", func() bool { return streamInfo(t, js, source.Stream).State.Msgs == 0 })

	// With the events purged and NATS restarted, no id is remembered.
	s.Stop()
	published, err := js.Stream(t.Context(), events.EventsStream)
	require.NoError(t, err)
	require.NoError(t, published.Purge(t.Context()))
	server.Kill()
	server.Start()
	_, js = harness.Connect(t, server.URL)
	publish("app.default.note", "2", `"while stopped"`)
	s.Start()
	s.AwaitLog("2", events.Delivered, 1)

	// As after a restore, which leaves the staging stream out.
	s.Stop()
	require.NoError(t, js.DeleteStream(t.Context(), source.Stream))
	publish("app.default.note", "3", `"after a restore"`)
	s.Start()
	s.AwaitLog("3", events.Delivered, 1)

	require.NoError(t, js.DeleteStream(t.Context(), "APP"))
	create()
	publish("app.default.note", "4", `"in a new stream"`)
	s.AwaitLog("4", events.Delivered, 1)
	require.ElementsMatch(t, []string{`"default"`, `"acme"`, `"no id"`, `"while stopped"`, `"after a restore"`, `"in a new stream"`}, bodies(receiver.Requests()))

	narrowed := harness.NewReceiver(t, harness.Statuses(200))
	s.AddWebhook(narrowed.URL, harness.Object{"channels": []string{"eu"}})
	_, err = js.PublishMsg(t.Context(), &nats.Msg{Subject: "app.default.note", Data: []byte(`"in eu"`), Header: nats.Header{"hookline-channels": {"us, eu"}}})
	require.NoError(t, err)
	require.Equal(t, `"in eu"`, narrowed.Await(1)[0].Body)
}
