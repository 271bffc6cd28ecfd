// Package operations_test runs the real binary as an operator does: on a cluster, behind TLS, and through backups.
package operations_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

// launch starts a copy without waiting for it.
func launch(t *testing.T, options ...harness.Option) *harness.Process {
	t.Helper()
	p := harness.Spawn(t, nil, harness.Binary(t), harness.New(t, options...).Args()...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.Output())
		}
	})
	return p
}

// clientOf returns the admin's client once the copy has logged a message with its URL.
func clientOf(t *testing.T, p *harness.Process, message string) *harness.Client {
	t.Helper()
	return harness.NewClient(t, p.AwaitOutput(`"url":"([^"]+)".*"` + message + `"`)[1], harness.AdminToken)
}

// refusal returns what a copy says as it fails to start.
func refusal(t *testing.T, options ...harness.Option) string {
	t.Helper()
	p := launch(t, options...)
	require.Positive(t, p.Wait(), p.Output())
	return p.Output()
}

func awaitReadiness(t *testing.T, c *harness.Client, status int, reason string) {
	t.Helper()
	var last harness.Answer
	defer func() { t.Logf("/readyz: %d %s", last.Status, last.Body) }()
	harness.Until(t, "/readyz to say "+reason, func() bool {
		last, _ = c.Try("GET", "/readyz", nil)
		return last.Status == status && strings.Contains(string(last.Body), reason)
	})
}

// metric returns -1 for a series that is missing.
func metric(t *testing.T, c *harness.Client, series string) float64 {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.+)$`).FindSubmatch(c.Must(http.StatusOK, "GET", "/metrics", nil, nil).Body)
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return value
}

func awaitMetric(t *testing.T, c *harness.Client, series string, want float64) {
	t.Helper()
	harness.Until(t, fmt.Sprint(series, " to be ", want), func() bool { return metric(t, c, series) == want })
}

func awaitAbove(t *testing.T, c *harness.Client, series string, least float64) {
	t.Helper()
	harness.Until(t, series+" to rise", func() bool { return metric(t, c, series) > least })
}

func streamInfo(t *testing.T, js jetstream.JetStream, name string) *jetstream.StreamInfo {
	t.Helper()
	stream, err := js.Stream(t.Context(), name)
	require.NoError(t, err)
	return stream.CachedInfo()
}

func bodies(requests []harness.Request) (all []string) {
	for _, r := range requests {
		all = append(all, r.Body)
	}
	return all
}
