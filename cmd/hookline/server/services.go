package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/backup"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/roles"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/dispatcher"
	"github.com/hookline/hookline/services/ingest"
	"github.com/hookline/hookline/services/notifier"
	"github.com/hookline/hookline/services/projector"
	"github.com/hookline/hookline/services/projector/retention"
	"github.com/hookline/hookline/services/query"
	"github.com/hookline/hookline/services/query/console"
)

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
	var projected func(context.Context) (uint64, error)
	if s.views != nil {
		projected = s.views.Position
	}
	s.metrics.WatchBacklog(s.broker, projected)
	if !s.settings.runs(serviceQuery) {
		s.tasks = append(s.tasks, func(ctx context.Context) error {
			return query.ServeProbes(ctx, s.door.lastTurn(), s.metrics.Handler(), s.ready)
		})
	}
	return nil
}

// lead adds work that one copy does at a time.
func (s *Server) lead(role string, work func(context.Context) error) {
	failed := s.metrics.CountFailures(role)
	s.tasks = append(s.tasks, func(ctx context.Context) error { return s.roles.Run(broker.WithFailures(ctx, failed), role, work) })
}

func (s *Server) addIngest(ctx context.Context, log zerolog.Logger) error {
	service, err := ingest.New(ingest.Config{
		Broker: s.broker, Registry: s.registry, Payloads: s.payloads, MaxPayload: int(s.settings.MaxPayload), Metrics: s.metrics, Log: log,
	})
	if err != nil {
		return err
	}
	s.lead(roles.Ingest, service.Run)
	return s.addSources(ctx, log)
}

func (s *Server) addDispatcher(_ context.Context, log zerolog.Logger) error {
	service, err := dispatcher.New(dispatcher.Config{
		Broker: s.broker, Registry: s.registry, Payloads: s.payloads, Destination: s.destinations, Metrics: s.metrics, Log: log,
		PauseRetention: func(ctx context.Context, lost func(error)) (func(), error) {
			return s.roles.Borrow(ctx, roles.Retention, lost)
		},
	})
	if err != nil {
		return err
	}
	failed, active := s.metrics.CountFailures(roles.Dispatcher), s.metrics.RoleActive.WithLabelValues(roles.Dispatcher)
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		s.broker.Repeat(broker.WithFailures(ctx, failed), roles.Dispatcher, func(ctx context.Context) error {
			active.Set(1)
			defer active.Set(0)
			return service.Run(ctx)
		})
		return nil
	})
	return nil
}

func (s *Server) addProjector(_ context.Context, log zerolog.Logger) error {
	service, err := projector.New(projector.Config{Broker: s.broker, Registry: s.registry, Payloads: s.payloads, Views: s.views, Log: log})
	if err != nil {
		return err
	}
	s.lead(roles.Projector, service.Run)
	job, err := retention.New(retention.Config{
		Broker: s.broker, Registry: s.registry, Payloads: s.payloads, Views: s.views,
		Retention: s.settings.WebhookLogRetention.Std(), Interval: s.settings.RetentionInterval.Std(),
		Log: s.log.With().Str("service", roles.Retention).Logger(),
	})
	if err != nil {
		return err
	}
	s.lead(roles.Retention, job.Run)
	return nil
}

func (s *Server) addNotifier(ctx context.Context, log zerolog.Logger) error {
	if s.settings.SMTPURL == "" {
		log.Info().Msg("mail is off; set --smtp-url to tell webhooks' owners of failures")
		return s.withNATS(ctx, func() error { return notifier.Off(ctx, s.broker) })
	}
	service, err := notifier.New(notifier.Config{
		Broker: s.broker, Registry: s.registry, SMTPURL: s.settings.SMTPURL, HELO: s.settings.SMTPHELO, From: s.settings.MailFrom,
		Interval: s.settings.MailInterval.Std(), Log: log,
	})
	if err != nil {
		return err
	}
	s.lead(roles.Notifier, service.Run)
	return s.withNATS(ctx, func() error { return service.Prepare(ctx) })
}

func (s *Server) addQuery(ctx context.Context, log zerolog.Logger) error {
	defaultPolicy, err := policy.Load(s.settings.DefaultPolicy)
	if err != nil {
		return fmt.Errorf("--default-policy: %w", err)
	}
	auditKey, err := audit.OpenKey(ctx, s.broker, s.vault)
	if err != nil {
		return err
	}
	rebuilder, err := projector.New(projector.Config{Broker: s.broker, Registry: s.registry, Payloads: s.payloads, Views: s.views, Log: log})
	if err != nil {
		return err
	}
	addresses, err := guard.New(s.settings.AllowNetworks)
	if err != nil {
		return fmt.Errorf("--allow-networks: %w", err)
	}
	local := datadir.Client{URL: s.LocalURL, Token: "hl_" + rand.Text()}
	useCases := app.Config{
		Broker: s.broker, Registry: s.registry, Payloads: s.payloads, Views: s.views, Guard: &addresses,
		Publisher:  &publish.Publisher{Broker: s.broker, Registry: s.registry, Payloads: s.payloads, MaxPayload: int(s.settings.MaxPayload)},
		AdminToken: s.Credentials.AdminToken, LocalToken: local.Token,
		DefaultPolicy: defaultPolicy, Retention: s.settings.WebhookLogRetention.Std(), RetentionInterval: s.settings.RetentionInterval.Std(),
		Backup:   backup.Source{Broker: s.broker, Roles: s.roles, Version: s.version, Generated: s.generated()}.Write,
		AuditKey: auditKey, Rebuild: rebuilder.Rebuild,
	}
	service, err := query.New(query.Config{
		Config:  useCases,
		Console: func(api http.RoundTripper, links app.Links) http.Handler { return console.New(api, links, log) },
		Version: s.version, Metrics: s.metrics.Handler(), Ready: s.ready, Log: log,
	})
	if err != nil {
		return err
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error { return service.Serve(ctx, s.door.lastTurn()) })
	return s.dir.WriteClient(local)
}
