package operations_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// serveImage runs the image's own command, on loopback.
func serveImage(t *testing.T, image *harness.Image) *harness.Client {
	server := image.Run([]string{
		"HOOKLINE_LISTEN=127.0.0.1:0", "HOOKLINE_NATS_LISTEN=127.0.0.1:0", "HOOKLINE_ALLOW_NETWORKS=127.0.0.0/8",
		"HOOKLINE_ADMIN_TOKEN=" + harness.AdminToken, "HOOKLINE_LOG_FORMAT=json",
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the server's output:\n%.4000s", server.Output())
		}
	})
	return harness.NewClient(t, server.AwaitOutput(`"url":"([^"]+)".*"hookline is ready"`)[1], harness.AdminToken)
}

func TestTheImageKnowsTimeZones(t *testing.T) {
	t.Parallel()
	c := serveImage(t, harness.NewImage(t, deployed(t, "Dockerfile")))
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, harness.Object{"filter": `timestamp(data.at).getHours("Europe/Berlin") == 14`})
	c.AwaitLog(c.Publish("a", `{"at": "2026-07-01T12:00:00Z"}`), events.Delivered, 1)
}

func TestTheImageServesWithoutATemporaryDirectory(t *testing.T) {
	t.Parallel()
	image := harness.NewImage(t, deployed(t, "Dockerfile"))
	image.Lock("/tmp")
	c := serveImage(t, image)
	c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	// SQLite needs a file for the journal of a large statement, and to sort more than its cache holds.
	const large = 8
	for i := range large {
		c.Publish("large", fmt.Sprintf(`"%d%s"`, i, strings.Repeat("x", 900_000)))
	}
	c.PublishMany("small", 0, 500)
	harness.Until(t, "every log", func() bool { return c.Count("status==delivered") == large+500 })
	c.Must(http.StatusOK, "GET", "/api/WebhookLog?sorts=data&page=20&pageSize=1", nil, nil)
}

func TestTheImagesCommandsCanWriteToComposesTmpfs(t *testing.T) {
	t.Parallel()
	image := harness.NewImage(t, deployed(t, "Dockerfile"))
	for _, file := range []string{"compose/single.yaml", "compose/cluster.yaml"} {
		require.Contains(t, deployed(t, file), "tmpfs: [/tmp]")
	}
	image.MountTmpfs("/tmp")
	c := serveImage(t, image)
	// It copies standard input to the temporary directory.
	publish := image.Run(nil, "publish", "--file=-", "--url="+c.URL(), "--token="+c.Token)
	require.Zero(t, publish.Wait(), publish.Output())
}
