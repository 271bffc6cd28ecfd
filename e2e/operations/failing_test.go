package operations_test

import (
	"net/http"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestAServiceThatKeepsFailingIsNamed(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, options ...harness.Option) (*harness.Server, jetstream.JetStream) {
		t.Parallel()
		url := harness.StartNATS(t, "").URL
		_, js := harness.Connect(t, url)
		return harness.Start(t, append(options, harness.Flag("nats-url", url))...), js
	}
	awaitStuck := func(t *testing.T, s *harness.Server, service string) {
		awaitReadiness(t, s.Client, http.StatusServiceUnavailable, service+"; the log says why")
		awaitAbove(t, s.Client, `hookline_service_failures_total{service="`+service+`"}`, 1)
		awaitAbove(t, s.Client, `hookline_service_stalled_seconds{service="`+service+`"}`, 10)
	}

	t.Run("the record refuses requests", func(t *testing.T) {
		s, js := start(t)
		s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
		limit := func(bytes int32) {
			config := streamInfo(t, js, events.LogStream).Config
			config.MaxMsgSize = bytes
			_, err := js.UpdateStream(t.Context(), config)
			require.NoError(t, err)
		}
		limit(100)
		id := s.Publish("a", "1")
		awaitStuck(t, s, "ingest")

		limit(-1)
		s.AwaitLog(id, events.Delivered, 1)
		awaitReadiness(t, s.Client, http.StatusOK, "ok")
		for _, service := range []string{"ingest", "dispatcher", "projector"} {
			awaitMetric(t, s.Client, `hookline_service_stalled_seconds{service="`+service+`"}`, 0)
		}
	})
	t.Run("a fact is of a newer version", func(t *testing.T) {
		s, js := start(t, harness.Unaudited("this version cannot read the record"))
		_, err := js.Publish(t.Context(), events.LogSubject("default", events.TypeWebhookUpdated), []byte(`{"type":"hookline.webhook.updated","dataversion":99}`))
		require.NoError(t, err)
		awaitStuck(t, s, "projector")
	})
	t.Run("no copy runs the dispatcher", func(t *testing.T) {
		s, _ := start(t, harness.Flag("services", "ingest,projector,query"))
		s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
		s.Publish("a", "1")
		awaitAbove(t, s.Client, `hookline_service_stalled_seconds{service="dispatcher"}`, 2)
		awaitReadiness(t, s.Client, http.StatusOK, "ok")
	})
}
