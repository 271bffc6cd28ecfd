package operations_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// pollFor requires that the next messages are the numbers from first to last, and returns the cursor that acknowledges the last page.
func pollFor(t *testing.T, c *harness.Client, hook harness.Webhook, cursor string, first, last int) string {
	t.Helper()
	for first <= last {
		var page client.PollPage
		c.Must(http.StatusOK, "GET", hook.Path()+"/Poll?wait=1m&pageSize="+strconv.Itoa(last-first+1)+"&cursor="+cursor, nil, &page)
		require.NotEmpty(t, page.Messages)
		for _, m := range page.Messages {
			require.Equal(t, strconv.Itoa(first), m.Data)
			first++
		}
		cursor = page.Cursor
	}
	return cursor
}

func TestAPollerKeepsItsPlaceThroughACrashARebuildAndARestore(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	// The first has failed over HTTP, and its retry is not due for an hour.
	hook := s.AddWebhook(harness.Refusing(t), harness.Object{"policy": harness.Object{"schedule": []string{"1h"}}})
	s.AwaitLog(s.Publish("a", "0"), events.Retrying, 1)
	s.Change(hook, harness.Object{"url": "poll:"})
	s.PublishMany("a", 1, 99)
	cursor := pollFor(t, s.Client, hook, "", 0, 19)
	cursor = pollFor(t, s.Client, hook, cursor, 20, 39)
	s.Crash()
	cursor = pollFor(t, s.Client, hook, cursor, 40, 59)
	output, code := s.Command("rebuild")
	require.Zero(t, code, output)
	cursor = pollFor(t, s.Client, hook, cursor, 60, 79)
	file, _ := backUp(t, s)

	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	cursor = pollFor(t, restored.Client, hook, cursor, 80, 99)
	restored.Must(http.StatusOK, "GET", hook.Path()+"/Poll?cursor="+cursor, nil, nil)
	restored.AwaitLogs(100, "status==delivered")
}

func TestAnyCopyAnswersAPollWhicheverDispatcherHasTheWebhook(t *testing.T) {
	t.Parallel()
	nats, database := harness.Flag("nats-url", harness.StartNATS(t, "").URL), harness.Flag("database-url", viewstest.PostgresURL(t))
	owner := harness.Start(t, nats, database, harness.Flag("services", "dispatcher"))
	api := harness.Start(t, nats, database, harness.Flag("services", "ingest,projector,query"))
	hook := api.AddWebhook("poll:", nil)
	api.PublishMany("a", 0, 10)
	cursor := pollFor(t, api.Client, hook, "", 0, 4)

	other := harness.Start(t, nats, database, harness.Flag("services", "dispatcher,query"))
	owner.Kill()
	cursor = pollFor(t, other.Client, hook, cursor, 5, 9)
	waited := make(chan harness.Answer, 1)
	go func() {
		answer, _ := api.Try("GET", hook.Path()+"/Poll?wait=1m&cursor="+cursor, nil)
		waited <- answer
	}()
	api.AwaitLogs(10, "status==delivered")
	other.Publish("a", "10")
	require.Contains(t, string((<-waited).Body), `"data":"10"`)
}

func TestAPollerGetsWhatItsTransformationMakes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	hook := s.AddWebhook("poll:", harness.Object{"transform": "data.n"})
	s.Publish("a", `{"n": 0}`)
	s.AwaitLog(s.Publish("a", `{}`), events.Failed, 0)
	s.Must(http.StatusOK, "PATCH", "/api/Scheme/default", harness.Object{"payloads": "sealed"}, nil)
	s.Publish("a", `{"n": 1}`)
	pollFor(t, s.Client, hook, "", 0, 1)
}
