package operations_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestUsageOutlivesRetentionADeletionARebuildAndARestore(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Start(t, harness.Flag("retention-interval", "200ms")), harness.NewReceiver(t, harness.Statuses(200))
	brief, gone := s.NewScheme(t), s.NewScheme(t)
	for _, c := range []*harness.Client{s.Client, brief, gone} {
		c.AddWebhook(receiver.URL, nil)
		c.AwaitLog(c.Publish("a", "1234"), events.Delivered, 1)
	}
	s.Must(http.StatusNoContent, "DELETE", "/api/Scheme/"+gone.Scheme, nil, nil)
	s.Must(http.StatusOK, "PATCH", "/api/Scheme/"+brief.Scheme, harness.Object{"retention": "1s"}, nil)
	harness.Until(t, "the logs of two schemes to go", func() bool { return s.In("*").Count("") == 1 })
	s.AwaitLog(s.Publish("a", "1234"), events.Delivered, 1)

	want := harness.Usage{Events: 4, Deliveries: 4, Attempts: 4, Bytes: 16}
	output, code := s.Command("rebuild")
	require.Zero(t, code, output)
	require.Equal(t, want, s.In("*").Used())

	file, _ := backUp(t, s)
	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	restored.AwaitLogs(2, "status==delivered")
	require.Equal(t, want, restored.In("*").Used())
}
