package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/natsd"
)

func (s *Server) openBroker(ctx context.Context) (err error) {
	onDisk := s.settings.Durability == "disk"
	cfg := broker.Config{
		URL: s.settings.NATSURL, Replicas: s.settings.Replicas,
		DedupeWindow: s.settings.DedupeWindow.Std(), AtomicBatches: onDisk, Log: s.log,
	}
	if s.settings.NATSCreds != "" {
		cfg.Options = append(cfg.Options, nats.UserCredentials(s.settings.NATSCreds))
	}
	if cfg.URL == "" {
		if cfg.Options, err = s.startNATS(onDisk); err != nil {
			return err
		}
	}
	if s.broker, err = broker.Open(ctx, cfg); errors.Is(err, nats.ErrNoServers) {
		return fmt.Errorf("--nats-url: %w", err)
	} else if err != nil {
		return err
	}
	s.closers = append(s.closers, s.broker.Close)

	if cfg.URL != "" && onDisk {
		s.log.Warn().Str("natsVersion", s.broker.Conn.ConnectedServerVersion()).
			Msg("accepted means on disk only if the NATS server has sync_interval: always, which a client cannot confirm")
	}
	if carried := Size(s.broker.MaxPayload()); carried < s.settings.MaxPayload {
		s.log.Warn().Msgf("lowered --max-payload to %s, which is what the NATS server can carry; raise its max_payload to 8MB for more", carried)
		s.settings.MaxPayload = carried
	}
	return nil
}

func (s *Server) startNATS(syncAlways bool) ([]nats.Option, error) {
	cfg := natsd.Config{
		Dir: filepath.Join(s.dir.Path, "nats"), Listen: s.settings.NATSListen, SyncAlways: syncAlways,
		PublisherPassword: s.Credentials.PublisherPassword, AuditorPassword: s.Credentials.AuditorPassword,
		Log: s.log.With().Str("service", "nats").Logger(),
	}
	if cfg.Listen == "off" {
		cfg.Listen = ""
	}
	embedded, err := natsd.Start(cfg)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, embedded.Stop)
	if addr := embedded.Addr(); addr != "" {
		s.NATSAddr = reachable(addr)
	}
	return embedded.ClientOptions(), nil
}
