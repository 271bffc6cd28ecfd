// Package natsd runs the nats-server that is embedded in the binary.
package natsd

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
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
	servicesAccount = "HOOKLINE"
	servicesUser    = "hookline"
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
	// SyncAlways syncs each write before it is acknowledged, but see [Server.GroupSyncs].
	// Otherwise the store syncs every second.
	SyncAlways bool
	Log        zerolog.Logger
}

// Server is a running embedded server.
type Server struct {
	cfg      Config
	password string
	refusing bool
	// grouped is set by GroupSyncs, and holds through restarts.
	grouped bool
	current atomic.Pointer[instance]
}

// instance is the server from one start to its stop.
type instance struct {
	*server.Server
	log      *logger
	services *server.Account
	// syncers has one for each stream whose syncs are grouped, by its name.
	syncers sync.Map
}

// Start returns once the server has recovered its store and takes connections.
func Start(cfg Config) (*Server, error) {
	s := &Server{cfg: cfg, password: rand.Text()}
	if err := s.start(); err != nil {
		return nil, err
	}
	s.cfg.Listen = s.Addr() // A restart keeps a port that was picked.
	return s, nil
}

func (s *Server) start() error {
	opts, err := options(s.cfg, s.password)
	if err != nil {
		return err
	}
	next := &instance{log: &logger{log: s.cfg.Log, fatal: make(chan error, 1)}}
	if next.Server, err = server.NewServer(opts); err != nil {
		return fmt.Errorf("configure NATS: %w", err)
	}
	next.SetLogger(next.log, false, false)
	if next.services, err = next.LookupAccount(servicesAccount); err == nil {
		err = divert(next.services, s.refusing)
	}
	if err == nil && s.cfg.SyncAlways {
		err = syncTails(s.cfg.Dir)
	}
	if err == nil {
		err = next.run()
	}
	if err == nil && s.grouped {
		err = next.groupSyncs()
	}
	if err == nil && s.cfg.Listen != "" {
		err = listen(next.Server, s.cfg.Listen, next.syncForClients)
	}
	if err != nil {
		next.stop()
		return fmt.Errorf("start NATS: %w", err)
	}
	s.current.Store(next)
	go shortenCaches(next.Server, s.cfg.Log)
	return nil
}

func (i *instance) run() error {
	i.Start()
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		select {
		case err := <-i.log.fatal:
			return err
		default:
		}
		if i.ReadyForConnections(100*time.Millisecond) && len(i.log.fatal) == 0 {
			return nil
		}
	}
	return errors.New("it did not become ready")
}

func (i *instance) stop() {
	i.Shutdown()
	i.WaitForShutdown()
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
	// The default is a share of what is free at the start, however much is freed later.
	opts.JetStreamMaxStore = 1 << 60
	opts.SyncAlways = cfg.SyncAlways
	opts.SyncInterval = time.Second
	// A stream drops what overflows its inbound queue, and a core publisher is never told.
	opts.StreamMaxBufferedMsgs = 200_000
	opts.JetStreamLimits.DefaultMaxConsumers = -1
	opts.TLSConfig = cfg.TLS

	opts.DontListen = true // The port is opened by listen.
	if cfg.Listen == "" {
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

// SyncStreams makes the streams' definitions durable. Unless it syncs always, the server
// leaves that to the system, and a power cut could lose a whole stream with its definition.
func (s *Server) SyncStreams() error {
	store := os.DirFS(s.cfg.Dir)
	files, _ := fs.Glob(store, "jetstream/"+servicesAccount+"/streams/*/meta.*") // The pattern is well formed.
	for _, meta := range files {
		for _, name := range []string{meta, filepath.Dir(meta)} {
			if err := syncFile(filepath.Join(s.cfg.Dir, name)); err != nil {
				return fmt.Errorf("sync the streams' definitions: %w", err)
			}
		}
	}
	return nil
}

// ClientOptions connect the services, without a socket.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s), nats.UserInfo(servicesUser, s.password)}
}

// InProcessConn connects to the server as it runs now, so that clients outlive a restart.
func (s *Server) InProcessConn() (net.Conn, error) { return s.current.Load().InProcessConn() }

// Addr returns the client port's host:port, or "" if there is none.
func (s *Server) Addr() string {
	if addr := s.current.Load().Addr(); addr != nil {
		return addr.String()
	}
	return ""
}

// Stop returns once the store is closed.
func (s *Server) Stop() { s.current.Load().stop() }
