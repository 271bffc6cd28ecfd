package operations_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	natsconf "github.com/hookline/hookline/deploy/nats"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/porttest"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// forward makes a server appear at an address where nothing has listened so far.
func forward(t *testing.T, from, to string) {
	t.Helper()
	listener, err := net.Listen("tcp", from)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			if out, err := net.Dial("tcp", to); err == nil {
				go splice(in, out)
			}
		}
	}()
}

func splice(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pour(a, b)
	pour(b, a)
}

func TestCopiesStartAtOnceAndBeforeTheirEngines(t *testing.T) {
	t.Parallel()
	database, err := url.Parse(viewstest.PostgresURL(t))
	require.NoError(t, err)
	postgres := database.Host
	database.Host, database.User = porttest.Address(t), url.UserPassword("hookline", "CANARY")
	nodes, natsURL := harness.StartCluster(t)
	for _, node := range nodes {
		node.Kill()
	}

	start := func() *harness.Process {
		return launch(t, harness.Flag("nats-url", natsURL), harness.Flag("replicas", "3"), harness.Flag("database-url", database.String()))
	}
	copies := []*harness.Process{start(), start(), start()}
	first := clientOf(t, copies[0], "waiting for NATS")
	first.Must(http.StatusOK, "GET", "/healthz", nil, nil)
	first.Must(http.StatusServiceUnavailable, "POST", "/api/Event", `{"type":"a","data":1}`, nil)
	awaitReadiness(t, first, http.StatusServiceUnavailable, "waiting for NATS")
	for _, node := range nodes {
		node.Start()
	}
	awaitReadiness(t, first, http.StatusServiceUnavailable, "waiting for the database")
	forward(t, database.Host, postgres)

	var clients []*harness.Client
	for _, p := range copies {
		clients = append(clients, clientOf(t, p, "hookline is ready"))
		awaitReadiness(t, clients[len(clients)-1], http.StatusOK, "ok")
		require.Contains(t, p.Output(), "at least 2 of 3 NATS servers")
		require.Regexp(t, `"natsVersion":"2\.\d+`, p.Output())
		require.NotContains(t, p.Output(), "CANARY")
	}
	leader := func(role string) (at int) {
		harness.Until(t, "one active "+role, func() bool {
			active := 0
			for i, c := range clients {
				if !copies[i].Exited() && metric(t, c, `hookline_role_active{role="`+role+`"}`) == 1 {
					at, active = i, active+1
				}
			}
			return active == 1
		})
		return at
	}
	for _, role := range []string{"ingest", "projector", "retention"} {
		leader(role)
	}

	receiver := harness.NewReceiver(t, harness.Statuses(200))
	first.AddWebhook(receiver.URL, harness.Object{"ordered": true})
	var want []string
	for n := range 30 {
		want = append(want, strconv.Itoa(n))
		clients[n%3].Publish("n", want[n])
	}
	first.AwaitLogs(30, "status==delivered")
	got := bodies(receiver.Requests())
	if slices.ContainsFunc(copies, func(p *harness.Process) bool { return stalled(p.Output()) }) {
		got = slices.Compact(got)
	}
	require.Equal(t, want, got)

	active := leader("ingest")
	copies[active].Kill()
	survivor := clients[(active+1)%3]
	survivor.AwaitLog(survivor.Publish("n", "30"), events.Delivered, 1)

	// With the majority gone, no stream has a leader.
	nodes[0].Kill()
	nodes[1].Kill()
	awaitReadiness(t, survivor, http.StatusServiceUnavailable, "has no leader")
	nodes[0].Start()
	awaitReadiness(t, survivor, http.StatusOK, "ok")
	clientOf(t, start(), "hookline is ready") // Although one node is still down.
}

func TestAWrongDatabaseFailsAtOnce(t *testing.T) {
	t.Parallel()
	database, err := url.Parse(viewstest.PostgresURL(t))
	require.NoError(t, err)
	database.User = url.UserPassword("nobody", "CANARY")
	output := refusal(t, harness.Flag("database-url", database.String()))
	require.Contains(t, output, `role "nobody" does not exist`)
	require.NotContains(t, output, "CANARY")
	require.NotContains(t, output, "waiting for")
}

func TestASecondSetOfViewsIsRefused(t *testing.T) {
	t.Parallel()
	external := harness.Flag("nats-url", harness.StartNATS(t, "").URL)
	first := harness.Start(t, external)
	require.Contains(t, refusal(t, external), "give every copy the same --database-url")
	first.Crash()
	awaitReadiness(t, first.Client, http.StatusOK, "ok")
}

func TestACopyWeakensNoStream(t *testing.T) {
	t.Parallel()
	_, natsURL := harness.StartCluster(t)
	external := harness.Flag("nats-url", natsURL)
	harness.Start(t, external, harness.Flag("replicas", "3"), harness.Flag("dedupe-window", "2h"))
	late := harness.Start(t, external, harness.Flag("services", "dispatcher"))
	require.Contains(t, late.Output(), "the streams keep their 3 replicas")
	require.Contains(t, late.Output(), "the streams keep their window of 2h")
	_, js := harness.Connect(t, natsURL)
	require.Equal(t, 2*time.Hour, streamInfo(t, js, events.EventsStream).Config.Duplicates)
	for _, name := range []string{events.EventsStream, events.LogStream, broker.RetryStream, "KV_" + broker.StateBucket} {
		require.Equal(t, 3, streamInfo(t, js, name).Config.Replicas, name)
	}
}

