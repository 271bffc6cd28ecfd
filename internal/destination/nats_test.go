package destination_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/porttest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

func TestNATS(t *testing.T) {
	t.Parallel()
	port := int(netip.MustParseAddrPort(porttest.Address(t)).Port())
	n := &natsServer{owner: t, options: server.Options{Port: port, StoreDir: t.TempDir(), MaxPayload: 512 << 10, Users: []*server.User{
		{Username: "shop", Password: password},
		{Username: "reader", Password: password, Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{">"}}}},
		{Username: "writer", Password: password, Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Deny: []string{">"}}}},
	}}}
	n.start()
	r := runSuite(t, n)

	t.Run("refusals", func(t *testing.T) {
		g, d := newRig(t, r, destination.Config{}), n.draft(t, "refusals", n.address(), false)
		with := func(old, replacement string) destination.Message {
			return message(g.webhook(changed(d, old, replacement)), payload)
		}
		g.fails(with("/refusals", "/nowhere"), policy.FailureUnrouted, "no stream takes the subject")
		g.fails(with(password, "CANARY-wrong"), policy.FailureDenied, "Authorization Violation")
		g.fails(with("shop:", "reader:"), policy.FailureDenied, `Publish to "refusals"`)
		g.fails(with("shop:", "writer:"), policy.FailureDenied, `Subscription to "_INBOX.`)
		g.fails(with("nats:", "tls:"), policy.FailureTLS, "does not offer TLS")
		g.fails(message(g.webhook(d), strings.Repeat("1", 512<<10)), policy.FailureRejected, "max_payload")

		js := n.connect(t)
		_, err := js.Conn().Subscribe("plain", func(m *nats.Msg) { _ = m.Respond(m.Data) })
		require.NoError(t, err)
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "full", MaxMsgs: 1, Discard: jetstream.DiscardNew})
		require.NoError(t, err)
		g.fails(with("/refusals", "/plain"), policy.FailureUnrouted, "a subscriber answered")
		g.succeeds(with("/refusals", "/full"))
		g.fails(with("/refusals", "/full"), policy.FailureRejected, "maximum messages exceeded")
	})

	t.Run("only a manual retry is stored twice", func(t *testing.T) {
		g := newRig(t, r, destination.Config{})
		m := message(g.webhook(n.draft(t, "twice", n.address(), false)), payload)
		require.Equal(t, "Stored in twice at 1", g.succeeds(m).ReasonPhrase)
		m.Attempt.ID, m.Attempt.Number = events.NewID(), 2
		require.Equal(t, "Already stored in twice at 1", g.succeeds(m).ReasonPhrase)
		m.ID = events.NewID()
		require.Equal(t, "Stored in twice at 2", g.succeeds(m).ReasonPhrase)
	})

	t.Run("the server's own TLS", func(t *testing.T) {
		g, id, client := newRig(t, r, destination.Config{}), certstest.New(t), certstest.New(t)
		for _, c := range []struct {
			scheme string
			first  bool
		}{{"tls", false}, {"tls", true}, {"nats", false}} {
			s := brokertest.Server(t, server.Options{Authorization: password, TLSHandshakeFirst: c.first, TLSTimeout: patience.Seconds(), TLSConfig: &tls.Config{
				Certificates: []tls.Certificate{id.Pair}, ClientCAs: client.Pool, ClientAuth: tls.VerifyClientCertIfGiven,
			}})
			d := registry.Draft{URL: fmt.Sprintf("%s://%s@%s/a", c.scheme, password, s.Addr())}
			g.fails(message(g.webhook(d), payload), policy.FailureTLS, "certificate")
			trusting := newRig(t, r, destination.Config{TLS: &tls.Config{RootCAs: id.Pool}})
			trusting.fails(message(g.webhook(d), payload), policy.FailureUnrouted, "no stream")
			if c.scheme == "tls" {
				d.TLS = ownTLS(t, id, client)
				g.fails(message(g.webhook(d), payload), policy.FailureUnrouted, "no stream")
			}
		}
	})

	t.Run("a server that misbehaves", func(t *testing.T) {
		g, named := newRig(t, r, destination.Config{}), listen(t, func(net.Conn) {})
		for after, phrase := range map[string]string{
			"MSG a 1 99999999999999\r\n":                           "does not answer as a NATS server",
			"INFO " + strings.Repeat("x", 70<<10):                  "does not answer as a NATS server",
			strings.Repeat("+OK\r\n", 60<<10):                      "far more than it was asked for",
			"-ERR 'no " + password + "'\r\n":                       "no " + events.Masked,
			`INFO {"ldm":true,"headers":true}` + "\r\nPING \r\r\n": "does not answer as a NATS server",
		} {
			mock := listen(t, func(c net.Conn) {
				_, _ = fmt.Fprintf(c, `INFO {"headers":true,"max_payload":9999,"proto":1,"connect_urls":[%q]}`+"\r\n", named.address)
				_, _ = c.Read(make([]byte, 4096))
				_, _ = io.WriteString(c, "PONG\r\n")
				_, _ = c.Read(make([]byte, 4096))
				_, _ = io.WriteString(c, after)
				_, _ = io.Copy(io.Discard, c)
			})
			g.fails(message(g.webhook(n.draft(t, "mock", mock.address, false)), payload), policy.FailureConnection, phrase)
		}
		require.Zero(t, named.accepted.Load(), "a server that another names is never dialled")
	})
}

// natsServer has a stream for each box.
type natsServer struct {
	owner   *testing.T
	options server.Options
	server  *server.Server
}

func (n *natsServer) start() {
	n.server = brokertest.Server(n.owner, *n.options.Clone())
}

func (n *natsServer) address() string { return fmt.Sprint("127.0.0.1:", n.options.Port) }

func (n *natsServer) connect(t *testing.T) jetstream.JetStream {
	conn, err := nats.Connect(n.address(), nats.UserInfo("shop", password), nats.Timeout(patience))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	require.NoError(t, err)
	return js
}

func (n *natsServer) draft(t *testing.T, box, via string, secure bool) registry.Draft {
	_, err := n.connect(t).CreateStream(t.Context(), jetstream.StreamConfig{Name: box})
	require.NoError(t, err)
	return registry.Draft{URL: map[bool]string{false: "nats", true: "tls"}[secure] + "://shop:" + password + "@" + via + "/" + box}
}

func (n *natsServer) take(t *testing.T, box string) (all []stored) {
	stream, err := n.connect(t).Stream(t.Context(), box)
	require.NoError(t, err)
	for state, at := stream.CachedInfo().State, uint64(0); at < state.Msgs; at++ {
		raw, err := stream.GetMsg(t.Context(), state.FirstSeq+at)
		require.NoError(t, err)
		m := stored{map[string]string{}, string(raw.Data)}
		for name, values := range raw.Header {
			m.header[name] = values[0]
		}
		all = append(all, m)
	}
	require.NoError(t, stream.Purge(t.Context()))
	return all
}

func (n *natsServer) restart(*testing.T) {
	n.server.Shutdown()
	n.server.WaitForShutdown()
	n.start()
}
