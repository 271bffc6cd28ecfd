package operations_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

const erasedMarker, keptMarker = "ERASEDMARKER", "KEPTMARKER"

func erase(c *harness.Client, what harness.Object) (receipt client.ErasureReceipt) {
	c.Must(200, "POST", "/api/Erasure", what, &receipt)
	return receipt
}

// requireNoRouteShows also requires that the lists show what was not erased.
func requireNoRouteShows(t *testing.T, c *harness.Client) {
	t.Helper()
	for _, path := range []string{"/api/WebhookLog", "/api/Event", "/api/Audit", "/api/Audit/Export"} {
		require.Contains(t, string(c.Must(200, "GET", path, nil, nil).Body), keptMarker, path)
	}
	paths := []string{"/api/WebhookLog", "/api/Event", "/api/UndeliveredEvent", "/api/Audit", "/api/Audit/Export", "/api/Webhook"}
	for _, log := range c.Logs("") {
		paths = append(paths, "/api/Event/"+log.EventID, "/api/WebhookLog/"+log.ID.String()+"?asOf="+url.QueryEscape(log.UpdatedDate.Format(time.RFC3339Nano)))
	}
	for _, path := range paths {
		require.NotContains(t, string(c.Must(200, "GET", path, nil, nil).Body), erasedMarker, path)
	}
	require.Zero(t, c.Count("data@="+erasedMarker))
}

// quoting answers with a status, and the payload as its body.
func quoting(status int) harness.Script {
	return func(w http.ResponseWriter, r harness.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(r.Body))
	}
}

func TestAnErasureReachesEveryPlace(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"inline", "sealed"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.Flag("default-payloads", mode))
			erasureReaches(t, s, s)
		})
		t.Run(mode+" on another copy", func(t *testing.T) {
			t.Parallel()
			shared := []harness.Option{
				harness.Flag("default-payloads", mode), harness.Flag("nats-url", harness.StartNATS(t, "").URL), harness.Flag("database-url", viewstest.PostgresURL(t)),
			}
			s := harness.Start(t, shared...)
			erasureReaches(t, s, harness.Start(t, append(shared, harness.Flag("services", "query"))...))
		})
	}
}

// erasureReaches asks api for the erasure, and s for all else.
func erasureReaches(t *testing.T, s, api *harness.Server) {
	answer := make(chan struct{})
	good, bad := harness.NewReceiver(t, quoting(200)), harness.NewReceiver(t, quoting(503))
	slow := harness.NewReceiver(t, func(w http.ResponseWriter, r harness.Request) {
		select {
		case <-answer:
			quoting(503)(w, r)
		case <-r.Gone:
		}
	})
	add := func(r *harness.Receiver, eventType string, fields harness.Object) harness.Webhook {
		fields["eventTypes"], fields["policy"] = []string{eventType}, harness.Object{"schedule": []string{"1h"}, "timeout": "5m"}
		return s.AddWebhook(r.URL, fields)
	}
	add(good, "sent", harness.Object{})
	add(bad, "sleeps", harness.Object{"ordered": true})
	add(slow, "flies", harness.Object{})
	paused := add(good, "waits", harness.Object{"status": "paused"})
	picky := add(good, "missed", harness.Object{"filter": quotingFilter})
	for _, id := range []string{"sent", "sleeps", "flies", "waits", "missed"} {
		publishAbout(s.Client, "ann", id, id, erasedMarker)
	}
	publishAbout(s.Client, "Ann", "sleeps", "behind", keptMarker)
	kept := publishAbout(s.Client, "bob", "waits", "other", keptMarker)
	sent := s.AwaitLog("sent", events.Delivered, 1)
	s.AwaitLog("sleeps", events.Retrying, 1)
	s.AwaitLog("other", events.Pending, 0)
	slow.Await(1)
	before := filepath.Join(t.TempDir(), "before.jsonl")
	output, code := s.Command("audit", "export", "--out", before)
	require.Zero(t, code, output)

	receipt := erase(api.Client, harness.Object{"subjectId": " ann "})
	require.Equal(t, []int{5, 4}, []int{receipt.Events, receipt.Logs})
	requireNoRouteShows(t, s.Client)
	require.Equal(t, 3, s.Count("status==cancelled,erasedDate!=null"))
	sent.Data, sent.WebhookAttempts[0].Response, sent.ErasedDate = "", "", &receipt.ErasedDate
	require.Equal(t, sent, s.AwaitLog("sent", events.Delivered, 1))
	require.Equal(t, &receipt.ErasedDate, awaitEvent(t, s.Client, "missed", "unmatched").ErasedDate)

	t.Log("The attempt in flight keeps no answer, and the erased retry holds up no other.")
	close(answer)
	require.Empty(t, s.AwaitLog("flies", events.Cancelled, 1).WebhookAttempts[0].Response)
	s.AwaitLog("behind", events.Retrying, 1)

	t.Log("Nothing sends it again, after a crash either. A later event about the subject is sent.")
	s.Crash()
	require.Contains(t, string(s.Must(409, "POST", "/api/WebhookLog/RetryWebhook", []string{sent.ID.String()}, nil).Body), "erased")
	s.Change(picky, harness.Object{"filter": ""})
	since := harness.Object{"since": "2000-01-01"}
	require.JSONEq(t, `{"count":0}`, string(s.Must(202, "POST", picky.Path()+"/Replay", since, nil).Body))
	require.JSONEq(t, `{"count":0}`, string(s.Must(202, "POST", paused.Path()+"/Recover", since, nil).Body))
	s.Change(paused, harness.Object{"status": "active"})
	later := publishAbout(s.Client, "ann", "waits", "later", keptMarker)
	require.Equal(t, later, s.AwaitLog("later", events.Delivered, 1).Data)
	s.AwaitLog("other", events.Delivered, 1)
	harness.Until(t, "the record to show each cancelled", func() bool {
		return strings.Count(string(s.Must(200, "GET", "/api/Audit", nil, nil).Body), "the payload was erased") >= 3
	})
	require.ElementsMatch(t, []string{kept, later}, bodies(good.Requests()[1:]))
	require.Len(t, slow.Requests(), 1)

	t.Log("A rebuild gives the same, and an export from before still verifies and continues.")
	erased := s.Logs("eventId==sent")
	output, code = s.Command("rebuild")
	require.Zero(t, code, output)
	require.Equal(t, erased, s.Logs("eventId==sent"))
	requireNoRouteShows(t, s.Client)
	after := filepath.Join(t.TempDir(), "after.jsonl")
	for _, command := range [][]string{{"audit", "export", "--after", before, "--out", after}, {"audit", "verify", before, after}} {
		output, code = s.Command(command...)
		require.Zero(t, code, output)
	}

	receipt = erase(api.Client, harness.Object{"eventIds": []string{"later", "unknown", "later"}})
	require.Equal(t, []int{1, 1, 5}, []int{receipt.Events, receipt.Logs, s.Count("erasedDate!=null")})
}

