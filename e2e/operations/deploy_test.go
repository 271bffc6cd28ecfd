package operations_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func deployed(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../deploy/" + name)
	require.NoError(t, err)
	return string(content)
}

func TestAlertsAndTheDashboardNameOnlyWhatIsServed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)
	awaitMetric(t, s.Client, "hookline_ready", 1)
	var served string
	harness.Until(t, "a scrape that has read every backlog in time", func() bool {
		served = string(s.Must(http.StatusOK, "GET", "/metrics", nil, nil).Body)
		return strings.Contains(served, "\nhookline_projector_lag ") && strings.Count(served, "\nhookline_backlog{") == 3
	})

	dashboard := deployed(t, "monitoring/dashboard.json")
	require.True(t, json.Valid([]byte(dashboard)))
	// The labels that a sum is grouped by, the metric, and the one label that selects from it.
	use := regexp.MustCompile(`(?:by \(([\w, ]+)\) [\w(]*?)?\b((?:hookline|process|go)_\w+)(?:\{(\w+)=~?"([^"]+)"\})?`)
	for _, text := range []string{deployed(t, "monitoring/alerts.yaml"), strings.ReplaceAll(dashboard, `\"`, `"`)} {
		uses := use.FindAllStringSubmatch(text, -1)
		require.Greater(t, len(uses), 5)
		for _, u := range uses {
			series := strings.Join(regexp.MustCompile(`(?m)^`+u[2]+`[{ ].*$`).FindAllString(served, -1), "\n")
			require.NotEmpty(t, series, "%s is not served", u[2])
			for label := range strings.FieldsSeq(strings.ReplaceAll(u[1], ",", " ")) {
				require.Contains(t, series, label+`="`)
			}
			for value := range strings.FieldsSeq(strings.ReplaceAll(u[4], "|", " ")) {
				require.Contains(t, series, u[3]+`="`+value+`"`)
			}
		}
	}
}

// A variable that Hookline does not know is ignored without a word.
func TestDeploymentsSetOnlyRealSettings(t *testing.T) {
	t.Parallel()
	help, _ := harness.Run(t, "serve", "--help")
	for _, name := range []string{"Dockerfile", "compose/cluster.yaml", "helm/hookline/values.yaml", "systemd/hookline.service", "systemd/hookline.yaml"} {
		variables := regexp.MustCompile(`HOOKLINE_([A-Z_]+)`).FindAllStringSubmatch(deployed(t, name), -1)
		require.NotEmpty(t, variables, name)
		for _, variable := range variables {
			if !strings.Contains(deployed(t, "nats/accounts.conf"), "$"+variable[0]+"}") {
				require.Regexp(t, "--"+strings.ToLower(strings.ReplaceAll(variable[1], "_", "-"))+`[= ]`, help, name)
			}
		}
	}
	config, err := filepath.Abs("../../deploy/systemd/hookline.yaml")
	require.NoError(t, err)
	harness.Start(t, harness.Flag("config", config))
}
