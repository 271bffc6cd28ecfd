//go:build linux

package e2e_test

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// startCapped runs a server that dies if it ever needs over 1 GiB.
func startCapped(t *testing.T, options ...harness.Option) *harness.Server {
	s := harness.Start(t, options...)
	require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil))
	return s
}

func letters(n int) string { return strings.Repeat("a", n) }

// text is a JSON string of n bytes.
func text(n int) string { return `"` + letters(n-2) + `"` }

// series joins n items by commas. A %d in item is its index.
func series(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "%d", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

// sized is a request of some size.
type sized func(n int) (method, path, body string)

func posting(path string, body func(n int) string) sized {
	return func(n int) (string, string, string) { return "POST", path, body(n) }
}

func listing(key string, value func(n int) string) sized {
	return func(n int) (string, string, string) {
		return "GET", "/api/WebhookLog?" + key + "=" + url.QueryEscape(value(n)), ""
	}
}

// The rows are those of docs/limits.md that one request can reach.
func TestEachLimitIsReachedAndThenRefusesClearly(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	r, hook := receive(t, s.Client, harness.Statuses(200), object{"eventTypes": []string{"a"}})
	log := s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)
	event := func(format string, part func(int) string) sized {
		return posting("/api/Event", func(n int) string { return fmt.Sprintf(format, part(n)) })
	}
	webhook := func(format string, part func(int) string) sized {
		return posting("/api/Webhook", func(n int) string {
			return fmt.Sprintf(`{"url":%q,"status":"paused",`+format+`}`, r.URL, part(n))
		})
	}
	several := func(item string) func(int) string { return func(n int) string { return series(n, item) } }
	nested := func(open, inner, end string) func(int) string {
		return func(n int) string { return strings.Repeat(open, n) + inner + strings.Repeat(end, n) }
	}
	padded := func(start string) func(int) string {
		return func(n int) string { return start + strings.Repeat(" ", n-len(start)) }
	}
	filled := func(start string) func(int) string {
		return func(n int) string { return start + letters(n-len(start)) }
	}

	for _, limit := range []struct {
		name    string
		most    int
		request sized
		status  int
		says    string
	}{
		{"payload", 1 << 20, event(`{"type":"b","data":%s}`, text), 413, "the limit is 1048576"},
		{"nesting", 9999, event(`{"type":"b","data":%s}`, nested("[", "", "]")), 400, "more than 10000 deep"},
		{"event type", 200, event(`{"type":"%s","data":1}`, letters), 400, "the limit is 200"},
		{"event id", 255, event(`{"type":"b","data":1,"id":"%s"}`, letters), 400, "the limit is 255"},
		{"events in a batch", 1000, posting("/api/Event/Batch", func(n int) string { return "[" + series(n, `{"type":"b","data":1}`) + "]" }), 400, "more than 1000 entries"},
		{"bytes of a batch", 16 << 20, posting("/api/Event/Batch", padded(`[{"type":"b","data":1}]`)), 413, "the limit is 16777216"},
		{"any other body", 1 << 20, posting("/api/Scheme", padded(`{"name":"a"}`)), 413, "the limit is 1048576"},
		{"logs in a manual retry", 1000, posting("/api/WebhookLog/RetryWebhook", func(n int) string { return "[" + series(n, strconv.Quote(log.ID.String())) + "]" }), 400, "more than 1000 entries"},
		{"scheme id", 64, posting("/api/Scheme", func(n int) string { return `{"id":"` + letters(n) + `"}` }), 400, "1 to 64"},
		{"name", 200, posting("/api/Token", func(n int) string { return `{"scopes":["read"],"name":"` + letters(n) + `"}` }), 400, "the limit is 200"},
		{"grace", 90, posting(hook.Path()+"/RotateSecret", func(n int) string { return fmt.Sprintf(`{"grace":"%dd"}`, n) }), 400, "and 90d"},

		{"URL", 4096, posting("/api/Webhook", func(n int) string { return `{"status":"paused","url":"` + filled(r.URL+"/")(n) + `"}` }), 400, "the limit is 4096"},
		{"event types", 1000, webhook(`"eventTypes":[%s]`, several(`"t%d"`)), 400, "the limit is 1000"},
		{"headers", 50, webhook(`"headers":{%s}`, several(`"X-%d":"1"`)), 400, "the limit is 50"},
		{"bytes of headers", 16<<10 - 1, webhook(`"headers":{"X":"%s"}`, letters), 400, "the limit is 16384"},
		{"description", 4096, webhook(`"description":"%s"`, letters), 400, "the limit is 4096"},
		{"secret", 1024, webhook(`"secret":"%s"`, letters), 400, "the limit is 1024"},
		{"email", 254, webhook(`"email":"%s"`, filled("ops@")), 400, "at most 254"},
		{"signature", 256, webhook(`"signature":{"header":"X-S","content":"%s"}`, filled("{body}")), 400, "the most is 256"},
		{"maxConcurrency", 1024, webhook(`"maxConcurrency":%s.0`, strconv.Itoa), 400, "between 1 and 1024"},
		{"filter", 4096 - len("type == ''"), webhook(`"filter":"type == '%s'"`, letters), 400, "the limit is 4096"},
		{"nesting of a filter", 249, webhook(`"filter":"%s"`, nested("(", "true", ")")), 400, "250"},
		{"regular expression", 998, webhook(`"filter":"type.matches('%s')"`, letters), 400, "1000"},
		{"schedule", 100, webhook(`"policy":{"schedule":[%s]}`, several(`"1s"`)), 400, "the most is 100"},
		{"wait", 30, webhook(`"policy":{"schedule":["%sd"]}`, strconv.Itoa), 400, "the most is 30d"},
		{"timeout", 10, webhook(`"policy":{"timeout":"%sm"}`, strconv.Itoa), 400, "the most is 10m"},
		{"window", 365, webhook(`"policy":{"window":"%sd"}`, strconv.Itoa), 400, "the most is 365d"},

		{"pageSize", 1000, listing("pageSize", strconv.Itoa), 400, "from 1 to 1000"},
		{"bytes of filters", 8192, listing("filters", filled("data@=")), 400, "8192"},
		{"terms", 64, listing("filters", several("attemptCount>%d")), 400, "64"},
		{"comparisons", 256, listing("filters", func(n int) string { return "eventId==" + strings.ReplaceAll(series(n, "%d"), ",", "|") }), 400, "256"},
		{"a value that ignores case", 1000, listing("filters", func(n int) string { return "data@=*" + strings.Repeat("ж", n) }), 400, "1000"},
	} {
		t.Run(limit.name, func(t *testing.T) {
			answer, err := s.Try(limit.request(limit.most))
			require.NoError(t, err)
			require.Less(t, answer.Status, 300, "%.300s", answer.Body)

			answer, err = s.Try(limit.request(limit.most + 1))
			require.NoError(t, err)
			require.Equal(t, limit.status, answer.Status, "%.300s", answer.Body)
			require.Contains(t, string(answer.Body), limit.says)

			// Far past it, an outer limit may speak first, or hang up on what is still being sent.
			if answer, err = s.Try(limit.request(min(limit.most*1000, 48<<20))); err == nil {
				require.Contains(t, []int{400, 413, 431}, answer.Status)
				require.Less(t, len(answer.Body), 1000, "the refusal echoes too much")
			}
			s.Must(200, "GET", "/readyz", nil, nil)
		})
	}
}