func TestAnErasureCoversWhatIsNotFannedOutAndLeavesNoBytes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flag("default-payloads", "sealed"), harness.Flag("dedupe-window", "1s"), harness.Flag("retention-interval", "200ms"))
	r := harness.NewReceiver(t, quoting(200))
	s.AddWebhook(r.URL, harness.Object{})
	overNATS := func(id, body string) {
		_, js := s.Publisher()
		_, err := js.PublishMsg(t.Context(), &nats.Msg{
			Subject: events.PublishSubject("default", "n"), Data: []byte(body), Header: nats.Header{"hookline-subject-id": {"ann"}, events.HeaderEventID: {id}},
		})
		require.NoError(t, err)
	}
	streams := filepath.Join(s.Dir, "nats", "jetstream", "HOOKLINE", "streams")
	// A stored event or payload has its event's id in the clear, next to its salt.
	stored := func() []string {
		return append(filesWith(t, filepath.Join(streams, events.EventsStream), "of-ann"), filesWith(t, filepath.Join(streams, events.PayloadStream), "of-ann")...)
	}
	publishAbout(s.Client, "ann", "n", "rest-of-ann", erasedMarker)
	overNATS("garbled-of-ann", "{"+erasedMarker)
	require.Contains(t, awaitEvent(t, s.Client, "garbled-of-ann", "rejected").Data, erasedMarker)
	s.AwaitLog("rest-of-ann", events.Delivered, 1)

	t.Log("Without ingest or the retention job, the erasure is stored and the process dies.")
	s.Restart(harness.Flag("services", "query"))
	overNATS("nats-of-ann", `"`+erasedMarker+`"`)
	publishAbout(s.Client, "ann", "n", "queued-of-ann", erasedMarker)
	require.Contains(t, awaitEvent(t, s.Client, "queued-of-ann", "queued").Data, erasedMarker)
	go func() { _, _ = s.Try("POST", "/api/Erasure", harness.Object{"subjectId": "ann"}) }()
	harness.Until(t, "the erasure to be stored", func() bool { return awaitEvent(t, s.Client, "queued-of-ann", "queued").ErasedDate != nil })
	require.Empty(t, awaitEvent(t, s.Client, "nats-of-ann", "queued").Data)
	require.Len(t, stored(), 2)
	require.NotEmpty(t, filesWith(t, s.Dir, erasedMarker))
	s.Crash(harness.Flag("services", "all"))

	t.Log("Other events keep both streams from ever being empty.")
	harness.Until(t, "the bytes to be gone", func() bool {
		s.Publish("n", `"`+keptMarker+`"`)
		return stored() == nil && filesWith(t, s.Dir, erasedMarker) == nil
	})
	s.AwaitLogs(2, "status==cancelled")
	s.AwaitLogs(1, "data@="+keptMarker)
	requireNoRouteShows(t, s.Client)
	require.Equal(t, 1, strings.Count(strings.Join(bodies(r.Requests()), ""), erasedMarker))
	require.Len(t, s.Facts(events.LogSubject("*", events.TypeEventRejected)), 1, "padding is no event")

	receipt := erase(s.Client, harness.Object{"subjectId": "ann"})
	require.Equal(t, []int{4, 3}, []int{receipt.Events, receipt.Logs})
	require.WithinDuration(t, receipt.ErasedDate.Add(time.Minute), receipt.PurgeDate, 2*time.Second)
}

