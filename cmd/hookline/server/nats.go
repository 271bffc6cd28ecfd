package server

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/backup"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/natsd"
	"github.com/hookline/hookline/internal/roles"
	"github.com/hookline/hookline/internal/upgrade"
	"github.com/hookline/hookline/policy"
)

func (s *Server) openBroker(ctx context.Context) (err error) {
	// A rotation deletes the files that hold the only synced copy of each webhook and key.
	if s.settings.PreviousEncryptionKey != "" && s.settings.NATSURL == "" && s.settings.Durability != "disk" {
		s.log.Warn().Msg("running with --durability disk while --previous-encryption-key is given, so that a power cut cannot damage the rotation")
		s.settings.Durability = "disk"
	}
	cfg := broker.Config{
		URL: s.settings.NATSURL, Replicas: s.settings.Replicas,
		DedupeWindow: s.settings.DedupeWindow.Std(), AtomicBatches: s.settings.Durability == "disk", Log: s.log,
	}
	up := &upgrade.Upgrade{Dir: s.dir, Shared: cfg.URL != ""}
	if cfg.URL == "" {
		err = s.openEmbedded(ctx, cfg, up)
	} else {
		err = s.await(ctx, "the older copies to stop", upgrade.Blocked, func() error {
			return s.await(ctx, "NATS", external.NotReady, func() error { return s.openExternal(ctx, cfg, up) })
		})
	}
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.broker.Close)
	s.roles = roles.New(s.broker, s.metrics.RoleActive)
	if carried := Size(s.broker.MaxPayload()); carried < 1 {
		return fmt.Errorf("the NATS server's max_payload is %s, too small for any event; raise it to 8MB", Size(s.broker.Conn.MaxPayload()))
	} else if carried < s.settings.MaxPayload {
		s.log.Warn().Msgf("lowered --max-payload to %s, which is what the NATS server can carry; raise its max_payload to 8MB for more", carried)
		s.settings.MaxPayload = carried
	}
	if s.broker.Shared() {
		if err := s.withNATS(ctx, func() error { return external.CheckTimers(ctx, s.broker) }); err != nil {
			return err
		}
	}
	return s.withNATS(ctx, func() error { return s.stampFormat(ctx) })
}

// withNATS runs a step of the start that a cluster's election may interrupt.
func (s *Server) withNATS(ctx context.Context, step func() error) error {
	return s.await(ctx, "NATS", func(err error) bool { return s.broker.Shared() && external.NotReady(err) }, step)
}

// stampFormat lets an older Hookline tell that these streams are not for it.
func (s *Server) stampFormat(ctx context.Context) error {
	format, err := s.broker.Once(ctx, external.FormatKey, []byte(strconv.Itoa(datadir.Format)))
	if err != nil {
		return err
	}
	_, err = datadir.ParseFormat("the data in NATS", format)
	return err
}

func (s *Server) openEmbedded(ctx context.Context, cfg broker.Config, up *upgrade.Upgrade) (err error) {
	if err := backup.CheckFinished(s.dir.Path); err != nil {
		return err
	}
	if err := s.awaitRoom(ctx); err != nil {
		return err
	}
	listen := s.settings.NATSListen
	if listen == "off" {
		listen = ""
	}
	s.embedded, err = natsd.Start(natsd.Config{
		Dir: filepath.Join(s.dir.Path, backup.StoreDir), Listen: listen, TLS: s.tls, SyncAlways: s.settings.Durability == "disk",
		PublisherPassword: s.Credentials.PublisherPassword, AuditorPassword: s.Credentials.AuditorPassword,
		Log: s.log.With().Str("service", "nats").Logger(),
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.embedded.Stop)
	if addr := s.embedded.Addr(); addr != "" {
		s.NATSAddr = reachable(addr)
	}
	cfg.Options = s.embedded.ClientOptions()
	if err := useEmbedded(ctx, cfg.Options, s.checkAndUpgrade(up)); err != nil {
		return err
	}
	settle := s.embedded.SyncStreams
	if s.settings.Durability == "disk" {
		cfg.Syncer, settle = s.embedded, s.embedded.GroupSyncs
	}
	if s.broker, err = broker.Open(ctx, cfg); err != nil {
		return err
	}
	if err := settle(); err != nil {
		return err
	}
	s.checkDisk()
	s.tasks = append(s.tasks, s.guardDisk)
	return natsd.AnswerRefused(s.broker.Conn)
}

func useEmbedded(ctx context.Context, options []nats.Option, work func(context.Context, jetstream.JetStream) error) error {
	conn, err := nats.Connect("", options...)
	if err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return work(ctx, js)
}

// openExternal changes no stream before it has checked the server, and then weakens none.
func (s *Server) openExternal(ctx context.Context, cfg broker.Config, up *upgrade.Upgrade) error {
	survey, err := s.settings.Inspect(ctx)
	if err == nil && len(s.settings.Source) > 0 {
		err = survey.CheckSources()
	}
	if err != nil {
		return err
	}
	if err := s.settings.Use(ctx, external.Optional{Subject: upgrade.ConnectionsSubject}, s.checkAndUpgrade(up)); err != nil {
		return err
	}
	if survey.Replicas > cfg.Replicas {
		survey.Warnings = append(survey.Warnings, fmt.Sprintf("the streams keep their %d replicas, although --replicas is %d", survey.Replicas, cfg.Replicas))
		cfg.Replicas = survey.Replicas
	}
	if survey.DedupeWindow > cfg.DedupeWindow {
		survey.Warnings = append(survey.Warnings, fmt.Sprintf("the streams keep their window of %s, although --dedupe-window is %s",
			policy.Duration(survey.DedupeWindow), s.settings.DedupeWindow))
		cfg.DedupeWindow = survey.DedupeWindow
	}
	if survey.Cluster != "" && cfg.Replicas < 3 {
		survey.Warnings = append(survey.Warnings, "NATS is a cluster, but only --replicas 3 or more survives the loss of a server")
	}
	cfg.MaxConsumers = survey.MaxConsumers
	if cfg.Options, err = s.settings.Options(); err != nil {
		return err
	}

	// NATS answers a forbidden request with silence, and says why on the side.
	opening, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	cfg.Options = append(cfg.Options, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if missing := external.Denied(err); missing != nil {
			deny(missing)
		}
		s.log.Error().Err(err).Msg("NATS reported an error")
	}))
	if s.broker, err = broker.Open(opening, cfg); err != nil {
		return cmp.Or(context.Cause(opening), external.NameLimit(err, cfg.DedupeWindow))
	}

	s.log.Info().Str("natsVersion", survey.Version).Str("cluster", survey.Cluster).Int("replicas", cfg.Replicas).Msg("connected to NATS")
	durability := s.log.Info()
	if s.settings.Durability == "disk" {
		durability = s.log.Warn()
	}
	durability.Msg(external.Durability(cfg.Replicas))
	for _, warning := range survey.Warnings {
		s.log.Warn().Msg(warning)
	}
	return nil
}
