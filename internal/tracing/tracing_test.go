package tracing_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/internal/weburl"
)

const (
	traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	ids             = "-" + traceID + "-" + spanID
	parent          = "00" + ids + "-01"
)

func TestAnInvalidParentIsDroppedWithItsState(t *testing.T) {
	for _, text := range []string{
		"", "junk", "ff" + ids + "-01", "ff" + ids + "-01-more", parent + "-more", "01" + ids + "-01more", strings.ToUpper(parent), parent + "," + parent,
		"00-" + strings.Repeat("0", 32) + "-" + spanID + "-01", "00-" + traceID + "-" + strings.Repeat("0", 16) + "-01",
	} {
		assert.Zero(t, tracing.Clean(text, "a=1"), text)
		header := http.Header{}
		(*tracing.Tracer)(nil).Start(&events.Request{TraceParent: text}, header)
		assert.Empty(t, header, "an earlier release may have stored %s", text)
	}
	assert.Equal(t, tracing.Context{Parent: parent, State: "a=1"}, tracing.Clean("01"+ids+"-01-more", "a=1"))
}

func TestAStateIsCutByWholeMembers(t *testing.T) {
	member := func(key string, length int) string { return key + "=" + strings.Repeat("x", length-2) }
	four := strings.Join([]string{member("a", 128), member("b", 127), member("c", 127), member("d", 127)}, ",")
	require.Len(t, four, 512)
	for given, want := range map[string]string{
		"a=1 , t@v=2,,": "a=1,t@v=2", "a=1,a=2": "", "A=1": "", "a=1\r\nX: y": "",
		four: four, four + ",e=1": four, member("z", 129) + "," + four: four,
	} {
		assert.Equal(t, tracing.Context{Parent: parent, State: want}, tracing.Clean(parent, given), given)
	}
}

func TestSpansFindTheCollectorsPath(t *testing.T) {
	for given, want := range map[string][]string{
		"": {"/v1/traces"}, "/?key=k": {"/v1/traces?key=k"}, "/otlp": {"/otlp/v1/traces"}, "/a%2Fb/": {"/a%2Fb/v1/traces"},
		"/otlp/v1/traces": {"/otlp/v1/traces"}, "/v1/traces/": {"/v1/traces/"}, "/api/traces": {"/api/traces"},
		"/whole": {"/whole/v1/traces", "/whole"},
	} {
		paths := make(chan string, 4)
		collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if paths <- r.RequestURI; r.RequestURI != want[len(want)-1] {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		t.Cleanup(collector.Close)
		tracer, err := tracing.New(tracing.Config{Endpoint: collector.URL + given})
		require.NoError(t, err)
		header := http.Header{}
		tracer.Start(&events.Request{TraceParent: "00" + ids + "-09"}, header).End(tracing.Outcome{StatusCode: 200})
		require.Contains(t, header.Get("Traceparent"), traceID, "an unknown flag begins no new trace")
		tracer.Close()
		require.Len(t, paths, len(want), given)
		for _, path := range want {
			assert.Equal(t, path, <-paths)
		}
	}
}

func TestACollectorsPasswordIsNotTakenForItsHost(t *testing.T) {
	_, err := tracing.New(tracing.Config{Endpoint: "https://ann:2026#Winter@collector.example"})
	require.ErrorIs(t, err, weburl.ErrPassword)
}

func TestOnlyAMissingPathMakesSpansGoToTheOneGiven(t *testing.T) {
	for code, want := range map[int]int{http.StatusMethodNotAllowed: 2, http.StatusServiceUnavailable: 1, http.StatusUnauthorized: 1} {
		paths := make(chan string, 4)
		collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if paths <- r.RequestURI; r.RequestURI != "/base" {
				w.WriteHeader(code)
			}
		}))
		t.Cleanup(collector.Close)
		tracer, err := tracing.New(tracing.Config{Endpoint: collector.URL + "/base"})
		require.NoError(t, err)
		tracer.Start(&events.Request{TraceParent: parent}, http.Header{}).End(tracing.Outcome{StatusCode: 200})
		tracer.Close()
		assert.Len(t, paths, want, code)
	}
}
