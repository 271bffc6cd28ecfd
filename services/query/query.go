// Package query is the REST API, a surface over the use cases of [app]: a handler
// parses its request, calls one, and renders the result. docs/api.md describes it for users.
//
// Each noun has a file with its routes and their handlers. A [route] is the one
// source of an operation's path, its guard and its OpenAPI entry.
package query

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/app"
)

// Config is what the service needs. Version, Metrics, Ready and Log may be left out.
type Config struct {
	app.Config
	Version string
	Metrics http.Handler
	// Console, if set, makes the handler of / and /console from a way to call this API.
	Console func(api http.RoundTripper, links app.Links) http.Handler
	// Ready's error is shown at /readyz, without a token, so it must hold no secret.
	Ready func(context.Context) error
	Log   zerolog.Logger
}

// Service answers the REST API.
type Service struct {
	cfg      Config
	app      *app.App
	server   *server
	document func() ([]byte, error)
}

// New checks cfg and builds the routes.
func New(cfg Config) (*Service, error) {
	useCases, err := app.New(cfg.Config)
	if err != nil {
		return nil, err
	}
	s := &Service{cfg: cfg, app: useCases, server: newServer(cfg.Log)}
	routes := s.routes()
	s.document = sync.OnceValues(func() ([]byte, error) { return document(routes, cfg.Version) })

	s.server.app.Use("/api", s.crossOrigin())
	// First, or /api/Webhook/{id} would take them for ids.
	for _, path := range removedPaths {
		s.server.app.All(path, func(*fiber.Ctx) error { return errRemovedPath })
	}
	s.server.mount(routes, s.admit)
	s.mountSvix()
	if cfg.Console != nil {
		s.server.mount(s.consoleRoutes(), nil)
	}
	return s, nil
}

// routes lists every operation. Where two paths overlap, the earlier one wins.
func (s *Service) routes() []route {
	return slices.Concat(
		tagged("Event", s.eventRoutes(), s.erasureRoutes()),
		tagged("Webhook", s.subscriptionRoutes(), s.webhookRoutes(), s.testRoutes(), s.pollRoutes(), s.secretRoutes(), s.contractRoutes(), s.previewRoutes(), s.transformRoutes()),
		tagged("WebhookLog", s.logRoutes(), s.retryRoutes()),
		tagged("Activity", s.activityRoutes()),
		tagged("Usage", s.usageRoutes()),
		tagged("Audit", s.auditRoutes(), s.rebuildRoutes()),
		tagged("EventType", s.eventTypeRoutes()),
		tagged("Scheme", s.schemeRoutes()),
		tagged("Token", s.tokenRoutes()),
		tagged("Portal", s.portalRoutes()),
		tagged("Setting", s.settingRoutes(), s.eventTypeCheckRoutes(), s.limitRoutes()),
		tagged("Server", s.backupRoutes(), probeRoutes(s.cfg.Metrics, s.cfg.Ready), s.documentRoutes()),
	)
}

// Serve answers requests until ctx ends, and then gives those in flight 20
// seconds to finish. It closes ln, and may be called once.
func (s *Service) Serve(ctx context.Context, ln net.Listener) error {
	return s.server.serve(ctx, ln)
}
