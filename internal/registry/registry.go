// Package registry keeps schemes, webhooks, tokens, event types, settings and erasures: in a
// key-value bucket, with secrets sealed, and mirrored in the memory of every process.
//
// Each change is also a fact in the record. It is visible in this process once
// its method returns, and in another once that one has called [Registry.Sync].
package registry

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/quota"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/policy"
)

// Errors that the registry wraps, with the name of the thing.
var (
	ErrNotFound = errors.New("does not exist")
	ErrExists   = errors.New("already exists")
)

// InvalidError refuses a value. Its message names the field and quotes no secret.
type InvalidError struct{ Reason string }

func (e *InvalidError) Error() string { return e.Reason }

func invalid(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

// Config is what a registry needs.
type Config struct {
	Broker *broker.Broker
	Vault  *vault.Vault
	// DefaultPayloads is that of a scheme which is saved without one. It is inline if it is empty.
	DefaultPayloads events.Payloads
	// MaxPayload bounds the result of a transformation, in bytes. At zero it is what NATS can carry.
	MaxPayload int
	Log        zerolog.Logger
}

// WebhookKey names a webhook. Two schemes may use the same id.
type WebhookKey struct {
	Scheme string
	ID     uuid.UUID
}

// Registry is safe for concurrent use. What it returns is shared: callers must not change it.
type Registry struct {
	cfg      Config
	stop     context.CancelFunc
	stopped  sync.WaitGroup
	onChange func(WebhookKey)
	// filters and transforms are allocations of their own, or their cleanups would keep the registry alive.
	filters    *programs[*filter.Filter]
	transforms *programs[*filter.Transform]
	// reporting bounds the health reports that are being stored.
	reporting gate
	// announcing holds a scheme's filters and transformations of operational events to its share of the threads.
	announcing *quota.Pool[string]
	checks     checks
	limits     limitIndex
	erasures   *erasures

	mu        sync.RWMutex
	schemes   map[string]events.Scheme
	webhooks  map[string]*subscriptions
	tokens    tokenIndex
	settings  map[string]string
	portal    events.Portal
	policies  map[string]*policy.Policy
	catalogue catalogue
	// schemeUIDs indexes schemes.
	schemeUIDs uidIndex[string]
	// sortedSchemes is nil after a change, until a reader sorts them again.
	sortedSchemes atomic.Pointer[[]events.Scheme]
	// creating holds, by scheme, the webhooks that this process is creating.
	creating map[string][]uuid.UUID
	// unrecorded holds the keys whose facts may not have reached the record yet.
	unrecorded map[string]uint64
	revision   uint64
	// requests holds when the key of each [Request] expires.
	requests map[string]time.Time
	// advanced is closed and replaced after each batch that raises revision.
	advanced chan struct{}
}

// Open loads the registry, records any change that a crash left unrecorded,
// and creates the default scheme.
func Open(ctx context.Context, cfg Config) (*Registry, error) {
	r := &Registry{
		cfg: cfg, schemes: map[string]events.Scheme{}, webhooks: map[string]*subscriptions{},
		tokens: newTokenIndex(), filters: newPrograms(filter.Compile), transforms: newPrograms(filter.CompileTransform), erasures: newErasures(),
		settings: map[string]string{}, policies: map[string]*policy.Policy{},
		unrecorded: map[string]uint64{}, requests: map[string]time.Time{}, advanced: make(chan struct{}),
		limits: limitIndex{changed: make(chan struct{})}, creating: map[string][]uuid.UUID{}, announcing: quota.Threads(math.MaxInt64),
	}
	if err := r.checks.open(ctx, cfg.Broker); err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		r.Close()
		if errors.Is(err, vault.ErrWrongKey) { // As in a backup that was taken during a rotation.
			err = fmt.Errorf("%w; give the newer key as --encryption-key and the older as --previous-encryption-key", err)
		}
		return nil, fmt.Errorf("load registry: %w", err)
	}
	return r, nil
}

func (r *Registry) start(ctx context.Context) error {
	if err := r.watch(ctx); err != nil {
		return err
	}
	for key := range r.unrecordedKeys() {
		// A fact that cannot be recorded yet is no reason not to start.
		if r.change(ctx, key, nil) != nil {
			break // recordLeftovers tries again, and says why it cannot.
		}
	}
	if _, ok := r.Scheme(events.DefaultScheme); ok {
		return nil
	}
	if _, err := r.CreateScheme(ctx, "", events.DefaultScheme, "Default"); !errors.Is(err, ErrExists) {
		return err
	}
	return r.Sync(ctx)
}

// Close stops following changes.
func (r *Registry) Close() {
	r.stop()
	r.stopped.Wait()
}

// OnWebhookChange sets the one function that is told of each webhook that is
// created, changed or deleted, or whose scheme is suspended or resumed, once the change is visible. It must not block.
func (r *Registry) OnWebhookChange(notify func(WebhookKey)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onChange = notify
}

// Policy returns the policy with this revision. Policies are never removed.
func (r *Registry) Policy(revision string) (*policy.Policy, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	p, ok := r.policies[revision]
	return p, ok
}
