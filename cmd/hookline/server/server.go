// Package server wires the services into one process.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/natsd"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/roles"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/internal/views"
)

// Server is a process's services, with all that they need open.
type Server struct {
	// URL is that of the REST API.
	URL string
	// LocalURL is the same, or under TLS a plain port on loopback for commands beside the data dir.
	LocalURL string
	// NATSAddr is the embedded server's host:port, if it has one.
	NATSAddr    string
	Credentials datadir.Credentials

	settings     Settings
	version      string
	log          zerolog.Logger
	metrics      *metrics.Metrics
	dir          *datadir.Dir
	tls          *tls.Config
	door         *door
	starting     *starting
	destinations destination.Router
	// embedded and reserve are nil with an external NATS.
	embedded *natsd.Server
	reserve  *datadir.Reserve
	roles    *roles.Roles
	broker   *broker.Broker
	keys     *keyring.Ring
	// earlierKey is the generated encryption key that the data dir held before this start, if any.
	earlierKey string
	vault      *vault.Vault
	registry   *registry.Registry
	payloads   *payload.Store
	// views is nil in a process that runs neither projector nor query.
	views          *views.Store
	viewsContested atomic.Bool
	verdict        verdict
	// opened is set once all of the above is, for the metrics that are served before then.
	opened atomic.Bool
	// tasks run until their context ends, and closers then run last to first.
	tasks   []func(context.Context) error
	closers []func()
}

// Open does all that can fail at start. It waits for a NATS or a PostgreSQL that
// is not ready, and answers probes meanwhile. The caller must then call Run.
func Open(ctx context.Context, settings Settings, version string, log zerolog.Logger) (*Server, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	s := &Server{settings: settings, version: version, log: log, metrics: metrics.New()}
	err := steps(ctx, s.openDestinations, s.openDir, s.addGauges, s.listen)
	if err == nil {
		s.starting = answerWhileStarting(s.door.turn(), s.metrics.Handler())
		err = steps(ctx, s.openBroker, s.joinKeys, s.openRegistry, s.openPayloads, s.openViews, s.watchDisk, s.addServices)
		s.starting.end()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.opened.Store(true)
	return s, nil
}

func steps(ctx context.Context, all ...func(context.Context) error) error {
	for _, step := range all {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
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
	earlier, err := s.dir.Generated()
	if err != nil {
		return err
	}
	s.earlierKey = earlier.EncryptionKey
	var generated bool
	s.Credentials, generated, err = s.dir.Complete(datadir.Credentials{
		AdminToken: s.settings.AdminToken, EncryptionKey: s.settings.EncryptionKey,
		PublisherPassword: s.settings.NATSPublisherPassword, AuditorPassword: s.settings.NATSAuditorPassword,
	})
	if err != nil {
		return err
	}
	if generated {
		s.log.Info().Str("file", filepath.Join(s.dir.Path, datadir.CredentialsFile)).Msg("generated the credentials that were not given")
	}
	s.keys, err = keyring.New(s.Credentials.EncryptionKey, s.settings.PreviousEncryptionKey)
	return err
}

func (s *Server) openRegistry(ctx context.Context) (err error) {
	err = s.withNATS(ctx, func() (err error) {
		s.registry, err = registry.Open(ctx, registry.Config{
			Broker: s.broker, Vault: s.vault, DefaultPayloads: events.Payloads(s.settings.DefaultPayloads), MaxPayload: int(s.settings.MaxPayload), Log: s.log,
		})
		return err
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.registry.Close)
	return nil
}

func (s *Server) openPayloads(ctx context.Context) error {
	return s.withNATS(ctx, func() (err error) {
		s.payloads, err = payload.Open(ctx, s.broker, s.registry, s.vault)
		return err
	})
}

// generated returns the credentials that only the data dir holds, and so a backup must.
func (s *Server) generated() datadir.Credentials {
	all := s.Credentials
	for field, given := range map[*string]string{
		&all.AdminToken: s.settings.AdminToken, &all.EncryptionKey: s.settings.EncryptionKey,
		&all.PublisherPassword: s.settings.NATSPublisherPassword, &all.AuditorPassword: s.settings.NATSAuditorPassword,
	} {
		if given != "" {
			*field = ""
		}
	}
	return all
}
