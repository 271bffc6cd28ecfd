package harness

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The credentials of every server that is not given others.
const (
	AdminToken        = "admin-token-of-the-end-to-end-tests"
	PublisherPassword = "publisher-password-of-the-tests"
	AuditorPassword   = "auditor-password-of-the-tests"
	EncryptionKey     = "encryption-key-of-the-end-to-end-tests"
)

// Server is `hookline serve` on a data dir that outlasts restarts. Its embedded
// Client is the admin's, in the scheme default, and follows it to each new port.
type Server struct {
	*Process
	*Client
	Dir string
	// NATSAddr is the embedded NATS server's host:port. Like URL, it changes at each start.
	NATSAddr string

	t         testing.TB
	binary    string
	raced     bool
	flags     map[string]string
	env       []string
	unaudited string
	disk      *Disk
	earlier   []*Process
}

// Option changes how a server is run.
type Option func(*Server)

// Flag sets a flag of serve, named without its dashes. An empty value leaves the flag out.
func Flag(name, value string) Option { return func(s *Server) { s.flags[name] = value } }

// Env adds a NAME=value to the server's environment.
func Env(variable string) Option { return func(s *Server) { s.env = append(s.env, variable) } }

// Executable runs another binary, such as [Released], for the server and its commands. "" is the present build.
func Executable(path string) Option { return func(s *Server) { s.binary = path } }

// Unaudited skips the check of the record that otherwise ends the test.
func Unaudited(reason string) Option { return func(s *Server) { s.unaudited = reason } }

// Start runs a server on free ports, allowed to deliver to loopback, and returns once it is ready.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	s := New(t, options...)
	s.Start()
	return s
}

// New is [Start] without the start.
func New(t testing.TB, options ...Option) *Server {
	s := &Server{t: t, Dir: filepath.Join(t.TempDir(), "data"), Client: NewClient(t, "", AdminToken), flags: map[string]string{
		"listen": "127.0.0.1:0", "nats-listen": "127.0.0.1:0", "allow-networks": "127.0.0.0/8", "log-format": "json",
		"admin-token": AdminToken, "encryption-key": EncryptionKey,
		"nats-publisher-password": PublisherPassword, "nats-auditor-password": AuditorPassword,
	}}
	s.apply(options)
	t.Cleanup(s.finish)
	return s
}

func (s *Server) apply(options []Option) {
	for _, option := range options {
		option(s)
	}
}

// Args is the server's command line, from serve on. Options apply to this answer alone.
func (s *Server) Args(options ...Option) []string {
	variant := &Server{flags: maps.Clone(s.flags)}
	variant.apply(options)
	args := []string{"serve", "--data-dir=" + s.Dir}
	for _, name := range slices.Sorted(maps.Keys(variant.flags)) {
		if value := variant.flags[name]; value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// Start runs the server, again after Stop or Kill. Options add to the earlier ones.
func (s *Server) Start(options ...Option) {
	s.t.Helper()
	s.Launch(options...)
	s.AwaitReady()
}

// Launch is [Server.Start] without the wait.
func (s *Server) Launch(options ...Option) {
	s.t.Helper()
	s.apply(options)
	if s.Process != nil {
		require.True(s.t, s.Exited(), "the server is still running")
		s.earlier = append(s.earlier, s.Process)
	}
	path := s.executable()
	if s.raced && s.binary == "" {
		var err error
		path, err = hooklineRace()
		require.NoError(s.t, err)
	}
	s.Process = s.disk.spawn(s.t, s.env, path, s.Args()...)
}

func (s *Server) executable() string {
	if s.binary != "" {
		return s.binary
	}
	return Binary(s.t)
}

// AwaitReady waits for a server that was launched, and points the client at it.
func (s *Server) AwaitReady() {
	s.t.Helper()
	var ready struct{ URL, NATS string }
	require.NoError(s.t, json.Unmarshal([]byte(s.AwaitOutput(`(?m)^\{.*"hookline is ready".*\}$`)[0]), &ready))
	s.url.Store(&ready.URL)
	s.NATSAddr = ready.NATS
}

// Restart is Stop, then Start.
func (s *Server) Restart(options ...Option) {
	s.t.Helper()
	s.Stop()
	s.Start(options...)
}

// Crash is Kill, then Start.
func (s *Server) Crash(options ...Option) {
	s.t.Helper()
	s.Kill()
	s.Start(options...)
}

// Output is all that the server has printed, over all its starts.
func (s *Server) Output() string {
	var all strings.Builder
	for _, p := range append(slices.Clone(s.earlier), s.Process) {
		all.WriteString(p.Output())
	}
	return all.String()
}

// Command runs a client command against the server as the admin, and returns its output and exit code.
func (s *Server) Command(args ...string) (output string, code int) {
	s.t.Helper()
	p := Spawn(s.t, []string{"HOOKLINE_URL=" + s.URL(), "HOOKLINE_TOKEN=" + s.Token}, s.executable(), args...)
	code = p.Wait()
	return p.Output(), code
}

// finish ends every test that has a server.
func (s *Server) finish() {
	if s.Process == nil {
		return
	}
	defer func() {
		s.Kill()
		output := s.Output()
		if reportDefects(s.t, output); s.t.Failed() {
			s.t.Logf("the server's output:\n%s", output[max(0, len(output)-8000):])
		}
	}()
	if !s.t.Failed() && s.unaudited == "" {
		s.audit()
	}
}
