// Package app holds the use cases: all that a token can ask of Hookline, with
// the rules and the rights. It knows no HTTP. A surface, such as the REST API,
// parses a request, calls one use case, and renders its result.
//
// Each noun has a file. A use case takes the [Caller] and, if it works inside a
// scheme, that scheme's id. It begins with [App.Check], so no surface can forget
// a right. [Explain] turns any error that it returns into an [*Error].
package app

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/app/replay"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/quota"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

// Config is what the use cases need. LocalToken, Guard and Backup may be left out.
type Config struct {
	Broker    *broker.Broker
	Registry  *registry.Registry
	Payloads  *payload.Store
	Views     *views.Store
	Publisher *publish.Publisher
	// Guard, if set, is the one that deliveries pass.
	Guard *guard.Guard
	// AdminToken works in every scheme, with every scope.
	AdminToken string
	// LocalToken, if set, is a second admin token. Commands beside the data dir use
	// it, so that an admin token given as a flag need not be written there.
	LocalToken string
	// DefaultPolicy is the base of a webhook's policy that names no preset.
	DefaultPolicy policy.Policy
	// Retention is the flag's value. The stored setting outranks it.
	Retention time.Duration
	// RetentionInterval is the time between runs of the retention job.
	RetentionInterval time.Duration
	// AuditKey signs exports.
	AuditKey ed25519.PrivateKey
	// Rebuild is the projector's. Its progress function must not block.
	Rebuild func(ctx context.Context, progress func(done, total uint64)) error
	// Backup, if set, writes an archive.
	Backup func(context.Context, io.Writer) error
}

// App is safe for concurrent use.
type App struct {
	cfg       Config
	gate      *limit.Gate
	adminHash [sha256.Size]byte
	localHash [sha256.Size]byte
	// subscribing keeps two identical subscriptions from both finding no twin.
	subscribing  sync.Mutex
	queued       *queued.Finder
	replayer     *replay.Replayer
	transforming *quota.Pool[string]
	polls        *poll.Client
}

// New checks cfg.
func New(cfg Config) (*App, error) {
	cfg.AdminToken = strings.TrimSpace(cfg.AdminToken)
	switch {
	case cfg.Broker == nil || cfg.Registry == nil || cfg.Payloads == nil || cfg.Views == nil || cfg.Publisher == nil:
		return nil, errors.New("app: Broker, Registry, Payloads, Views and Publisher are required")
	case len(cfg.AuditKey) != ed25519.PrivateKeySize || cfg.Rebuild == nil:
		return nil, errors.New("app: AuditKey and Rebuild are required")
	case cfg.AdminToken == "":
		return nil, errors.New("app: AdminToken is required")
	case cfg.Retention <= 0:
		return nil, errors.New("app: Retention must be above zero")
	}
	if err := cfg.DefaultPolicy.Validate(); err != nil {
		return nil, fmt.Errorf("app: DefaultPolicy: %w", err)
	}
	gate, err := limit.NewGate(cfg.Broker, cfg.Registry)
	if err != nil {
		return nil, err
	}
	polls, err := poll.NewClient(cfg.Broker)
	if err != nil {
		return nil, err
	}
	finder := queued.NewFinder(cfg.Broker, cfg.Payloads)
	return &App{
		gate:         gate,
		cfg:          cfg,
		queued:       finder,
		replayer:     replay.New(cfg.Broker, cfg.Registry, cfg.Views, finder),
		transforming: quota.Threads(transformPatience),
		polls:        polls,
		adminHash:    sha256.Sum256([]byte(cfg.AdminToken)),
		localHash:    sha256.Sum256([]byte(cmp.Or(cfg.LocalToken, cfg.AdminToken))),
	}, nil
}