func TestStreamsOfANewerVersionAreLeftUntouched(t *testing.T) {
	t.Parallel()
	server := harness.StartNATS(t, "")
	external := harness.Flag("nats-url", server.URL)
	harness.Start(t, external, harness.Unaudited("no server can start on these streams again")).Stop()
	_, js := harness.Connect(t, server.URL)
	state, err := js.KeyValue(t.Context(), broker.StateBucket)
	require.NoError(t, err)
	_, err = state.PutString(t.Context(), "format", "99")
	require.NoError(t, err)
	config := streamInfo(t, js, events.LogStream).Config
	config.Description = "as the newer version has it"
	_, err = js.UpdateStream(t.Context(), config)
	require.NoError(t, err)

	require.Contains(t, refusal(t, external), "run a newer Hookline")
	require.Equal(t, config.Description, streamInfo(t, js, events.LogStream).Config.Description)
}

func TestBacklogsShowWhereWorkWaits(t *testing.T) {
	t.Parallel()
	external, database := harness.Flag("nats-url", harness.StartNATS(t, "").URL), harness.Flag("database-url", viewstest.PostgresURL(t))
	run := func(service string) *harness.Server {
		return harness.Start(t, external, database, harness.Flag("services", service))
	}
	s := run("query")
	s.AddWebhook(harness.Refusing(t), harness.Object{"policy": harness.Object{"schedule": []string{"1h"}}})
	s.PublishMany("n", 0, 7)
	awaitMetric(t, s.Client, `hookline_backlog{stage="events"}`, 7)
	run("ingest")
	awaitMetric(t, s.Client, `hookline_backlog{stage="events"}`, 0)
	awaitMetric(t, s.Client, `hookline_backlog{stage="first_attempts"}`, 7)
	run("dispatcher")
	awaitMetric(t, s.Client, `hookline_backlog{stage="lanes"}`, 7)
	awaitMetric(t, s.Client, `hookline_backlog{stage="first_attempts"}`, 0)
	awaitAbove(t, s.Client, "hookline_projector_lag", 2*7-1) // A request and a failed attempt for each.
	run("projector")
	awaitMetric(t, s.Client, "hookline_projector_lag", 0)
}

func TestFullStorageIsNotReady(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"server":  "jetstream {max_file_store: 1MB}",
		"account": "accounts {A {jetstream {max_file: 1MB}, users: [{user: a, password: a}]}}\nno_auth_user: a",
	} {
		t.Run(name, func(t *testing.T) {
			server := harness.StartNATS(t, config)
			s := harness.Start(t, harness.Flag("nats-url", server.URL))
			awaitReadiness(t, s.Client, http.StatusOK, "ok")
			_, js := harness.Connect(t, server.URL)
			const subject = "hookline.dead.default.filler"
			for _, size := range []int{32 << 10, 256} {
				for err := error(nil); err == nil; {
					_, err = js.Publish(t.Context(), subject, make([]byte, size))
				}
			}
			awaitReadiness(t, s.Client, http.StatusServiceUnavailable, "storage may be full")
			refused := s.Must(http.StatusServiceUnavailable, "POST", "/api/Event", harness.Object{"type": "a", "data": make([]byte, 4<<10)}, nil)
			require.Contains(t, string(refused.Body), "storage is full")
			stream, err := js.Stream(t.Context(), events.DeadStream)
			require.NoError(t, err)
			require.NoError(t, stream.Purge(t.Context()))
			awaitReadiness(t, s.Client, http.StatusOK, "ok")
		})
	}
}

func TestACopyThatWaitsStopsCleanly(t *testing.T) {
	t.Parallel()
	p := launch(t, harness.Flag("nats-url", strings.Replace(harness.Refusing(t), "http", "nats", 1)))
	p.AwaitOutput("waiting for NATS")
	p.Stop()
}

func TestTheDocumentedAccountIsEnough(t *testing.T) {
	t.Parallel()
	const user = "user: hookline, password: $HOOKLINE_NATS_PASSWORD"
	require.Contains(t, natsconf.Accounts, user)
	server := harness.StartNATS(t, "HOOKLINE_NATS_PASSWORD: one\nHOOKLINE_NATS_AUDITOR_PASSWORD: two\nHOOKLINE_NATS_PUBLISHER_PASSWORD: three\n"+
		strings.Replace(natsconf.Accounts, user, user+`, permissions {
			publish {allow: ["hookline.>", "$JS.>", "$KV.>", "$SYS.REQ.USER.INFO"]}, subscribe {allow: ["hookline.>", "_HOOKLINE.>"]}}`, 1))
	s := harness.Start(t, harness.Flag("nats-url", strings.Replace(server.URL, "//", "//hookline:one@", 1)))
	s.AddWebhook(harness.NewReceiver(t, harness.Statuses(503, 200)).URL, harness.Object{"policy": harness.Object{"schedule": []string{"100ms"}}})
	_, js := harness.Connect(t, server.URL, nats.UserInfo("publisher", "three"))
	_, err := js.Publish(t.Context(), events.PublishSubject("default", "a"), []byte("1"), jetstream.WithMsgID("one"))
	require.NoError(t, err)
	s.AwaitLog("one", events.Delivered, 2)
	polled := s.AddWebhook("poll:", nil)
	s.Publish("a", "2")
	pollFor(t, s.Client, polled, "", 2, 2)
	backUp(t, s)
	awaitReadiness(t, s.Client, http.StatusOK, "ok")
	require.NotContains(t, s.Output(), "Violation")
}
