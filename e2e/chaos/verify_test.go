package chaos_test

import (
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// settle waits for left to reach zero, for as long as it keeps falling, and returns where it stopped.
func settle(left func() int) int {
	least := left()
	for fell := time.Now(); least > 0 && time.Since(fell) < harness.Patience; time.Sleep(250 * time.Millisecond) {
		if now := left(); now < least {
			least, fell = now, time.Now()
		}
	}
	return least
}

// shownLog is a log as the API shows it: its status, and a hash of all of it.
type shownLog struct {
	status events.Status
	hash   [sha256.Size]byte
}

var nextPage = regexp.MustCompile(`<[^>?]*(\?[^>]*)>; rel="next"`)

func (w *world) shownLogs() map[string]shownLog {
	all := map[string]shownLog{}
	for query := "?pageSize=1000"; ; {
		var page []json.RawMessage
		answer := w.api().Must(http.StatusOK, "GET", "/api/WebhookLog"+query, nil, &page)
		for _, text := range page {
			var log struct {
				ID     string
				Status events.Status
			}
			require.NoError(w.t, json.Unmarshal(text, &log))
			all[log.ID] = shownLog{log.Status, sha256.Sum256(text)}
		}
		next := nextPage.FindStringSubmatch(answer.Header.Get("Link"))
		if next == nil {
			return all
		}
		query = next[1]
	}
}

// checkLogs requires one ended log for each delivery, and the same logs after a rebuild.
func (w *world) checkLogs(y *tally, owed []delivery) {
	open := settle(func() int { return len(owed) - w.api().Count("inProgress==false") })
	assert.Zero(w.t, open, "logs that have not ended")
	harness.Until(w.t, "the views to hold every fact", func() bool {
		return w.idle() && strings.Contains(string(w.api().Must(http.StatusOK, "GET", "/metrics", nil, nil).Body), "\nhookline_projector_lag 0\n")
	})
	before := w.shownLogs()
	assert.Equal(w.t, len(owed), len(before), "logs")
	var wrong []string
	y.mu.Lock()
	for _, d := range owed {
		want := events.Delivered
		if d.webhook == doomed {
			want = events.Exhausted
		}
		if id := y.logs[d]; before[id].status != want {
			wrong = append(wrong, id+" of the "+d.webhook+" webhook is "+string(before[id].status))
		}
	}
	y.mu.Unlock()
	assert.Empty(w.t, wrong[:min(len(wrong), 20)], "%d logs have the wrong status", len(wrong))

	w.command("rebuild")
	after := w.shownLogs()
	var changed []string
	for id, log := range before {
		if after[id] != log {
			changed = append(changed, id)
		}
	}
	assert.Equal(w.t, len(before), len(after), "logs after a rebuild")
	assert.Empty(w.t, changed[:min(len(changed), 20)], "a rebuild changed %d logs", len(changed))
}

// idle reports that nothing waits, not even a second copy of a delivery that has ended.
func (w *world) idle() bool {
	return len(regexp.MustCompile(`(?m)^hookline_backlog\{.*\} 0$`).FindAll(w.api().Must(http.StatusOK, "GET", "/metrics", nil, nil).Body, -1)) == 3
}

func (w *world) audit() {
	file := filepath.Join(w.t.TempDir(), "record.jsonl")
	if *outputDir != "" {
		file = filepath.Join(*outputDir, "record.jsonl")
	}
	w.command("audit", "export", "--scheme", "*", "--out", file, "--force")
	w.t.Logf("%.1000s", w.command("audit", "verify", file))
}

// command has no time limit, unlike the harness's: these grow with the run.
func (w *world) command(args ...string) string {
	cmd := exec.CommandContext(w.t.Context(), harness.Binary(w.t), args...)
	cmd.Env = append(cmd.Environ(), "HOOKLINE_URL="+w.api().URL(), "HOOKLINE_TOKEN="+harness.AdminToken)
	output, err := cmd.CombinedOutput()
	assert.NoError(w.t, err, "hookline %s:\n%.3000s", strings.Join(args, " "), output)
	return string(output)
}
