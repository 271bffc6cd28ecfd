package operations_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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
		_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: events.PublishSubject("default", "a"), Data: []byte("1"), Header: nats.Header{"traceparent": {parent}, "tracestate": {"shop=1"}}})
		require.NoError(t, err)
	}
	publish()
	require.Equal(t, parent, receiver.Await(1)[0].Header.Get("Traceparent"), "without a collector the context passes unchanged")

	s.Restart(harness.Flag("otlp-endpoint", collector.URL+"/otlp"), harness.Flag("otlp-headers", "X-Key=k"), harness.Env("OTEL_SERVICE_NAME=hooks-eu"))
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
		require.Equal(t, []string{"/otlp/v1/traces", "k"}, []string{r.Target, r.Header.Get("X-Key")})
		require.NotContains(t, r.Body, "CANARY")
		require.Contains(t, r.Body, `{"key":"service.name","value":{"stringValue":"hooks-eu"}}`)
		var export struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		require.NoError(t, json.Unmarshal([]byte(r.Body), &export))
		spans = append(spans, export.ResourceSpans[0].ScopeSpans[0].Spans...)
	}
	require.Len(t, spans, 2)
	for i, code := range []int{2, 0} {
		require.Equal(t, []string{"00", traceID, spans[i].SpanID, "01"}, strings.Split(attempts[i].Header.Get("Traceparent"), "-"))
		require.Equal(t, "shop=1", attempts[i].Header.Get("Tracestate"))
		require.Equal(t, []any{traceID, parentID, code}, []any{spans[i].TraceID, spans[i].ParentSpanID, spans[i].Status.Code})
	}
}

func TestOnlyAValidTraceContextIsPassedOnFromEveryWayIn(t *testing.T) {
	t.Parallel()
	const valid, invalid = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "00-4bf92f3577b34da6a3ce929d0e0e4736-0000000000000000-01"
	server := harness.StartNATS(t, "")
	_, js := harness.Connect(t, server.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.>"}})
	require.NoError(t, err)
	s, receiver := harness.Start(t, harness.Flag("nats-url", server.URL), harness.Flag("source", "app.{type}")), harness.NewReceiver(t, harness.Statuses(200))
	s.AddWebhook(receiver.URL, nil)

	const eventType = "shop:orders/create"
	for _, parent := range []string{valid, invalid} {
		header, data := http.Header{"Traceparent": {parent}, "Tracestate": {"shop=1", "edge=2"}}, `"`+parent+`"`
		for _, subject := range []string{events.PublishSubject("default", eventType), "app." + eventType} {
			_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: subject, Data: []byte(data), Header: nats.Header(header)})
			require.NoError(t, err)
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+"/api/Event", strings.NewReader(`{"type":"`+eventType+`","data":`+data+`}`))
		require.NoError(t, err)
		request.Header = header.Clone()
		request.Header.Set("Authorization", "Bearer "+s.Token)
		request.Header.Set("X-Scheme", s.Scheme)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusAccepted, response.StatusCode)
	}
	for _, r := range receiver.Await(6) {
		want := []string{eventType, "", ""}
		if strings.Contains(r.Body, valid) {
			want = []string{eventType, valid, "shop=1,edge=2"}
		}
		require.Equal(t, want, []string{r.Header.Get("Hookline-Event-Type"), r.Header.Get("Traceparent"), r.Header.Get("Tracestate")})
	}
}
