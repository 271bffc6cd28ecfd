package operations_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestATraceReachesTheReceiver(t *testing.T) {
	t.Parallel()
	const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	const parent = "00-" + traceID + "-" + parentID + "-01"
	s, receiver, collector := harness.Start(t), harness.NewReceiver(t, harness.Statuses(200)), harness.NewReceiver(t, harness.Statuses(200))
	collector.Expect("")
	s.AddWebhook(receiver.URL+"/?key=CANARY", harness.Object{"policy": harness.Object{"schedule": []string{"100ms"}}})
	publish := func() {
		_, js := s.Publisher()
		_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: events.PublishSubject("default", "a"), Data: []byte("1"), Header: nats.Header{"traceparent": {parent}}})
		require.NoError(t, err)
	}
	publish()
	require.Equal(t, parent, receiver.Await(1)[0].Header.Get("Traceparent"), "without a collector the context passes unchanged")

	s.Restart(harness.Flag("otlp-endpoint", collector.URL), harness.Flag("otlp-headers", "X-Key=k"))
	s.Publish("a", "2")
	require.Empty(t, receiver.Await(2)[1].Header.Get("Traceparent"))
	receiver.Play(harness.Statuses(503, 200))
	publish()
	attempts := receiver.Await(4)[2:]
	s.Stop()

	type span struct {
		TraceID, SpanID, ParentSpanID string
		Status                        struct{ Code int }
	}
	var spans []span
	for _, r := range collector.Requests() {
		require.Equal(t, []string{"/v1/traces", "k"}, []string{r.Target, r.Header.Get("X-Key")})
		require.NotContains(t, r.Body, "CANARY")
		var export struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		require.NoError(t, json.Unmarshal([]byte(r.Body), &export))
		spans = append(spans, export.ResourceSpans[0].ScopeSpans[0].Spans...)
	}
	require.Len(t, spans, 2)
	for i, code := range []int{2, 0} {
		require.Equal(t, []string{"00", traceID, spans[i].SpanID, "01"}, strings.Split(attempts[i].Header.Get("Traceparent"), "-"))
		require.Equal(t, []any{traceID, parentID, code}, []any{spans[i].TraceID, spans[i].ParentSpanID, spans[i].Status.Code})
	}
}
