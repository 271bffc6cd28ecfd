package harness_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestAServerKeepsItsDataOverStarts(t *testing.T) {
	s := harness.Start(t)
	r := harness.NewReceiver(t, harness.Statuses(200))
	s.AddWebhook(r.URL, nil)
	for range 2 {
		s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)
		s.Crash()
	}
	require.Len(t, s.Facts("hookline.log.default.webhook.created"), 1)
	require.Error(t, r.Requests()[0].Verify("whsec_b3RoZXI="))
}

func TestAStockNATSKeepsItsPort(t *testing.T) {
	n := harness.StartNATS(t, "")
	url := n.URL
	n.Kill()
	n.Start()
	_, js := harness.Connect(t, url)
	_, err := js.AccountInfo(t.Context())
	require.NoError(t, err)
}
