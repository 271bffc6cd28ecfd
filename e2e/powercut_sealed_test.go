package e2e_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// startSealed returns a server whose one webhook is paused.
func startSealed(t *testing.T) (lossy, *harness.Receiver, harness.Webhook) {
	t.Parallel()
	s := lossy{harness.Start(t, harness.Raced(), harness.Flag("durability", "os"), harness.Flag("default-payloads", "sealed")), t, checkpointTime, make(chan struct{})}
	r, hook := receive(t, s.Client, harness.Statuses(200), object{"status": "paused"})
	s.AwaitLog(s.Publish("n", "0"), events.Pending, 0)
	return s, r, hook
}

func TestALogWhoseSealedPayloadWasCutIsNotSentAnothers(t *testing.T) {
	s, r, hook := startSealed(t)
	payloads := s.Tail(events.PayloadStream)
	cut := s.Publish("n", "1")
	s.AwaitLog(cut, events.Pending, 0)
	s.lose(payloads)

	s.Publish("n", "2")
	s.Change(hook, object{"status": "active"})
	require.Empty(t, s.AwaitLog(cut, events.Cancelled, 0).Data)
	s.AwaitLogs(2, "status==delivered")
	require.ElementsMatch(t, []int{0, 2}, numbers(t, r.Requests()))
}

func TestAnErasureFindsTheSealedPayloadWhoseFactsWereCut(t *testing.T) {
	s, _, _ := startSealed(t)
	const id = "stored-twice"
	copies := func() (count int) { // A stored payload has its event's id in the clear.
		files, err := filepath.Glob(filepath.Join(s.Dir, "nats/jetstream/*/streams", events.PayloadStream, "msgs/*.blk*"))
		require.NoError(t, err)
		for _, file := range files {
			content, _ := os.ReadFile(file)
			count += bytes.Count(content, []byte(id))
		}
		return count
	}
	record := s.Tail(events.LogStream)
	s.Must(http.StatusAccepted, "POST", "/api/Event", object{"id": id, "type": "n", "data": 1}, nil)
	s.AwaitLog(id, events.Pending, 0)
	s.lose(record)

	s.awaitFacts(2, "delivery.requested")
	require.Equal(t, 2, copies())
	s.Must(http.StatusOK, "POST", "/api/Erasure", object{"eventIds": []string{id}}, nil)
	harness.Until(t, "both copies to be overwritten", func() bool { return copies() == 0 })
}
