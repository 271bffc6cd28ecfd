package harness

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/porttest"
)

// NATS is a stock nats-server with JetStream, as a process.
type NATS struct {
	*Process
	// URL stays the same over restarts.
	URL string
	// Monitor is the base of a cluster node's monitoring pages.
	Monitor string

	t         testing.TB
	env, args []string
	disk      *Disk
	binary    func() (string, error)
}

// StartNATS runs a server on a free port. config is added to its configuration file.
// Start it before the Hookline that uses it, so that it is the last to end.
func StartNATS(t testing.TB, config string) *NATS {
	t.Helper()
	return startSingle(&NATS{t: t, binary: natsServer}, config)
}

func startSingle(n *NATS, config string) *NATS {
	t := n.t
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	newNATS(n, "--config", file, "--jetstream", "--store_dir", dir).Start()
	return n
}

func newNATS(n *NATS, args ...string) *NATS {
	address := porttest.Address(n.t)
	host, port, _ := net.SplitHostPort(address)
	n.URL, n.args = "nats://"+address, slices.Concat(args, []string{"--addr", host, "--port", port})
	n.t.Cleanup(func() {
		if n.Process != nil {
			n.Kill()
		}
	})
	return n
}

// Start runs the server, again after Stop or Kill, on the same store and port.
func (n *NATS) Start() {
	n.t.Helper()
	path, err := n.binary()
	require.NoError(n.t, err)
	n.Process = n.disk.spawn(n.t, n.env, path, n.args...)
	n.AwaitOutput("Server is ready")
}

// Connect returns a stock client that does not reconnect.
func Connect(t testing.TB, url string, options ...nats.Option) (*nats.Conn, jetstream.JetStream) {
	t.Helper()
	conn, err := nats.Connect(url, append([]nats.Option{nats.NoReconnect(), nats.Timeout(Patience)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(Patience))
	require.NoError(t, err)
	return conn, js
}

// Publisher connects to the embedded server as the user publisher.
func (s *Server) Publisher(options ...nats.Option) (*nats.Conn, jetstream.JetStream) {
	s.t.Helper()
	return Connect(s.t, s.NATSAddr, append(options, nats.UserInfo("publisher", PublisherPassword))...)
}

// Auditor connects to the embedded server as the user auditor.
func (s *Server) Auditor(options ...nats.Option) (*nats.Conn, jetstream.JetStream) {
	s.t.Helper()
	return Connect(s.t, s.NATSAddr, append(options, nats.UserInfo("auditor", AuditorPassword))...)
}

// Facts reads, as the auditor, all that the record or the dead letters hold under a subject.
func (s *Server) Facts(subject string) (facts []events.Fact) {
	s.t.Helper()
	conn, js := s.Auditor()
	defer conn.Close()
	stream := events.LogStream
	if strings.HasPrefix(subject, events.DeadPrefix) {
		stream = events.DeadStream
	}
	consumer, err := js.CreateConsumer(s.t.Context(), stream, jetstream.ConsumerConfig{
		FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	require.NoError(s.t, err)
	// FetchNoWait would take a second's stall for the end. This waits in full only for facts that retention removes meanwhile.
	for pending := consumer.CachedInfo().NumPending; pending > 0; {
		batch, err := consumer.Fetch(int(min(pending, 500)), jetstream.FetchMaxWait(10*time.Second))
		require.NoError(s.t, err)
		pending = 0
		for msg := range batch.Messages() {
			fact, err := events.Decode(msg.Data())
			require.NoError(s.t, err)
			meta, err := msg.Metadata()
			require.NoError(s.t, err)
			facts, pending = append(facts, fact), meta.NumPending
		}
		require.NoError(s.t, batch.Error())
	}
	return facts
}
