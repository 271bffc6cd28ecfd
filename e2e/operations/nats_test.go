package operations_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/workqueue"
)

// awaitLeader returns a client of a cluster once that answers.
func awaitLeader(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	_, js := harness.Connect(t, url)
	harness.Until(t, "the nodes to elect a leader", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := js.AccountInfo(ctx)
		return err == nil
	})
	return js
}

// many is enough for atomic batches, and for a backlog to be read through a consumer.
const many = 40

// work takes events through retries, a backlog and an ordered webhook, and returns how many logs that made.
func work(t *testing.T, s *harness.Server) int {
	t.Helper()
	soon := harness.Object{"schedule": []string{"200ms", "200ms"}}
	retried, backlogged := harness.NewReceiver(t, harness.Statuses(503, 503, 200)), harness.NewReceiver(t, harness.Statuses(200))
	ordered := harness.NewReceiver(t, harness.Statuses(503, 200))
	s.AddWebhook(retried.URL, harness.Object{"eventTypes": []string{"n"}, "policy": soon})
	paused := s.AddWebhook(backlogged.URL, harness.Object{"eventTypes": []string{"n"}, "status": "paused"})
	s.AddWebhook(ordered.URL, harness.Object{"eventTypes": []string{"n"}, "ordered": true, "policy": soon})

	s.PublishMany("n", 0, many)
	ordered.Await(1)
	ordered.Play(harness.Statuses(200))
	s.AwaitLogs(2*many, "status==delivered")
	require.Empty(t, backlogged.Requests())
	s.Change(paused, harness.Object{"status": "active"})
	s.AwaitLogs(3*many, "status==delivered")
	for n, body := range bodies(ordered.Firsts()) {
		require.Equal(t, strconv.Itoa(n), body)
	}
	return 3 * many
}

func TestTheOldestNATSDoesEverything(t *testing.T) {
	t.Parallel()
	for replicas, start := range map[string]func(*testing.T) (url string){
		"1": func(t *testing.T) string { return harness.StartOldestNATS(t).URL },
		"3": func(t *testing.T) string { return harness.ServicesURL(harness.Cluster{Oldest: true}.Start(t)...) },
	} {
		t.Run(replicas+" replicas", func(t *testing.T) {
			t.Parallel()
			url := start(t)
			on := []harness.Option{harness.Flag("nats-url", url), harness.Flag("replicas", replicas)}
			s := harness.Start(t, append(on, harness.Unaudited("the restored server has its record"))...)
			require.Contains(t, s.Output(), `"natsVersion":"`+external.Oldest+`"`)
			require.Contains(t, s.Output(), "fsyncs each message of a batch")
			logs := work(t, s)

			receiver := harness.NewReceiver(t, harness.Statuses(503, 200))
			s.AddWebhook(receiver.URL, harness.Object{"eventTypes": []string{"late"}, "policy": harness.Object{"schedule": []string{"1h"}}})
			const late = `{"id":"once","type":"late","data":1}`
			s.Must(http.StatusAccepted, "POST", "/api/Event", late, nil)
			waiting := s.AwaitLog("once", events.Retrying, 1)
			file, _ := backUp(t, s)
			s.Stop()

			_, js := harness.Connect(t, url)
			for name := range js.StreamNames(t.Context()).Name() {
				require.NoError(t, js.DeleteStream(t.Context(), name))
			}
			restored := harness.New(t, append(on, harness.Flag("retention-interval", "500ms"))...)
			restore(t, file, restored, "--nats-url", url, "--replicas", replicas)
			restored.Start()
			require.Equal(t, waiting, restored.AwaitLog("once", events.Retrying, 1))
			require.Equal(t, logs, restored.Count("status==delivered"))
			require.Contains(t, string(restored.Must(http.StatusAccepted, "POST", "/api/Event", late, nil).Body), `"duplicate":true`)

			restored.Must(http.StatusOK, "PUT", "/api/Setting/WebhookLogRetention", harness.Object{"value": "2s"}, nil)
			harness.Until(t, "retention to leave only the log that waits", func() bool {
				return restored.Count("") == 1 && streamInfo(t, js, events.LogStream).State.Msgs < many
			})
			restored.Must(http.StatusOK, "PUT", "/api/Setting/WebhookLogRetention", harness.Object{"value": "1h"}, nil)
			restored.Retry(waiting.ID)
			restored.AwaitLog("once", events.Delivered, 2)
		})
	}
}

func TestSourcesAreRefusedWhereEventsWouldBeLost(t *testing.T) {
	t.Parallel()
	on := harness.Flag("nats-url", harness.StartOldestNATS(t).URL)
	require.Contains(t, refusal(t, on, harness.Flag("source", "app.{scheme}.{type}")), "--source needs 2.14.0")
}

// account is the configuration of a server on which every client is in an account with these settings.
func account(settings string) string {
	return "accounts {A {" + settings + ", users: [{user: a, password: a}]}}\nno_auth_user: a\n"
}

