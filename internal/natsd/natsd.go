// Package natsd runs the nats-server that is embedded in the binary.
package natsd

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	natsconf "github.com/hookline/hookline/deploy/nats"
)

// placeholders satisfy the variables of accounts.conf. The real passwords are
// set after parsing, so that none is ever read as configuration syntax.
const placeholders = `
HOOKLINE_NATS_PASSWORD: unset
HOOKLINE_NATS_AUDITOR_PASSWORD: unset
HOOKLINE_NATS_PUBLISHER_PASSWORD: unset
`

const (
	servicesUser = "hookline"
	// MaxMessage leaves room for a fact that holds the largest payload, escaped.
	MaxMessage = 8 << 20
	// Recovering a large store after a crash means reading all of it.
	startTimeout = 10 * time.Minute
)

// Config describes the embedded server.
type Config struct {
	// Dir holds the JetStream store.
	Dir string
	// Listen is the client port as host:port. Empty means none.
	Listen string
	// TLS, if set, is required of clients on that port.
	TLS               *tls.Config
	PublisherPassword string
	AuditorPassword   string
	// SyncAlways syncs each write before it is acknowledged. Otherwise the store syncs every second.
	SyncAlways bool
	Log        zerolog.Logger
}

// Server is a running embedded server.
type Server struct {
	server   *server.Server
	password string
}

// Start returns once the server has recovered its store and takes connections.
func Start(cfg Config) (*Server, error) {
	s := &Server{password: rand.Text()}
	opts, err := options(cfg, s.password)
	if err != nil {
		return nil, err
	}
	if s.server, err = server.NewServer(opts); err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	log := &logger{log: cfg.Log, fatal: make(chan error, 1)}
	s.server.SetLogger(log, false, false)
	s.server.Start()
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		select {
		case err := <-log.fatal:
			s.Stop()
			return nil, fmt.Errorf("start NATS: %w", err)
		default:
		}
		if s.server.ReadyForConnections(100*time.Millisecond) && len(log.fatal) == 0 {
			return s, nil
		}
	}
	s.Stop()
	return nil, errors.New("start NATS: it did not become ready")
}

func options(cfg Config, servicesPassword string) (*server.Options, error) {
	opts := &server.Options{}
	if err := opts.ProcessConfigString(placeholders + natsconf.Accounts); err != nil {
		return nil, fmt.Errorf("read NATS accounts: %w", err)
	}
	passwords := map[string]string{servicesUser: servicesPassword, "publisher": cfg.PublisherPassword, "auditor": cfg.AuditorPassword}
	for _, user := range opts.Users {
		if user.Password = passwords[user.Username]; user.Password == "" {
			return nil, fmt.Errorf("the NATS user %s has no password", user.Username)
		}
	}
	opts.ServerName = "hookline"
	opts.NoSigs = true
	opts.MaxPayload = MaxMessage
	opts.JetStream = true
	opts.StoreDir = cfg.Dir
	opts.SyncAlways = cfg.SyncAlways
	opts.SyncInterval = time.Second
	// A stream drops what overflows its inbound queue, and a core publisher is never told.
	opts.StreamMaxBufferedMsgs = 200_000
	opts.JetStreamLimits.DefaultMaxConsumers = -1
	opts.TLSConfig = cfg.TLS

	if cfg.Listen == "" {
		opts.DontListen = true
		return opts, nil
	}
	host, port, err := net.SplitHostPort(cfg.Listen)
	if err == nil {
		opts.Port, err = strconv.Atoi(port)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a NATS address; write it like 127.0.0.1:4222, or off", cfg.Listen)
	}
	opts.Host = host
	if opts.Port == 0 {
		opts.Port = server.RANDOM_PORT
	}
	return opts, nil
}

// ClientOptions connect the services, without a socket.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s.server), nats.UserInfo(servicesUser, s.password)}
}

// Addr returns the client port's host:port, or "" if there is none.
func (s *Server) Addr() string {
	if addr := s.server.Addr(); addr != nil {
		return addr.String()
	}
	return ""
}

// Stop returns once the store is closed.
func (s *Server) Stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}
