package operations_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestATransformedEventIsSentKeptAndErased(t *testing.T) {
	t.Parallel()
	t.Run("inline in PostgreSQL", func(t *testing.T) {
		t.Parallel()
		transformationWorks(t, harness.Start(t, harness.Flag("database-url", viewstest.PostgresURL(t))), false)
	})
	t.Run("sealed in SQLite", func(t *testing.T) {
		t.Parallel()
		transformationWorks(t, harness.Start(t, harness.Flag("default-payloads", "sealed")), true)
	})
}

func transformationWorks(t *testing.T, s *harness.Server, sealed bool) {
	const shaping = `{"text": "Shaped " + data}`
	shape := func(payload string) string { return `{"text":"Shaped ` + payload[1:] + `}` }
	plain, chat := harness.NewReceiver(t, quoting(200)), harness.NewReceiver(t, quoting(503))
	s.AddWebhook(plain.URL, harness.Object{"eventTypes": []string{"both"}})
	hook := s.AddWebhook(chat.URL, harness.Object{"transform": shaping, "policy": harness.Object{"schedule": []string{}}})
	chat.Expect(hook.Secret)
	ofHook := "webhookId==" + hook.ID.String() + ",inProgress==false,"

	t.Log("The log holds what was sent and signed, and the event what was published.")
	both := publishAbout(s.Client, "bob", "both", "both", keptMarker)
	alone := publishAbout(s.Client, "ann", "alone", "alone", erasedMarker)
	require.Equal(t, both, plain.Await(1)[0].Body)
	require.ElementsMatch(t, []string{shape(both), shape(alone)}, bodies(chat.Await(2)))
	log := s.AwaitLogs(1, ofHook+"eventId==alone")[0]
	require.Equal(t, []any{shape(alone), true}, []any{log.Data, log.Transformed})
	s.AwaitLogs(3, "inProgress==false")
	require.Equal(t, []string{alone, both}, []string{awaitEvent(t, s.Client, "alone", "matched").Data, awaitEvent(t, s.Client, "both", "matched").Data})
	require.Equal(t, []int{2, 1}, []int{s.Count("data@=Shaped"), s.Count("data!@=Shaped")})
	var found []client.EventOutcome
	s.Must(200, "GET", "/api/Event?filters=data!@=Shaped", nil, &found)
	require.Len(t, found, 2)
	var usage []client.Usage
	s.Must(200, "GET", "/api/Usage?step=1d", nil, &usage)
	var counted, size int64
	for _, day := range usage {
		counted, size = counted+day.Events, size+day.Bytes
	}
	require.Equal(t, []int64{2, int64(len(both + alone))}, []int64{counted, size})

	t.Log("A manual retry sends the same bytes, whatever the transformation is by then.")
	s.Change(hook, harness.Object{"transform": `{"a": 1}[data]`})
	chat.Play(quoting(200))
	s.Retry(log.ID)
	require.Equal(t, shape(alone), s.AwaitLog("alone", events.Delivered, 2).WebhookAttempts[1].Response)

	t.Log("One that fails ends its log at once, even in a pause, and leaves nothing to retry.")
	s.Change(hook, harness.Object{"status": "paused"})
	broken := publishAbout(s.Client, "ann", "broken", "broken", erasedMarker)
	failed := s.AwaitLog("broken", events.Failed, 0)
	require.Equal(t, []string{"", "no such key, at character 9"}, []string{failed.Data, failed.TransformError})
	require.Contains(t, string(s.Must(200, "GET", "/api/Audit", nil, nil).Body), "the transformation failed: no such key")
	require.Contains(t, string(s.Must(409, "POST", "/api/WebhookLog/RetryWebhook", []string{failed.ID.String()}, nil).Body), "transformation failed")
	requireCount := func(want int, action string) {
		t.Helper()
		require.JSONEq(t, fmt.Sprintf(`{"count": %d}`, want), string(s.Must(202, "POST", hook.Path()+action, harness.Object{"since": "2000-01-01"}, nil).Body))
	}
	requireCount(1, "/Recover") // The event "both".

	t.Log("Each replay tries again, until the transformation is mended.")
	requireCount(1, "/Replay")
	requireCount(1, "/Replay")
	s.AwaitLogs(3, ofHook+"transformError!=null")
	s.Change(hook, harness.Object{"transform": shaping, "status": "active"})
	requireCount(1, "/Replay")
	require.Equal(t, shape(broken), s.AwaitLogs(1, "eventId==broken,status==delivered")[0].WebhookAttempts[0].Response)
	requireCount(0, "/Replay")

	t.Log("A test is transformed too.")
	s.Must(202, "POST", hook.Path()+"/Test", harness.Object{"type": "tested", "data": keptMarker}, nil)
	require.Equal(t, shape(`"`+keptMarker+`"`), s.AwaitLogs(1, "eventType==tested,status==delivered")[0].WebhookAttempts[0].Response)
	require.Equal(t, sealed, len(filesWith(t, s.Dir, "MARKER")) == 0)
	require.Contains(t, string(s.Must(200, "GET", "/api/Audit", nil, nil).Body), `"eventPayload":"\"`+erasedMarker)
	require.NotContains(t, string(s.Must(200, "GET", "/api/Audit/Export?withoutPayloads=true", nil, nil).Body), "MARKER")

	t.Log("An erasure takes both the payload and the body, and a rebuild brings neither back.")
	require.Equal(t, 5, erase(s.Client, harness.Object{"subjectId": "ann"}).Logs)
	requireNoRouteShows(t, s.Client)
	s.AwaitLogs(8, "inProgress==false,retryRequestedDate==null")
	before := s.Logs("")
	output, code := s.Command("rebuild")
	require.Zero(t, code, output)
	require.Equal(t, before, s.Logs(""))

	t.Log("A poll gets the body too, and passes over an event that has none.")
	polled := s.AddWebhook(events.PollURL, harness.Object{"transform": shaping, "eventTypes": []string{"polled"}})
	s.Publish("polled", "7")
	fetched := publishAbout(s.Client, "bob", "polled", "polled", keptMarker)
	var page struct{ Messages []struct{ Data string } }
	s.Must(200, "GET", polled.Path()+"/Poll?wait=30s", nil, &page)
	require.Len(t, page.Messages, 1)
	require.Equal(t, shape(fetched), page.Messages[0].Data)
}
