package operations_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// filesWith returns the files under dir that hold text. One may vanish as it is read.
func filesWith(t *testing.T, dir, text string) (found []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(name); bytes.Contains(content, []byte(text)) {
			found = append(found, name)
		}
		return nil
	}))
	return found
}

// unpacked returns every byte of a backup, with the compression of the archive and of each stream's snapshot undone.
func unpacked(t *testing.T, file string) string {
	t.Helper()
	archive, err := os.ReadFile(file)
	require.NoError(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(archive))
	require.NoError(t, err)
	var all bytes.Buffer
	snapshots := map[string][]byte{}
	for files := tar.NewReader(zip); ; {
		header, err := files.Next()
		if err == io.EOF { //nolint:errorlint // The reader's own.
			break
		}
		require.NoError(t, err)
		content, err := io.ReadAll(files)
		require.NoError(t, err)
		if all.Write(content); strings.Trim(path.Base(header.Name), "0123456789") == "" {
			snapshots[path.Dir(header.Name)] = append(snapshots[path.Dir(header.Name)], content...)
		}
	}
	for _, snapshot := range snapshots {
		_, err := all.ReadFrom(s2.NewReader(bytes.NewReader(snapshot)))
		require.NoError(t, err)
	}
	return all.String()
}

// dumpHolds searches pg_dump's output, which spells bytes in hexadecimal.
func dumpHolds(t *testing.T, database, text string) bool {
	t.Helper()
	dump, err := exec.CommandContext(t.Context(), "pg_dump", database).Output()
	require.NoError(t, err)
	return bytes.Contains(dump, []byte(text)) || bytes.Contains(dump, fmt.Appendf(nil, "%x", text))
}

// echoing answers as [harness.ByAttempt] does, with the payload in each place that a receiver can write to.
func echoing(codes ...int) harness.Script {
	return func(w http.ResponseWriter, r harness.Request) {
		harness.Raw(fmt.Sprintf("HTTP/1.1 %d Got %s\r\nLocation: /%[2]s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s",
			codes[min(r.Attempt(), len(codes))-1], r.Body, len(r.Body)))(w, r)
	}
}

// publishAbout publishes a JSON string that holds its event's id behind a marker, and returns that payload.
func publishAbout(c *harness.Client, subject, eventType, id, marker string) string {
	c.Must(202, "POST", "/api/Event", harness.Object{"type": eventType, "id": id, "subjectId": subject, "data": marker + "-" + id}, nil)
	return `"` + marker + "-" + id + `"`
}

func awaitEvent(t *testing.T, c *harness.Client, id, status string) (event client.EventOutcome) {
	t.Helper()
	harness.Until(t, "the event "+id+" to be "+status, func() bool {
		event = client.EventOutcome{}
		c.Must(200, "GET", "/api/Event/"+id, nil, &event)
		return event.Status == status
	})
	return event
}

// quotingFilter fails with an error that quotes the payload.
const quotingFilter = `{"a": true}[data]`

func TestASealedSchemeWorksAndStoresNothingInTheClear(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			address := ""
			if database == "PostgreSQL" {
				address = viewstest.PostgresURL(t)
			}
			sealedSchemeWorks(t, address)
		})
	}
}

