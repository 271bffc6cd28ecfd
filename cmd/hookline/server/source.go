package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/roles"
	"github.com/hookline/hookline/services/ingest/source"
)

func (s *Server) addSources(ctx context.Context, log zerolog.Logger) error {
	mappings, err := s.settings.mappings()
	if err != nil {
		return err
	}
	if len(mappings) == 0 {
		if _, err := s.broker.JS.Stream(ctx, source.Stream); err == nil {
			log.Warn().Msg("this copy has no --source, but " + source.Stream + " still gathers events; delete that stream if no copy is to take them")
		}
		return nil
	}
	// A stream that is missing is more likely misspelt than late.
	notReady := func(err error) bool { return external.NotReady(err) && !errors.Is(err, jetstream.ErrStreamNotFound) }
	return s.await(ctx, "NATS", notReady, func() error {
		relay, err := source.Open(ctx, s.broker, mappings, log)
		if err != nil {
			return fmt.Errorf("--source: %w", err)
		}
		s.lead(roles.Source, relay.Run)
		return nil
	})
}
