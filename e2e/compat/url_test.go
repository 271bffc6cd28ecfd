package compat_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

func TestAWebhookWhoseURLWouldBeRefusedTodayCanStillBeEdited(t *testing.T) {
	t.Parallel()
	const cut = "https://ann:2026#Winter@shop.example/h"
	s := harness.Start(t, harness.Executable(harness.Released(t)))
	hook := s.AddWebhook(cut, harness.Object{"status": "paused"})
	s.Restart(harness.Executable(""))

	s.Must(400, "POST", "/api/Webhook", harness.Object{"url": cut}, nil)
	s.Change(hook, harness.Object{"url": s.Reread(hook).URL, "description": "sent back whole"})
	s.Must(200, "POST", hook.Path()+"/RotateSecret", harness.Object{}, nil)
	s.Change(hook, harness.Object{"url": "https://ann:2026%23Winter@shop.example/h"})
	require.Equal(t, "https://ann:xxxxx@shop.example/h", s.Reread(hook).URL)
}
