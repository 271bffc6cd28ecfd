package operations_test

import (
	"net/http"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// holdToOrders fills the catalogue with orders/create, and turns the check on.
func holdToOrders(c *harness.Client) {
	c.Must(http.StatusCreated, "POST", "/api/EventType",
		`{"name": "orders/create", "schema": {"properties": {"total": {"type": "number"}}}, "examples": [{"total": 1.10, "note": "<&>"}]}`, nil)
	c.Must(http.StatusOK, "PUT", "/api/Setting/EventTypeCheck", `{"value": "schemas"}`, nil)
}

func TestTheCatalogueSurvivesARestoreAndARebuild(t *testing.T) {
	t.Parallel()
	old, receiver := harness.Start(t), harness.NewReceiver(t, harness.Statuses(200))
	holdToOrders(old.Client)
	hook := old.AddWebhook(receiver.URL, nil)
	want := old.Must(http.StatusOK, "GET", "/api/EventType", nil, nil).Body
	file, _ := backUp(t, old)

	s := harness.New(t)
	restore(t, file, s)
	s.Start()
	output, code := s.Command("rebuild")
	require.Zero(t, code, output)
	require.Equal(t, string(want), string(s.Must(http.StatusOK, "GET", "/api/EventType", nil, nil).Body))
	s.Must(http.StatusBadRequest, "POST", "/api/Event", `{"type": "orders/create", "data": {"total": "1"}}`, nil)
	s.Must(http.StatusAccepted, "POST", hook.Path()+"/Test", `{"type": "orders/create"}`, nil)
	s.AwaitLogs(1, "status==delivered")
	require.Equal(t, []string{`{"total":1.10,"note":"<&>"}`}, bodies(receiver.Requests()))
}

func TestTheCheckHoldsForASourceInAnotherCopyAndSparesHooklinesOwnEvents(t *testing.T) {
	t.Parallel()
	server := harness.StartNATS(t, "")
	_, js := harness.Connect(t, server.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.>"}})
	require.NoError(t, err)
	external := harness.Flag("nats-url", server.URL)
	s := harness.Start(t, external, harness.Flag("services", "projector,query"))
	harness.Start(t, external, harness.Flag("services", "ingest,dispatcher"), harness.Flag("source", "app.{scheme}.{type}"))
	holdToOrders(s.Client)
	s.AddWebhook(harness.NewReceiver(t, harness.Statuses(400)).URL, harness.Object{"policy": "github"})
	s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, harness.Object{"eventTypes": []string{events.EventWebhookFailing}})

	for _, m := range [][3]string{{"unknown", "other", `{}`}, {"broken", "orders/create", `{"total": "1"}`}, {"good", "orders/create", `{"total": 1}`}} {
		_, err := js.Publish(t.Context(), "app.default."+m[1], []byte(m[2]), jetstream.WithMsgID(m[0]))
		require.NoError(t, err)
	}
	require.Equal(t, events.EventWebhookFailing, s.AwaitLogs(1, "status==delivered")[0].EventType)
	require.Equal(t, 1, s.Count("eventId==good"))
	for id, reason := range map[string]string{"unknown": "not in the catalogue", "broken": `"/total"`} {
		var event struct{ Status, Reason string }
		s.Must(http.StatusOK, "GET", "/api/Event/"+id, nil, &event)
		require.Equal(t, "rejected", event.Status)
		require.Contains(t, event.Reason, reason)
	}
}