func TestHooklineWorksWithinTightLimits(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"server": `max_payload: 128KB, jetstream {max_memory_store: 0, limits {
			max_request_batch: 10, max_ack_pending: 100000, duplicate_window: "2m", default_max_consumers: 10,
			batch {max_msgs: 5, max_inflight_per_stream: 1, max_inflight_total: 1}}}`,
		"account": account(fmt.Sprintf(`limits {max_payload: 128KB, max_subscriptions: 256}, jetstream {
			max_mem: 0, max_streams: 9, max_consumers: %d, max_ack_pending: 100000, store_max_stream_bytes: 1MB}`, workqueue.FewestConsumers)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.StartNATS(t, config)
			s := harness.Start(t, harness.Flag("nats-url", server.URL), harness.Flag("dedupe-window", "2m"))
			require.Contains(t, s.Output(), "lowered --max-payload to 48")

			// Each schedule asks for a timer, and keeps it.
			const schedules = 2 * workqueue.FewestConsumers
			failing := harness.NewReceiver(t, harness.Statuses(503))
			for n := range schedules {
				s.AddWebhook(failing.URL, harness.Object{"eventTypes": []string{"slow"}, "policy": harness.Object{"schedule": []string{"100ms", fmt.Sprint(n+1, "h")}}})
			}
			s.Publish("slow", "1")
			failing.Await(2 * schedules)
			s.Crash()
			work(t, s)
		})
	}
}

func TestALimitThatIsTooLowIsNamedAtTheStart(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"jetstream {limits {max_ack_pending: 10000}}": "limit of 10000; Hookline needs max_ack_pending: 100000",
		`jetstream {limits {duplicate_window: "2m"}}`: "limit of 2m0s; Hookline needs duplicate_window: 1h",
		"max_subscriptions: 255":                      "max_subscriptions of the NATS server, account or user is too low; Hookline needs 256",
		"jetstream {max_file_store: 0}":               "raise the NATS server's max_file_store",
		"max_payload: 32KB":                           "max_payload is 32",
	} {
		t.Run(config, func(t *testing.T) {
			require.Contains(t, refusal(t, harness.Flag("nats-url", harness.StartNATS(t, config).URL)), want)
		})
	}
}

func TestARestoreNamesALimit(t *testing.T) {
	t.Parallel()
	file, _ := backUp(t, harness.Start(t))
	server := harness.StartNATS(t, `jetstream {limits {duplicate_window: "2m"}}`)
	output, code := harness.Run(t, "restore", file, "--data-dir", t.TempDir(), "--nats-url", server.URL)
	require.Equal(t, 1, code)
	require.Contains(t, output, "Hookline needs duplicate_window: 1h")
}

func TestACopyThatWaitsForRoomInAClusterNamesTheLimit(t *testing.T) {
	t.Parallel()
	url := harness.ServicesURL(harness.Cluster{Limits: "max_ha_assets: 2"}.Start(t)...)
	awaitLeader(t, url)
	launch(t, harness.Flag("nats-url", url), harness.Flag("replicas", "3")).AwaitOutput("max_ha_assets.*Hookline needs 9")
}

// tiered returns the accounts of an operator, and the flag for a user in one that has only these tiers.
func tiered(t *testing.T, tiers jwt.JetStreamTieredLimits) (accounts string, creds harness.Option) {
	t.Helper()
	must := func(text string, err error) string {
		require.NoError(t, err)
		return text
	}
	newKey := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		require.NoError(t, err)
		return pair, must(pair.PublicKey())
	}
	operator, operatorID := newKey(nkeys.PrefixByteOperator)
	_, systemID := newKey(nkeys.PrefixByteAccount)
	owner, ownerID := newKey(nkeys.PrefixByteAccount)
	user, userID := newKey(nkeys.PrefixByteUser)
	claims := jwt.NewAccountClaims(ownerID)
	claims.Limits.JetStreamTieredLimits = tiers
	seed, err := user.Seed()
	require.NoError(t, err)
	content, err := jwt.FormatUserConfig(must(jwt.NewUserClaims(userID).Encode(owner)), seed)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "user.creds")
	require.NoError(t, os.WriteFile(file, content, 0o600))
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %q, %s: %q}\n",
		must(jwt.NewOperatorClaims(operatorID).Encode(operator)), systemID, must(jwt.NewAccountClaims(systemID).Encode(operator)),
		ownerID, must(claims.Encode(operator))), harness.Flag("nats-creds", file)
}

func TestAnAccountWithTiersNeedsOneForConsumers(t *testing.T) {
	t.Parallel()
	on := func(t *testing.T, tiers jwt.JetStreamTieredLimits) []harness.Option {
		t.Parallel()
		accounts, creds := tiered(t, tiers)
		nodes := harness.Cluster{Accounts: accounts, Limits: "max_ha_assets: 9"}.Start(t)
		return []harness.Option{creds, harness.Flag("nats-url", nodes[0].URL), harness.Flag("replicas", "3")}
	}
	streams := jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, Streams: 9}
	t.Run("without", func(t *testing.T) {
		require.Contains(t, refusal(t, on(t, jwt.JetStreamTieredLimits{"R3": streams})...), "has no tier R1")
	})
	t.Run("with", func(t *testing.T) {
		s := harness.Start(t, on(t, jwt.JetStreamTieredLimits{"R3": streams, "R1": {Consumer: workqueue.MostConsumers}})...)
		s.AddWebhook(harness.NewReceiver(t, harness.Statuses(503, 200)).URL, harness.Object{"policy": harness.Object{"schedule": []string{"100ms"}}})
		s.AwaitLog(s.Publish("a", "1"), events.Delivered, 2)
	})
}
