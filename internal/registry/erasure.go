package registry

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// erasureLag is how long a copy that calls [Registry.SyncErasures] can be ignorant of an erasure.
const erasureLag = time.Second

// erasedName is a subject's hash, or else an event's id.
type erasedName struct{ scheme, subjectHash, eventID string }

func namesOf(scheme string, e *events.PayloadErased) (names []erasedName) {
	if e.SubjectHash != "" {
		names = append(names, erasedName{scheme: scheme, subjectHash: e.SubjectHash})
	}
	for _, id := range e.EventIDs {
		names = append(names, erasedName{scheme: scheme, eventID: id})
	}
	return names
}

// erasures are kept for as long as their scheme, since a fact that one blanks can be.
type erasures struct {
	// some lets a server without erasures ask without a lock.
	some atomic.Bool
	// synced is when the last sync that succeeded began, and syncing holds a token during one.
	synced  atomic.Pointer[time.Time]
	syncing chan struct{}

	mu sync.RWMutex
	// byKey holds each under its scheme, a dot and its id, and dates holds each name's in rising order.
	byKey  map[string]*events.PayloadErased
	dates  map[erasedName][]time.Time
	newest time.Time
	notify func(scheme string)
}

func newErasures() *erasures {
	return &erasures{syncing: make(chan struct{}, 1), byKey: map[string]*events.PayloadErased{}, dates: map[erasedName][]time.Time{}}
}

// put adds an erasure, or with nil removes it. None ever changes.
func (all *erasures) put(key string, e *events.PayloadErased) (notify func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	scheme, _, _ := strings.Cut(key, ".")
	switch old, tell := all.byKey[key], all.notify; {
	case e == nil && old != nil:
		delete(all.byKey, key)
		for _, name := range namesOf(scheme, old) {
			if all.dates[name] = slices.DeleteFunc(all.dates[name], old.ErasedDate.Equal); len(all.dates[name]) == 0 {
				delete(all.dates, name)
			}
		}
	case e != nil && old == nil:
		all.byKey[key] = e
		for _, name := range namesOf(scheme, e) {
			at, _ := slices.BinarySearchFunc(all.dates[name], e.ErasedDate, time.Time.Compare)
			all.dates[name] = slices.Insert(all.dates[name], at, e.ErasedDate)
		}
		if all.some.Store(true); e.ErasedDate.After(all.newest) {
			all.newest = e.ErasedDate
		}
		if tell != nil {
			return func() { tell(scheme) }
		}
	}
	return func() {}
}

// Erase stores and records an erasure of the events that have been accepted so far. It sets e's date,
// and returns once no copy that calls [Registry.SyncErasures] can act without knowing of it.
func (r *Registry) Erase(ctx context.Context, actor, scheme string, e *events.PayloadErased) (err error) {
	now, err := r.cfg.Broker.Events.Now(ctx)
	if err != nil {
		return err
	}
	e.ErasedDate = events.Instant(now)
	id := events.NewID().String()
	err = r.change(ctx, erasureKind+"."+scheme+"."+id, func(stored *entry) error {
		stored.Erasure = e
		stored.note(actor, scheme, id, e)
		return nil
	})
	if err != nil || !r.cfg.Broker.Shared() {
		return err
	}
	return broker.Sleep(ctx, erasureLag)
}

// SyncErasures returns once this process knows of every erasure that has been answered. It asks NATS once a second at most.
func (r *Registry) SyncErasures(ctx context.Context) error {
	all := r.erasures
	if !r.cfg.Broker.Shared() || all.fresh() {
		return nil
	}
	if err := broker.TakeSlot(ctx, all.syncing); err != nil {
		return err
	}
	defer func() { <-all.syncing }()
	if all.fresh() {
		return nil
	}
	began := time.Now()
	if err := r.Sync(ctx); err != nil {
		return err
	}
	all.synced.Store(&began)
	return nil
}

func (all *erasures) fresh() bool {
	synced := all.synced.Load()
	return synced != nil && time.Since(*synced) < erasureLag
}

// HasErasures is false until the first, in any scheme.
func (r *Registry) HasErasures() bool { return r.erasures.some.Load() }

// NewestErasure returns its date, or the zero time.
func (r *Registry) NewestErasure() time.Time {
	r.erasures.mu.RLock()
	defer r.erasures.mu.RUnlock()
	return r.erasures.newest
}

// ErasedDate returns the date of the first erasure that covers an event, or nil.
func (r *Registry) ErasedDate(scheme, eventID, subjectHash string, accepted time.Time) (date *time.Time) {
	if !r.HasErasures() {
		return nil
	}
	r.erasures.mu.RLock()
	defer r.erasures.mu.RUnlock()
	for _, name := range [...]erasedName{{scheme: scheme, eventID: eventID}, {scheme: scheme, subjectHash: subjectHash}} {
		dates := r.erasures.dates[name]
		if at, _ := slices.BinarySearchFunc(dates, accepted, time.Time.Compare); at < len(dates) && (date == nil || dates[at].Before(*date)) {
			date = new(dates[at])
		}
	}
	return date
}

// OnErasure sets the one function that is told of each new erasure, once that is visible. It must not block.
func (r *Registry) OnErasure(notify func(scheme string)) {
	r.erasures.mu.Lock()
	defer r.erasures.mu.Unlock()
	r.erasures.notify = notify
}

// ForgetErasures removes those that a deleted scheme had made by a time. Its facts must be gone.
func (r *Registry) ForgetErasures(ctx context.Context, scheme string, through time.Time) error {
	r.erasures.mu.RLock()
	all := maps.Clone(r.erasures.byKey)
	r.erasures.mu.RUnlock()
	for key, e := range all {
		if !strings.HasPrefix(key, scheme+".") || e.ErasedDate.After(through) {
			continue
		}
		err := r.change(ctx, erasureKind+"."+key, func(stored *entry) error {
			stored.Erasure = nil
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