func sealedSchemeWorks(t *testing.T, database string) {
	const marker, control, subject = "HIDDENMARKER", "CLEARMARKER", "SUBJECTMARKER"
	s := harness.Start(t, harness.Flag("default-payloads", " Sealed"), harness.Flag("database-url", database))
	r := harness.NewReceiver(t, echoing(503, 307, 200))
	s.AddWebhook(r.URL, harness.Object{"eventTypes": []string{"paid"}, "policy": harness.Object{"schedule": []string{"100ms"}, "onExhausted": "deadLetter"}})
	picky := s.AddWebhook(r.URL, harness.Object{"eventTypes": []string{"missed"}, "filter": quotingFilter, "policy": harness.Object{"schedule": []string{}}})
	paused := s.AddWebhook(r.URL, harness.Object{"eventTypes": []string{"waits"}, "status": "paused"})

	t.Log("A retry, a dead letter and a manual retry.")
	paid := publishAbout(s.Client, subject, "paid", "paid", marker)
	harness.Until(t, "the log to end", func() bool { return s.Count("eventId==paid,inProgress==false") == 1 })
	s.Retry(s.Logs("eventId==paid")[0].ID)
	log := s.AwaitLog("paid", events.Delivered, 3)
	require.Equal(t, []string{paid, paid, paid}, bodies(r.Requests()))
	redirect := log.WebhookAttempts[1]
	require.Equal(t, []string{paid, paid, "/" + paid, "Got " + paid}, []string{log.Data, redirect.Response, redirect.Location, redirect.ReasonPhrase})
	letter := s.Facts(events.DeadPrefix + ">")[0].Data.(*events.DeliveryDeadLettered)
	require.Equal(t, []any{"", len(paid)}, []any{letter.Payload, letter.Sealed.Bytes})

	t.Log("An event that no webhook wanted, its replay, and a test.")
	missed := publishAbout(s.Client, subject, "missed", "missed", marker)
	require.Contains(t, awaitEvent(t, s.Client, "missed", "unmatched").NotMatched[0].Reason, marker)
	require.Contains(t, string(s.Must(200, "GET", "/api/UndeliveredEvent?search=hiddenmarker", nil, nil).Body), marker)
	s.Change(picky, harness.Object{"filter": ""})
	s.Must(202, "POST", picky.Path()+"/Replay", harness.Object{"since": "2000-01-01"}, nil)
	require.Equal(t, missed, s.AwaitLog("missed", events.Exhausted, 1).WebhookAttempts[0].Response)
	require.Contains(t, awaitEvent(t, s.Client, "missed", "matched").NotMatched[0].Reason, marker)
	s.Must(202, "POST", picky.Path()+"/Test", harness.Object{"type": "tested", "data": marker}, nil)
	require.Equal(t, `"`+marker+`"`, s.AwaitLogs(1, "eventType==tested,inProgress==false")[0].WebhookAttempts[0].Response)

	t.Log("The scheme turns inline, and keeps its sealed logs.")
	waits := publishAbout(s.Client, subject, "waits", "waits", marker)
	s.AwaitLog("waits", events.Pending, 0)
	s.Must(200, "PATCH", "/api/Scheme/default", harness.Object{"payloads": "inline"}, nil)
	inline := publishAbout(s.Client, subject, "waits", "clear", control)
	s.AwaitLog("clear", events.Pending, 0)
	requireReadable := func(s *harness.Server) {
		t.Helper()
		require.Equal(t, log, s.AwaitLog("paid", events.Delivered, 3))
		require.Equal(t, []int{4, 1, 5}, []int{s.Count("data@=" + marker), s.Count("data@=*marker-PAID"), s.Count("data@=MARKER")})
		var found []client.EventOutcome
		s.Must(200, "GET", "/api/Event?filters=data@=-missed", nil, &found)
		require.Len(t, found, 1)
		require.Equal(t, missed, found[0].Data)
		var then events.Log
		s.Must(200, "GET", "/api/WebhookLog/"+log.ID.String()+"?asOf="+url.QueryEscape(time.Now().Format(time.RFC3339Nano)), nil, &then)
		require.Equal(t, log, then)
		for _, path := range []string{"/api/Audit?eventId=paid", "/api/Audit/Export?eventId=paid"} {
			// Two requests, three responses and phrases, and one location.
			require.Equal(t, 9, strings.Count(string(s.Must(200, "GET", path, nil, nil).Body), marker), path)
		}
	}
	requireReadable(s)
	output, code := s.Command("rebuild")
	require.Zero(t, code, output)
	s.Restart()
	requireReadable(s)

	t.Log("Only the inline payload is anywhere in the clear.")
	file, _ := backUp(t, s)
	archive := unpacked(t, file)
	for text, stored := range map[string]bool{control: true, marker: false, subject: false} {
		require.Equal(t, stored, filesWith(t, s.Dir, text) != nil, "%s in %s", text, filesWith(t, s.Dir, text))
		require.Equal(t, stored, strings.Contains(archive, text), "%s in the backup", text)
		if database != "" {
			require.Equal(t, stored, dumpHolds(t, database, text), "%s in the dump", text)
		}
	}
	require.NotContains(t, s.Output(), "MARKER")

	t.Log("A restored server reads and sends them.")
	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	restored.AwaitLogs(5, "")
	requireReadable(restored)
	r.Play(harness.Statuses(200))
	restored.Change(paused, harness.Object{"status": "active"})
	require.ElementsMatch(t, []string{waits, inline}, bodies(r.Await(7)[5:]))
}

func TestASealedEventToManyWebhooksIsStoredOnce(t *testing.T) {
	t.Parallel()
	const webhooks = 200
	s := harness.Start(t, harness.Flag("default-payloads", "sealed"), harness.Flag("durability", "os"))
	r := harness.NewReceiver(t, harness.Statuses(503))
	for range webhooks {
		s.AddWebhook(r.URL, harness.Object{"policy": harness.Object{"schedule": []string{"1h"}}})
	}
	size := func() (bytes int64) {
		s.Stop() // Only then are the views in one file.
		require.NoError(t, filepath.WalkDir(s.Dir, func(_ string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			bytes += info.Size()
			return err
		}))
		s.Start()
		return bytes
	}
	before := size()
	s.Publish("wide", `"`+strings.Repeat("x", 100<<10)+`"`)
	harness.Until(t, "every retry to be asleep", func() bool { return s.Count("status==retrying") == webhooks })
	growth := size() - before
	t.Logf("the data dir grew by %d KiB", growth>>10)
	require.Less(t, growth, int64(2<<20))
}
