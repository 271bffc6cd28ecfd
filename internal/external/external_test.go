package external_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/external"
)

func TestURLsAreTidiedAndNeverQuoted(t *testing.T) {
	flags := external.Flags{NATSURL: " NATS://a:1 , b:2,\n", Replicas: 1}
	require.NoError(t, flags.Tidy())
	require.Equal(t, "nats://a:1,nats://b:2", flags.NATSURL)
	for _, url := range []string{
		"nats://u:CANARY%@h", "nats://u:CAN/ARY@h", "nats://u:1/CANARY@h", "nats://u:1#CANARY@h", "nats://u:CAN,ARY@h", "http://u:CANARY@h",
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

func TestAnOldServerIsRefused(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"version":"2.9.25","headers":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "PING") {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	_, err = (&external.Flags{NATSURL: listener.Addr().String(), Replicas: 1}).Inspect(t.Context())
	require.ErrorContains(t, err, "has version 2.9.25; Hookline needs 2.12")
	require.False(t, external.NotReady(err))
}