func TestANATSPublisherMeetsTheSameLimits(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	receive(t, s.Client, harness.Statuses(200), object{"filter": "size(data) > 0"})
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, payload := range []string{text(1 << 20), deep(10_000)} {
		require.True(t, s.AwaitLog(publishOverNATS(t, s, payload), events.Delivered, 1).Data == payload)
	}
	for payload, says := range map[string]string{
		text(1<<20 + 1): "the limit is 1048576", text(7 << 20): "the limit is 1048576", deep(10_001): "depth", "\uFEFF{}": "byte-order mark",
	} {
		require.Contains(t, awaitReason(t, s, publishOverNATS(t, s, payload)), says)
	}
}

func TestAFilterThatWouldRunForAgesMatchesNothing(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	receive(t, s.Client, harness.Statuses(200), object{"filter": "data.all(a, data.all(b, data.all(c, c >= 0)))"})
	require.Regexp(t, "cost limit|interrupted", awaitReason(t, s, s.Publish("a", "["+series(100_000, "%d")+"]")))
	s.AwaitLog(s.Publish("a", "[1]"), events.Delivered, 1)
}

func publishOverNATS(t *testing.T, s *harness.Server, payload string) string {
	_, js := s.Publisher()
	id := uuid.NewString()
	_, err := js.Publish(t.Context(), events.PublishSubject("default", "a"), []byte(payload), jetstream.WithMsgID(id))
	require.NoError(t, err)
	return id
}

// awaitReason returns why an event has no log.
func awaitReason(t *testing.T, s *harness.Server, id string) string {
	harness.Until(t, "the event to be known", func() bool {
		answer, err := s.Try("GET", "/api/Event/"+id, nil)
		return err == nil && answer.Status == 200 && !strings.Contains(string(answer.Body), `"status":"queued"`)
	})
	var event struct{ Reason string }
	s.Must(200, "GET", "/api/Event/"+id, nil, &event)
	return event.Reason
}
