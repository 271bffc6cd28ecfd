package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// streamsWith names the streams, private ones included, that hold text in some message.
func streamsWith(t *testing.T, js jetstream.JetStream, text string) (names []string) {
	for info := range js.ListStreams(t.Context()).Info() {
		stream, err := js.Stream(t.Context(), info.Config.Name)
		require.NoError(t, err)
		for sequence := info.State.FirstSeq; sequence <= info.State.LastSeq; sequence++ {
			if m, err := stream.GetMsg(t.Context(), sequence); err == nil && strings.Contains(string(m.Data), text) {
				names = append(names, info.Config.Name)
				break
			}
		}
	}
	return names
}

func TestRetentionRemovesEveryCopyAndSparesALogInProgress(t *testing.T) {
	t.Parallel()
	n := harness.StartNATS(t, "")
	s := harness.Start(t, harness.Flag("nats-url", n.URL), harness.Flag("dedupe-window", "1s"))
	_, js := harness.Connect(t, n.URL)
	slow, _ := receive(t, s.Client, harness.Statuses(500, 200), object{"eventTypes": []string{"slow"}, "policy": waits("1h")})
	receive(t, s.Client, harness.Statuses(500), object{"eventTypes": []string{"a"}, "policy": object{"schedule": []string{"100ms"}, "onExhausted": "deadLetter"}})
	running := s.AwaitLog(s.Publish("slow", `"KEEP"`), events.Retrying, 1)
	s.Publish("unwanted", `"CANARY"`)
	log := s.AwaitLog(s.Publish("a", `"CANARY"`), events.Exhausted, 2)
	s.Retry(log.ID)
	s.AwaitLog(log.EventID, events.Exhausted, 3)
	require.Subset(t, streamsWith(t, js, "CANARY"), []string{events.EventsStream, events.LogStream, events.DeadStream})

	// Only now, since the job trims published events as soon as their ids may be forgotten.
	s.Restart(harness.Flag("retention-interval", "500ms"))
	s.Must(http.StatusOK, "PUT", "/api/Setting/WebhookLogRetention", object{"value": "2s"}, nil)
	harness.Until(t, "the canary to go", func() bool { return s.Count("") == 1 && len(streamsWith(t, js, "CANARY")) == 0 })
	s.Must(http.StatusNotFound, "GET", "/api/WebhookLog/"+log.ID.String(), nil, nil)
	s.Must(http.StatusOK, "PUT", "/api/Setting/WebhookLogRetention", object{"value": "1h"}, nil)

	// A new data dir on the same streams rebuilds the views from nothing.
	s.Stop()
	s.Dir = t.TempDir()
	s.Start()
	require.Equal(t, running, s.AwaitLog(running.EventID, events.Retrying, 1))
	s.Retry(running.ID)
	s.AwaitLog(running.EventID, events.Delivered, 2)
	require.Equal(t, `"KEEP"`, slow.Requests()[1].Body)
	require.Equal(t, 1, s.Count(""))
}
