package e2e_test

import (
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

func TestAnEventFromNATSIsRetriedTenSecondsAfterA503(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	r := harness.NewReceiver(t, harness.Statuses(503, 200))
	r.Expect("")
	var hook harness.Webhook
	s.Must(http.StatusCreated, "POST", "/api/Webhook", object{"url": r.URL}, &hook)
	r.Expect(hook.Secret)

	_, js := s.Publisher()
	_, err := js.Publish(t.Context(), "hookline.publish.default.order.created", []byte(`{"total": 120}`), jetstream.WithMsgID("order-1"))
	require.NoError(t, err)

	log := s.AwaitLog("order-1", events.Delivered, 2)
	failure := s.Facts("hookline.log.default.delivery.attempted")[0]
	require.WithinDuration(t, failure.Time.Add(10*time.Second), failure.Data.(*events.DeliveryAttempted).NextAttemptDate, rounding)
	require.Equal(t, []int{503, 200}, codes(log))
	require.Equal(t, "Service Unavailable", log.WebhookAttempts[0].ReasonPhrase)
	got := r.Requests()
	require.Len(t, got, 2)
	requireNotEarly(t, got[0].At.Add(10*time.Second), got[1].At)
	require.Equal(t, `{"total": 120}`, got[1].Body)
	require.Equal(t, log.ID.String(), got[1].ID())
}

func TestRejectedAndUnmatchedEventsBlockNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	r, _ := receive(t, s.Client, harness.Statuses(200), object{"eventTypes": []string{"order.*"}})
	_, js := s.Publisher()
	for _, m := range [][3]string{
		{"garbled", "default.order.created", "{nope"}, {"homeless", "nobody.order.created", "1"},
		{"unwanted", "default.refund.created", "1"}, {"good", "DEFAULT.order.created", "2"},
	} {
		_, err := js.Publish(t.Context(), events.PublishPrefix+m[1], []byte(m[2]), jetstream.WithMsgID(m[0]))
		require.NoError(t, err)
	}
	s.AwaitLog("good", events.Delivered, 1)
	require.Len(t, r.Requests(), 1)

	var rejected []events.Fact
	harness.Until(t, "both rejections", func() bool { // Schemes keep no order among each other.
		rejected = s.Facts("hookline.log.*.event.rejected")
		return len(rejected) == 2
	})
	slices.SortFunc(rejected, func(a, b events.Fact) int { return strings.Compare(a.Subject, b.Subject) })
	require.Contains(t, rejected[0].Data.(*events.EventRejected).Reason, "not JSON")
	require.Contains(t, rejected[1].Data.(*events.EventRejected).Reason, "nobody")
	s.Must(http.StatusCreated, "POST", "/api/Scheme", object{"id": "nobody"}, nil)
	s.In("nobody").Must(http.StatusNotFound, "GET", "/api/Event/homeless", nil, nil)
	require.NotContains(t, string(s.In("nobody").Must(http.StatusOK, "GET", "/api/Audit", nil, nil).Body), "homeless")
	unmatched := s.Facts("hookline.log.default.event.unmatched")
	require.Len(t, unmatched, 1)
	require.Equal(t, "unwanted", unmatched[0].Subject)
	require.Contains(t, string(s.Must(http.StatusOK, "GET", "/api/Event/garbled", nil, nil).Body), "not JSON")
}

func TestTheGuardRefusesLoopbackUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flag("allow-networks", ""))
	r := harness.NewReceiver(t, harness.Statuses(200))
	hosts := []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"}
	for _, host := range hosts {
		s.AddWebhook(strings.Replace(r.URL, "127.0.0.1", host, 1), object{"policy": "github"})
	}
	s.Publish("a", "1")
	logs := s.AwaitLogs(len(hosts), "status==exhausted")
	for _, log := range logs {
		require.Equal(t, policy.FailureBlocked, *log.WebhookAttempts[0].FailureReason, log.Webhook.URL)
		require.Contains(t, log.WebhookAttempts[0].ReasonPhrase, "--allow-networks")
	}
	require.Empty(t, r.Requests())

	s.Restart(harness.Flag("allow-networks", "127.0.0.1/32"))
	s.Retry(logs[0].ID, logs[1].ID, logs[2].ID)
	s.AwaitLogs(len(hosts), "status==delivered")
}

func TestNoSecretLiesInTheDataDirInTheClear(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	r := harness.NewReceiver(t, harness.Statuses(500, 200))
	s.AddWebhook(strings.Replace(r.URL, "//", "//user:URL-CANARY@", 1), object{"headers": object{"X-Key": "HEADER-CANARY"}, "policy": waits("100ms")})
	var token struct{ Token string }
	s.Must(http.StatusCreated, "POST", "/api/Token", object{"name": "ci", "scopes": []string{"read"}}, &token)
	s.AwaitLog(s.Publish("a", `"PAYLOAD-CANARY"`), events.Delivered, 2)
	s.Stop()

	stored := s.Output()
	require.NoError(t, filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		stored += string(content)
		return err
	}))
	require.True(t, strings.Contains(stored, "PAYLOAD-CANARY"), "the search would find clear text")
	encoded := strings.TrimPrefix(harness.Secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	for _, secret := range []string{
		encoded, string(key), "URL-CANARY", "HEADER-CANARY", token.Token,
		harness.EncryptionKey, harness.PublisherPassword, harness.AuditorPassword,
	} {
		require.False(t, strings.Contains(stored, secret), "found %q", secret)
	}
}

func TestAStartThatWouldDoHarmIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	receive(t, s.Client, harness.Statuses(200), nil)

	output, code := harness.Run(t, s.Args()...)
	require.Equal(t, 1, code)
	require.Contains(t, output, "in use by another hookline")
	s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)

	s.Stop()
	output, code = harness.Run(t, s.Args(harness.Flag("encryption-key", strings.Repeat("x", 32)))...)
	require.Equal(t, 1, code)
	require.Regexp(t, "encryption.key", output)
	s.Start()
	s.AwaitLog(s.Publish("a", "2"), events.Delivered, 1)
}

func TestSIGTERMLetsAttemptsInFlightFinish(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	open := make(chan struct{})
	r, _ := receive(t, s.Client, gated(open, harness.Statuses(200)), object{"maxConcurrency": 3})
	s.PublishMany("a", 0, 20)
	r.Await(3)
	s.Signal(syscall.SIGTERM)
	s.AwaitOutput("stopping")
	requireNoMore(t, r, 3, time.Now())
	require.False(t, s.Exited())
	close(open)
	require.Zero(t, s.Wait())
	require.Len(t, r.Requests(), 3, "none begins after the signal")

	s.Start()
	s.AwaitLogs(20, "status==delivered")
	require.ElementsMatch(t, upTo(20), numbers(t, r.Requests()))
}
