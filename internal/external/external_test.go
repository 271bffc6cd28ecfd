package external_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/external"
)

func TestURLsAreTidiedAndNeverQuoted(t *testing.T) {
	flags := external.Flags{NATSURL: " NATS://a:1 , b:2,\n", Replicas: 1}
	require.NoError(t, flags.Tidy())
	require.Equal(t, "nats://a:1,nats://b:2", flags.NATSURL)
	for _, url := range []string{
		"nats://u:CANARY%@h", "nats://u:CAN/ARY@h", "nats://u:1/CANARY@h", "nats://u:1#CANARY@h", "nats://u:CAN,ARY@h", "http://u:CANARY@h",
		"nats://u:1,CANARY@h",
	} {
		err := (&external.Flags{NATSURL: url, Replicas: 1}).Tidy()
		require.ErrorContains(t, err, "--nats-url cannot be read", url)
		require.NotContains(t, err.Error(), "CAN")
	}
	require.ErrorContains(t, (&external.Flags{Replicas: 3}).Tidy(), "need --nats-url")
}

// start runs a server whose one account has these limits, and whose one user these permissions.
func start(t *testing.T, limits, permissions string) *external.Flags {
	t.Helper()
	options := &server.Options{}
	require.NoError(t, options.ProcessConfigString(fmt.Sprintf(
		"accounts {A {jetstream {%s}, users: [{user: u, password: p, permissions {%s}}]}}", limits, permissions)))
	return &external.Flags{NATSURL: "nats://u:p@" + run(t, options), Replicas: 1}
}

// run returns the server's host:port.
func run(t *testing.T, options *server.Options) string {
	t.Helper()
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoSigs = "127.0.0.1", -1, true, t.TempDir(), true
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(t, s.ReadyForConnections(time.Minute))
	return s.Addr().String()
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for _, c := range []struct{ limits, permissions, want string }{
		{"", `publish {deny: ["$JS.API.STREAM.PURGE.>"]}`, "publish to $JS.API.STREAM.PURGE.HOOKLINE_LOG"},
		{"", `publish {allow: ["$SYS.REQ.USER.INFO", "$JS.>", "hookline.>"]}`, "publish to $KV.HOOKLINE_CONFIG.x"},
		{"", `publish {allow: ["hookline.>"]}`, `Publish to "$JS.API.INFO"`},
		{"", `subscribe {allow: ["_INBOX.>"]}`, `Subscription to "_HOOKLINE.`},
		{"max_streams: 4", "", "max_streams is 4"},
		{"max_consumers: 10", "", "max_consumers is 10; Hookline needs 16"},
		{"max_ack_pending: 1000", "", "max_ack_pending is 1000"},
		{"max_bytes_required: true", "", "max_bytes_required"},
		{"max_file: 0", "", "raise its max_file"},
	} {
		_, err := start(t, c.limits, c.permissions).Inspect(t.Context())
		require.ErrorContains(t, err, c.want)
		require.False(t, external.NotReady(err), err)
	}
}

func TestTheDocumentedRightsAreEnough(t *testing.T) {
	flags := start(t, "max_consumers: 50",
		`publish {allow: ["hookline.>", "$JS.>", "$KV.>", "$SYS.REQ.USER.INFO"]}, subscribe {allow: ["hookline.>", "_HOOKLINE.>"]}`)
	survey, err := flags.Inspect(t.Context())
	require.NoError(t, err)
	require.Equal(t, server.VERSION, survey.Version)
	require.Len(t, survey.Warnings, 1)
	require.Contains(t, survey.Warnings[0], "max_consumers is 50")

	flags.Replicas = 3
	_, err = flags.Inspect(t.Context())
	require.ErrorContains(t, err, "in no cluster")
}

func TestOthersStreamsCountAgainstTheLimit(t *testing.T) {
	flags := start(t, "max_streams: 9", "")
	js, err := flags.Connect()
	require.NoError(t, err)
	defer js.Conn().Close()
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP"})
	require.NoError(t, err)
	_, err = flags.Inspect(t.Context())
	require.ErrorContains(t, err, "max_streams is 9 and it has 1; Hookline needs 10")
}

func TestAnOldServerIsRefused(t *testing.T) {
	for _, version := range []string{"2.9.25", "2.12.0", "2.12.4"} {
		_, err := (&external.Flags{NATSURL: greetAs(t, version), Replicas: 1}).Inspect(t.Context())
		require.ErrorContains(t, err, "has version "+version+"; Hookline needs 2.12.5")
		require.False(t, external.NotReady(err))
	}
}

func TestWhatASourceRisksIsSaid(t *testing.T) {
	for version, warnings := range map[string]int{"2.14.0": 1, "2.14.11": 1, "2.15.0": 0} {
		survey := external.Survey{Version: version}
		require.NoError(t, survey.CheckSources())
		require.Len(t, survey.Warnings, warnings, version)
	}
}

func TestSnapshotsAreComparedBySeries(t *testing.T) {
	require.False(t, external.OlderSeries("2.15.0", "2.15.3"))
	require.True(t, external.OlderSeries("2.14.11", "2.15.0"))
}

// greetAs returns the address of a server that takes one connection, and only says its version.
func greetAs(t *testing.T, version string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprintf(conn, `INFO {"version":%q,"headers":true,"max_payload":1048576}`+"\r\n", version)
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "PING") {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	return listener.Addr().String()
}