func TestAnErasureReachesAReasonPhraseThatQuotesAnInlinePayload(t *testing.T) {
	t.Parallel()
	smtp := smtptest.Start(t, smtptest.Config{})
	smtp.SetDown(true)
	s := harness.Start(t, harness.Flag("smtp-url", "smtp://"+smtp.Addr), harness.Flag("mail-interval", "0s"))
	r, watcher := harness.NewReceiver(t, echoing(503)), harness.NewReceiver(t, harness.Statuses(200))
	add := func(eventType string, failures int) {
		s.AddWebhook(r.URL, harness.Object{"eventTypes": []string{eventType}, "email": "ops@shop.example", "policy": harness.Object{
			"schedule": []string{"100ms"}, "disableAfter": harness.Object{"consecutiveFailures": failures},
		}})
	}
	add("about", 2)
	add("plain", 100)
	s.AddWebhook(watcher.URL, harness.Object{"eventTypes": []string{events.EventWebhookFailing, events.EventWebhookDisabled, events.EventDeliveryExhausted}})
	publishAbout(s.Client, "ann", "about", "about", erasedMarker)
	require.Contains(t, s.AwaitLog("about", events.Exhausted, 2).WebhookAttempts[1].ReasonPhrase, erasedMarker)
	watcher.Await(3)
	s.Publish("plain", `"`+keptMarker+`"`)
	watcher.Await(5)
	erase(s.Client, harness.Object{"subjectId": "ann"})
	requireNoRouteShows(t, s.Client)

	t.Log("An event without a subject is erased by its id, from its log's end and from mail that waits.")
	unnamed := s.Publish("plain", `"`+erasedMarker+`"`)
	s.AwaitLog(unnamed, events.Exhausted, 2)
	ends := func() string { return string(s.Must(200, "GET", "/api/Audit?type=delivery.finished", nil, nil).Body) }
	require.Contains(t, ends(), erasedMarker)
	erase(s.Client, harness.Object{"eventIds": []string{unnamed}})
	require.NotContains(t, ends(), erasedMarker)
	require.Contains(t, ends(), keptMarker)
	smtp.SetDown(false)
	mails := fmt.Sprint(smtp.Wait(t, 7)) // Two for each log, and one for the disabled webhook.
	require.NotContains(t, mails, erasedMarker)
	require.Contains(t, mails, keptMarker)
}

func TestABrokersRefusalIsSealedAndErased(t *testing.T) {
	t.Parallel()
	const own, said = "JetStream did not store the message", "exceeds maximum allowed"
	broker := harness.StartNATS(t, "")
	_, js := harness.Connect(t, broker.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "small", MaxMsgSize: 1})
	require.NoError(t, err)
	s := harness.Start(t, harness.Flag("default-payloads", "sealed"))
	s.AddWebhook(broker.URL+"/small", harness.Object{"policy": harness.Object{"schedule": []string{}}})
	phraseOf := func(id string) string { return s.AwaitLog(id, events.Exhausted, 1).WebhookAttempts[0].ReasonPhrase }

	publishAbout(s.Client, "ann", "n", "sealed", erasedMarker)
	require.Contains(t, phraseOf("sealed"), said)
	require.NotEmpty(t, filesWith(t, s.Dir, own))
	require.Empty(t, filesWith(t, s.Dir, said))
	s.Must(200, "PATCH", "/api/Scheme/default", harness.Object{"payloads": "inline"}, nil)
	publishAbout(s.Client, "ann", "n", "inline", erasedMarker)
	unnamed := s.Publish("n", "1")
	require.Contains(t, phraseOf("inline"), said)
	require.Contains(t, phraseOf(unnamed), said)

	erase(s.Client, harness.Object{"subjectId": "ann"})
	erase(s.Client, harness.Object{"eventIds": []string{unnamed}})
	require.Equal(t, []string{own, own, own}, []string{phraseOf("sealed"), phraseOf("inline"), phraseOf(unnamed)})
	require.NotContains(t, string(s.Must(200, "GET", "/api/Audit", nil, nil).Body), said)
}

