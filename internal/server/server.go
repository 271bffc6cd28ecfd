// Package server wires the services into one process.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/internal/views"
)

// Server is a process's services, with all that they need open.
type Server struct {
	// URL is that of the REST API.
	URL string
	// NATSAddr is the embedded server's host:port, if it has one.
	NATSAddr    string
	Credentials datadir.Credentials

	settings Settings
	version  string
	log      zerolog.Logger
	metrics  *metrics.Metrics
	dir      *datadir.Dir
	listener net.Listener
	broker   *broker.Broker
	registry *registry.Registry
	// views is nil in a process that runs neither projector nor query.
	views *views.Store
	// tasks run until their context ends, and closers then run last to first.
	tasks   []func(context.Context) error
	closers []func()
}

// Open does all that can fail at start. The caller must then call Run.
func Open(ctx context.Context, settings Settings, version string, log zerolog.Logger) (*Server, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	s := &Server{settings: settings, version: version, log: log, metrics: metrics.New()}
	for _, step := range []func(context.Context) error{s.openDir, s.listen, s.openBroker, s.openRegistry, s.openViews, s.addServices} {
		if err := step(ctx); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// Run serves until ctx ends, lets requests and attempts in flight finish, and closes everything.
func (s *Server) Run(ctx context.Context) error {
	defer s.close()
	group, running := errgroup.WithContext(ctx)
	for _, task := range s.tasks {
		group.Go(func() error { return task(running) })
	}
	ready := s.log.Info().Str("version", s.version).Str("url", s.URL).Strs("services", s.settings.Services)
	if s.NATSAddr != "" {
		ready = ready.Str("nats", s.NATSAddr)
	}
	ready.Msg("hookline is ready")

	<-running.Done()
	s.log.Info().Msg("stopping; attempts in flight may finish")
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (s *Server) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *Server) openDir(context.Context) (err error) {
	if s.dir, err = datadir.Open(s.settings.DataDir); err != nil {
		return err
	}
	s.closers = append(s.closers, s.dir.Close)
	var generated bool
	s.Credentials, generated, err = s.dir.Complete(datadir.Credentials{
		AdminToken: s.settings.AdminToken, EncryptionKey: s.settings.EncryptionKey,
		PublisherPassword: s.settings.NATSPublisherPassword, AuditorPassword: s.settings.NATSAuditorPassword,
	})
	if generated && err == nil {
		s.log.Info().Str("file", filepath.Join(s.dir.Path, datadir.CredentialsFile)).Msg("generated the credentials that were not given")
	}
	return err
}

func (s *Server) listen(ctx context.Context) (err error) {
	if s.listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", s.settings.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	s.closers = append(s.closers, func() { _ = s.listener.Close() })
	s.URL = "http://" + reachable(s.listener.Addr().String())
	return nil
}

// reachable turns an address that means "every interface" into one that can be dialled.
func reachable(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

func (s *Server) openRegistry(ctx context.Context) error {
	secrets, err := vault.New(s.Credentials.EncryptionKey)
	if err != nil {
		return fmt.Errorf("--encryption-key: %w", err)
	}
	if s.registry, err = registry.Open(ctx, registry.Config{Broker: s.broker, Vault: secrets, Log: s.log}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.registry.Close)
	return nil
}

func (s *Server) openViews(ctx context.Context) (err error) {
	if !s.settings.runs(serviceProjector) && !s.settings.runs(serviceQuery) {
		return nil
	}
	s.views, err = views.Open(ctx, views.Config{Dir: s.dir.Path, URL: s.settings.DatabaseURL, RecordID: s.broker.RecordID, Log: s.log})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = s.views.Close() })
	return nil
}

// ready says why the process cannot do its work now. Anyone may ask, so it names no address.
func (s *Server) ready(ctx context.Context) error {
	if _, err := s.broker.Events.State(ctx); err != nil {
		return errors.New("JetStream does not answer")
	}
	if s.views != nil && s.views.Ping(ctx) != nil {
		return errors.New("the database does not answer")
	}
	return nil
}
