package server

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/publish"
	"github.com/hookline/hookline/internal/retention"
	"github.com/hookline/hookline/internal/sender"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/dispatcher"
	"github.com/hookline/hookline/services/ingest"
	"github.com/hookline/hookline/services/notifier"
	"github.com/hookline/hookline/services/projector"
	"github.com/hookline/hookline/services/query"
)

// roleRetention goes with the projector, since both write to the views.
const roleRetention = "retention"

func (s *Server) addServices(ctx context.Context) error {
	add := map[string]func(context.Context, zerolog.Logger) error{
		serviceIngest: s.addIngest, serviceDispatcher: s.addDispatcher, serviceProjector: s.addProjector,
		serviceQuery: s.addQuery, serviceNotifier: s.addNotifier,
	}
	for _, name := range allServices {
		if s.settings.runs(name) {
			if err := add[name](ctx, s.log.With().Str("service", name).Logger()); err != nil {
				return err
			}
		}
	}
	if !s.settings.runs(serviceQuery) {
		s.tasks = append(s.tasks, func(ctx context.Context) error {
			return query.ServeProbes(ctx, s.listener, s.metrics.Handler(), s.ready)
		})
	}
	return nil
}

// lead adds work that one copy does at a time.
func (s *Server) lead(role string, work func(context.Context) error) {
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		s.broker.Lead(ctx, role, work)
		return nil
	})
}

func (s *Server) addIngest(_ context.Context, log zerolog.Logger) error {
	service, err := ingest.New(ingest.Config{
		Broker: s.broker, Registry: s.registry, MaxPayload: int(s.settings.MaxPayload), Metrics: s.metrics, Log: log,
	})
	if err != nil {
		return err
	}
	s.lead(serviceIngest, service.Run)
	return nil
}

func (s *Server) addDispatcher(_ context.Context, log zerolog.Logger) error {
	addresses, err := guard.New(s.settings.AllowNetworks)
	if err != nil {
		return fmt.Errorf("--allow-networks: %w", err)
	}
	client := sender.New(sender.Config{Guard: addresses})
	s.closers = append(s.closers, client.Close)
	service, err := dispatcher.New(dispatcher.Config{
		Broker: s.broker, Registry: s.registry, Sender: client, UserAgent: "Hookline/" + s.version, Metrics: s.metrics, Log: log,
	})
	if err != nil {
		return err
	}
	s.lead(serviceDispatcher, service.Run)
	return nil
}

func (s *Server) addProjector(_ context.Context, log zerolog.Logger) error {
	service, err := projector.New(projector.Config{Broker: s.broker, Views: s.views, Log: log})
	if err != nil {
		return err
	}
	s.lead(serviceProjector, service.Run)
	job, err := retention.New(retention.Config{
		Broker: s.broker, Registry: s.registry, Views: s.views,
		Retention: s.settings.WebhookLogRetention.Std(), Interval: s.settings.RetentionInterval.Std(),
		Log: s.log.With().Str("service", roleRetention).Logger(),
	})
	if err != nil {
		return err
	}
	s.lead(roleRetention, job.Run)
	return nil
}

func (s *Server) addNotifier(ctx context.Context, log zerolog.Logger) error {
	if s.settings.SMTPURL == "" {
		log.Info().Msg("mail is off; set --smtp-url to tell webhooks' owners of failures")
		return notifier.Off(ctx, s.broker)
	}
	service, err := notifier.New(notifier.Config{
		Broker: s.broker, Webhooks: s.registry, SMTPURL: s.settings.SMTPURL, From: s.settings.MailFrom,
		Interval: s.settings.MailInterval.Std(), Log: log,
	})
	if err != nil {
		return err
	}
	s.lead(serviceNotifier, service.Run)
	return service.Prepare(ctx)
}

func (s *Server) addQuery(_ context.Context, log zerolog.Logger) error {
	defaultPolicy, err := policy.Load(s.settings.DefaultPolicy)
	if err != nil {
		return fmt.Errorf("--default-policy: %w", err)
	}
	local := datadir.Client{URL: s.URL, Token: "hl_" + rand.Text()}
	service, err := query.New(query.Config{
		Broker: s.broker, Registry: s.registry, Views: s.views,
		Publisher:     &publish.Publisher{Broker: s.broker, MaxPayload: int(s.settings.MaxPayload)},
		AdminToken:    s.Credentials.AdminToken, LocalToken: local.Token,
		DefaultPolicy: defaultPolicy, Retention: s.settings.WebhookLogRetention.Std(),
		Version: s.version, Metrics: s.metrics.Handler(), Ready: s.ready, Log: log,
	})
	if err != nil {
		return err
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error { return service.Serve(ctx, s.listener) })
	return s.dir.WriteClient(local)
}