func TestAPollerIsNotGivenAgainWhatWasErased(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	hook := s.AddWebhook("poll:", nil)
	var kept []string
	for _, mode := range []string{"inline", "sealed"} {
		s.Must(200, "PATCH", "/api/Scheme/default", harness.Object{"payloads": mode}, nil)
		publishAbout(s.Client, "ann", "n", mode+"-of-ann", erasedMarker)
		kept = append(kept, publishAbout(s.Client, "bob", "n", mode, keptMarker))
		s.AwaitLog(mode, events.Pending, 0)
	}
	poll := func(cursor string) (data []string, next string) {
		var page client.PollPage
		s.Must(200, "GET", hook.Path()+"/Poll?cursor="+cursor, nil, &page)
		for _, m := range page.Messages {
			data = append(data, m.Data)
		}
		return data, page.Cursor
	}
	harness.Until(t, "a page with all four", func() bool {
		data, _ := poll("")
		return len(data) == 4
	})
	require.Empty(t, filesWith(t, s.Dir, "MARKER-sealed"))

	erase(s.Client, harness.Object{"subjectId": "ann"})
	data, cursor := poll("")
	require.Equal(t, kept, data)
	poll(cursor)
	s.AwaitLogs(2, "status==delivered")
	harness.Until(t, "the record to show both cancelled", func() bool {
		return strings.Count(string(s.Must(200, "GET", "/api/Audit", nil, nil).Body), "the payload was erased") >= 2
	})
	requireNoRouteShows(t, s.Client)
}

func TestAnErasureIsKeptByALaterBackupAndRepeatedAfterAnOlderOne(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	r := harness.NewReceiver(t, quoting(200))
	hook := s.AddWebhook(r.URL, harness.Object{"status": "paused"})
	publishAbout(s.Client, "ann", "n", "inline", erasedMarker)
	s.AwaitLog("inline", events.Pending, 0)
	s.Must(200, "PATCH", "/api/Scheme/default", harness.Object{"payloads": "sealed"}, nil)
	publishAbout(s.Client, "ann", "n", "sealed", erasedMarker)
	kept := publishAbout(s.Client, "bob", "n", "other", keptMarker)
	s.AwaitLogs(3, "")
	older, _ := backUp(t, s)
	erase(s.Client, harness.Object{"subjectId": "ann"})
	later, _ := backUp(t, s)
	s.Stop()

	for i, file := range []string{older, later} {
		restored := harness.New(t)
		restore(t, file, restored)
		restored.Start(harness.Flag("services", "projector,query"))
		restored.AwaitLogs(3, "")
		if file == older {
			require.Equal(t, 2, restored.Count("data@="+erasedMarker))
			require.Equal(t, 2, erase(restored.Client, harness.Object{"subjectId": "ann"}).Logs)
		}
		restored.Restart(harness.Flag("services", "all"))
		restored.Change(hook, harness.Object{"status": "active"})
		restored.AwaitLog("other", events.Delivered, 1)
		harness.Until(t, "the record to show both cancelled", func() bool {
			return strings.Count(string(restored.Must(200, "GET", "/api/Audit", nil, nil).Body), "the payload was erased") >= 2
		})
		requireNoRouteShows(t, restored.Client)
		require.Equal(t, []string{kept}, bodies(r.Requests()[i:]))
		restored.Stop()
	}
}

func TestTheGuideToErasureRuns(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/guides/erase.md")
	require.NoError(t, err)
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(guide, -1) {
		script.Write(block[1])
	}
	s := harness.Start(t)
	shell := exec.CommandContext(t.Context(), "bash", "-euc", `hookline() { "$BINARY" "$@"; }`+"\n"+script.String())
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "BINARY="+harness.Binary(t), "HOOKLINE_URL="+s.URL(), "HOOKLINE_TOKEN="+harness.AdminToken)
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	_, afterwards, erased := strings.Cut(string(output), "Erased 1 event and 1 log.")
	require.True(t, erased, "%s", output)
	require.Contains(t, afterwards, "cancelled")
	require.NotContains(t, afterwards, "Elm Street")
	require.Empty(t, filesWith(t, s.Dir, "Elm Street"))
	require.Empty(t, filesWith(t, shell.Dir, "Elm Street"))
}
