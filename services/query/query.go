// Package query is the REST API. It reads the views and the registry, and turns
// requests for change into facts. docs/api.md describes it for users.
//
// Each noun has a file with its routes and their handlers. A [route] is the one
// source of an operation's path, its guard and its OpenAPI entry.
package query

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/query/publish"
)

// Config is what the service needs. Version, Metrics, Ready and Log may be left out.
type Config struct {
	Broker    *broker.Broker
	Registry  *registry.Registry
	Views     *views.Store
	Publisher *publish.Publisher
	// AdminToken works in every scheme, with every scope.
	AdminToken string
	// LocalToken, if set, is a second admin token. Commands beside the data dir use
	// it, so that an admin token given as a flag need not be written there.
	LocalToken string
	// DefaultPolicy is the base of a webhook's policy that names no preset.
	DefaultPolicy policy.Policy
	// Retention is the flag's value. The stored setting outranks it.
	Retention time.Duration
	// AuditKey signs exports.
	AuditKey ed25519.PrivateKey
	// Rebuild is the projector's. Its progress function must not block.
	Rebuild func(ctx context.Context, progress func(done, total uint64)) error
	Version string
	Metrics http.Handler
	// Console, if set, makes the handler of / and /console from a way to call this API.
	Console func(api http.RoundTripper) http.Handler
	// Backup, if set, writes an archive.
	Backup func(context.Context, io.Writer) error
	// Ready's error is shown at /readyz, without a token, so it must hold no secret.
	Ready func(context.Context) error
	Log   zerolog.Logger
}

// Service answers the REST API.
type Service struct {
	cfg       Config
	server    *server
	adminHash [sha256.Size]byte
	localHash [sha256.Size]byte
	document  func() ([]byte, error)
	// subscribing keeps two identical subscriptions from both finding no twin.
	subscribing sync.Mutex
}

// New checks cfg and builds the routes.
func New(cfg Config) (*Service, error) {
	cfg.AdminToken = strings.TrimSpace(cfg.AdminToken)
	switch {
	case cfg.Broker == nil || cfg.Registry == nil || cfg.Views == nil || cfg.Publisher == nil:
		return nil, errors.New("query: Broker, Registry, Views and Publisher are required")
	case len(cfg.AuditKey) != ed25519.PrivateKeySize || cfg.Rebuild == nil:
		return nil, errors.New("query: AuditKey and Rebuild are required")
	case cfg.AdminToken == "":
		return nil, errors.New("query: AdminToken is required")
	case cfg.Retention <= 0:
		return nil, errors.New("query: Retention must be above zero")
	}
	if err := cfg.DefaultPolicy.Validate(); err != nil {
		return nil, fmt.Errorf("query: DefaultPolicy: %w", err)
	}
	s := &Service{cfg: cfg, server: newServer(cfg.Log), adminHash: sha256.Sum256([]byte(cfg.AdminToken))}
	s.localHash = sha256.Sum256([]byte(cmp.Or(cfg.LocalToken, cfg.AdminToken)))
	routes := s.routes()
	s.document = sync.OnceValues(func() ([]byte, error) { return document(routes, cfg.Version) })

	// First, or /api/Webhook/{id} would take them for ids.
	for _, path := range removedPaths {
		s.server.app.All(path, func(*fiber.Ctx) error { return errRemovedPath })
	}
	s.server.mount(routes, s.admit)
	if cfg.Console != nil {
		s.server.mount(s.consoleRoutes(), nil)
	}
	return s, nil
}

// routes lists every operation. Where two paths overlap, the earlier one wins.
func (s *Service) routes() []route {
	return slices.Concat(
		tagged("Event", s.eventRoutes()),
		tagged("Webhook", s.subscriptionRoutes(), s.webhookRoutes(), s.secretRoutes(), s.contractRoutes(), s.previewRoutes()),
		tagged("WebhookLog", s.logRoutes(), s.retryRoutes()),
		tagged("Activity", s.activityRoutes()),
		tagged("Audit", s.auditRoutes(), s.rebuildRoutes()),
		tagged("Scheme", s.schemeRoutes()),
		tagged("Token", s.tokenRoutes()),
		tagged("Setting", s.settingRoutes()),
		tagged("Server", s.backupRoutes(), probeRoutes(s.cfg.Metrics, s.cfg.Ready), s.documentRoutes()),
	)
}

// Serve answers requests until ctx ends, and then gives those in flight 20
// seconds to finish. It closes ln, and may be called once.
func (s *Service) Serve(ctx context.Context, ln net.Listener) error {
	return s.server.serve(ctx, ln)
}
