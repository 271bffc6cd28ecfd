package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

const (
	// SchemeLimitsSetting names the limits of the schemes that have none of their own.
	SchemeLimitsSetting = "SchemeLimits"
	// MaxLimit bounds each of a scheme's limits.
	MaxLimit = 1_000_000_000
)

// Limits are those in force for a scheme. Zero means that there is none.
type Limits struct {
	EventsPerSecond, DeliveriesPerSecond float64
	Backlog, Webhooks, MaxConcurrency    int
	Suspended                            bool
	// Revision is the [Registry.Revision] from which they hold.
	Revision uint64
}

// limitEntry is a scheme's own limits, or the server's default.
type limitEntry struct {
	events.SchemeLimits
	suspensions suspensions
	revision    uint64
}

// limitIndex is read for every event and request, so it takes no lock, and holds only the schemes that have something to say.
type limitIndex struct {
	// own maps a scheme's id to its *limitEntry.
	own      sync.Map
	defaults atomic.Pointer[limitEntry]

	// limited counts the entries that set a limit. It and changed are under the registry's lock.
	limited int
	// changed is closed and replaced at each change.
	changed chan struct{}
}

var noLimits = &limitEntry{}

func (x *limitIndex) of(scheme string) *limitEntry {
	if own, ok := x.own.Load(scheme); ok {
		return own.(*limitEntry) //nolint:forcetypeassert // Only put stores them.
	}
	return noLimits
}

func (x *limitIndex) put(scheme string, e *limitEntry) {
	old := x.of(scheme)
	switch {
	case e.SchemeLimits != (events.SchemeLimits{}) || e.suspensions != nil:
		x.own.Store(scheme, e)
	case old == noLimits:
		return
	default:
		x.own.Delete(scheme)
	}
	x.replaced(old, e)
}

func (x *limitIndex) putDefaults(e *limitEntry) { x.replaced(cmp.Or(x.defaults.Swap(e), noLimits), e) }

func (x *limitIndex) replaced(old, e *limitEntry) {
	if old.SchemeLimits != (events.SchemeLimits{}) {
		x.limited--
	}
	if e.SchemeLimits != (events.SchemeLimits{}) {
		x.limited++
	}
	close(x.changed)
	x.changed = make(chan struct{})
}

// putLimits mirrors a scheme's entry. The caller holds the lock, and calls notify once it has let go.
func (r *Registry) putLimits(scheme string, e *entry, revision uint64) (notify func()) {
	wasSuspended, onChange := r.limits.of(scheme).suspensions.open(), r.onChange
	r.limits.put(scheme, &limitEntry{orZero(e.Scheme).Limits, e.Suspensions, revision})
	return func() {
		if onChange != nil && wasSuspended != e.Suspensions.open() {
			for _, hook := range r.Webhooks(scheme) {
				onChange(hook.Key())
			}
		}
	}
}

// reserveWebhook counts a webhook against its scheme's limit while it is being created, so that many at once cannot pass it.
func (r *Registry) reserveWebhook(scheme string, id uuid.UUID) (release func(), _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var stored webhookSet
	if s := r.webhooks[scheme]; s != nil {
		stored = s.byID
	}
	count := len(stored)
	for _, other := range r.creating[scheme] {
		if stored[other] == nil {
			count++
		}
	}
	switch limit := r.Limits(scheme).Webhooks; {
	case stored[id] != nil: // It is refused as one that exists.
	case limit > 0 && count >= limit:
		return nil, invalid("the scheme %q has reached its limit of %d webhooks (limits.webhooks); delete one, or ask its operator for more", scheme, limit)
	case count >= MaxWebhooksPerScheme:
		return nil, invalid("the scheme %q has reached its limit of %d webhooks", scheme, MaxWebhooksPerScheme)
	}
	r.creating[scheme] = append(r.creating[scheme], id)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		at := slices.Index(r.creating[scheme], id)
		if r.creating[scheme] = slices.Delete(r.creating[scheme], at, at+1); len(r.creating[scheme]) == 0 {
			delete(r.creating, scheme)
		}
	}, nil
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// Limits returns what holds for a scheme now. Nothing limits [events.ServerScope].
func (r *Registry) Limits(scheme string) Limits {
	own, defaults := r.limits.of(scheme), cmp.Or(r.limits.defaults.Load(), noLimits)
	if (own == noLimits && defaults == noLimits) || scheme == events.ServerScope {
		return Limits{}
	}
	l := own.Or(defaults.SchemeLimits)
	return Limits{
		EventsPerSecond: orZero(l.EventsPerSecond), DeliveriesPerSecond: orZero(l.DeliveriesPerSecond),
		Backlog: orZero(l.Backlog), Webhooks: orZero(l.Webhooks), MaxConcurrency: orZero(l.MaxConcurrency),
		Suspended: own.suspensions.open(), Revision: max(own.revision, defaults.revision),
	}
}

// WatchLimits reports whether any scheme has a limit, and returns a channel that the next change to a limit or a status closes.
func (r *Registry) WatchLimits() (limited bool, changed <-chan struct{}) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.limits.limited > 0, r.limits.changed
}

// Revision rises with each change that this process has seen.
func (r *Registry) Revision() uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.revision
}

// DefaultLimits returns the setting.
func (r *Registry) DefaultLimits() events.SchemeLimits {
	return cmp.Or(r.limits.defaults.Load(), noLimits).SchemeLimits
}

// SetDefaultLimits replaces the setting.
func (r *Registry) SetDefaultLimits(ctx context.Context, actor string, limits events.SchemeLimits) error {
	if err := checkLimits("value", limits); err != nil {
		return err
	}
	value, err := json.Marshal(limits)
	if err != nil {
		return fmt.Errorf("encode limits: %w", err)
	}
	return r.change(ctx, limitsKind+"."+SchemeLimitsSetting, func(e *entry) error {
		e.Limits = &limits
		e.note(actor, events.ServerScope, SchemeLimitsSetting, &events.SettingChanged{Name: SchemeLimitsSetting, Value: string(value)})
		return nil
	})
}

func checkLimits(field string, l events.SchemeLimits) error {
	rate := func(name string, value float64) error {
		if value != 0 && !(value >= MinRateLimit && value <= MaxLimit) {
			return invalid("%s.%s: %v is not between %v and %d; 0 means no limit", field, name, value, MinRateLimit, MaxLimit)
		}
		return nil
	}
	count := func(name string, value, most int) error {
		if value < 0 || value > most {
			return invalid("%s.%s: %d is not between 1 and %d; 0 means no limit", field, name, value, most)
		}
		return nil
	}
	return cmp.Or(
		rate("eventsPerSecond", orZero(l.EventsPerSecond)), count("backlog", orZero(l.Backlog), MaxLimit),
		count("webhooks", orZero(l.Webhooks), MaxWebhooksPerScheme), count("maxConcurrency", orZero(l.MaxConcurrency), MaxLimit),
		rate("deliveriesPerSecond", orZero(l.DeliveriesPerSecond)),
	)
}
