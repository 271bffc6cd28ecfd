package compat_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestAnEarlierDataDirOpensWhole(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string, m manifest) {
		// The stored URLs name ports that are long gone. As the proxy, this receiver gets every request all the same.
		r := harness.NewReceiver(t, harness.Statuses(200))
		r.Expect(m.Secret)
		s := harness.New(t, harness.Flag("encryption-key", m.EncryptionKey), harness.Flag("delivery-proxy", r.URL))
		archive, err := zip.OpenReader(filepath.Join(dir, dataFile))
		require.NoError(t, err)
		defer archive.Close()
		require.NoError(t, os.CopyFS(s.Dir, archive))
		c := s.In(scheme)
		requireSameAnswers := func() {
			for path, then := range m.Answers {
				require.Empty(t, lost(path, decode[any](t, then), decode[any](t, c.Must(200, "GET", path, nil, nil).Body)))
			}
		}

		t.Log("Without a projector, the answers come from the views as they were stored.")
		s.Start(harness.Flag("services", "query"))
		requireSameAnswers()

		t.Log("Rebuilt from the record, they are the same.")
		s.Restart(harness.Flag("services", "projector,query"))
		output, code := s.Command("rebuild")
		require.Zero(t, code, output)
		requireSameAnswers()

		t.Log("The waiting retry resumes, with its secrets.")
		s.Restart(harness.Flag("services", "all"))
		log := c.AwaitLog(waitingEvent, events.Delivered, 3)
		got := r.Await(1)[0]
		_, password, _ := (&http.Request{Header: got.Header}).BasicAuth()
		require.Equal(t, []string{log.ID.String(), "3", waitingPayload, headerValue, urlPassword},
			[]string{got.ID(), got.Header.Get("Hookline-Attempt"), got.Body, got.Header.Get("X-Api-Key"), password})

		t.Log("So does a paused delivery. An old log can be retried, and the old token publishes.")
		c.Must(200, "PATCH", pausedWebhook, object{"status": "active"}, nil)
		c.AwaitLog(pausedEvent, events.Delivered, 1)
		c.Retry(c.AwaitLog(failedEvent, events.Failed, 1).ID)
		c.AwaitLog(failedEvent, events.Delivered, 2)
		tenant := s.In(scheme)
		tenant.Token = m.Token
		tenant.AwaitLog(tenant.Publish("order.paid", `{"total": 101}`), events.Delivered, 1)
		require.Len(t, r.Requests(), 4, "nothing that had ended is sent again")
		require.Len(t, s.Facts(events.DeadPrefix+">"), 1)

		if m.Cursor != "" {
			requireDestinationsWork(t, s, m.Cursor)
		}

		t.Log("A new export continues the old one, under the same key.")
		old, next := filepath.Join(dir, exportFile), filepath.Join(t.TempDir(), exportFile)
		output, code = s.Command("audit", "export", "--scheme", "*", "--after", old, "--out", next)
		require.Zero(t, code, output)
		both := verify(t, m.AuditKey, old, next)
		require.Equal(t, []int{m.Verdict.Logs + 1, 0, 0}, []int{both.Logs, both.OpenLogs, both.PartialLogs})

		if _, private := m.Answers["/api/Event/sealed-unwanted"]; private {
			t.Log("An old erasure still blanks the record, and an old subject is still found.")
			require.NotContains(t, string(c.Must(200, "GET", "/api/Audit", nil, nil).Body), "Elm Street")
			erased := c.Must(200, "POST", "/api/Erasure", object{"subjectId": keptSubject}, nil)
			require.Equal(t, 2, decode[struct{ Events int }](t, erased.Body).Events)
		}
	})
}

func TestAnEarlierExportGetsTheSameVerdict(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string, m manifest) {
		require.NotZero(t, m.Verdict.Attempts)
		require.Equal(t, m.Verdict, verify(t, m.AuditKey, filepath.Join(dir, exportFile)))
	})
}

// lost lists what a JSON value held then and does not hold now. An object may gain members.
func lost(at string, then, now any) (losses []string) {
	switch then := then.(type) {
	case map[string]any:
		members, _ := now.(map[string]any)
		for name, value := range then {
			if member, kept := members[name]; kept {
				losses = append(losses, lost(at+"."+name, value, member)...)
			} else {
				losses = append(losses, at+"."+name+" is gone")
			}
		}
	case []any:
		items, isArray := now.([]any)
		if !isArray || len(items) != len(then) {
			return []string{fmt.Sprintf("%s had %d items, and is %v", at, len(then), now)}
		}
		for i := range then {
			losses = append(losses, lost(fmt.Sprintf("%s[%d]", at, i), then[i], items[i])...)
		}
	default:
		if then != now {
			return []string{fmt.Sprintf("%s was %v, and is %v", at, then, now)}
		}
	}
	return losses
}

func TestOnlyALossCounts(t *testing.T) {
	then := decode[any](t, []byte(`[{"a":1,"b":null}]`))
	for now, want := range map[string]int{`[{"a":1,"b":null,"c":2}]`: 0, `[{"a":1}]`: 1, `[{"a":"1","b":{}}]`: 2, `[]`: 1} {
		require.Len(t, lost("", then, decode[any](t, []byte(now))), want, now)
	}
}
