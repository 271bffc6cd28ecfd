package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// MaxNameLength bounds the name of a scheme or a token, in bytes.
const MaxNameLength = 200

func schemeKey(id string) string { return schemeKind + "." + id }

func noScheme(id string) error { return fmt.Errorf("scheme %q %w", id, ErrNotFound) }

// Scheme looks up an id that is in lower case.
func (r *Registry) Scheme(id string) (events.Scheme, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	scheme, ok := r.schemes[id]
	return scheme, ok
}

// Schemes returns all of them, by id.
func (r *Registry) Schemes() []events.Scheme {
	r.mu.RLock()
	defer r.mu.RUnlock()
	sorted := r.sortedSchemes.Load()
	if sorted == nil {
		all := make([]events.Scheme, 0, len(r.schemes))
		for _, id := range slices.Sorted(maps.Keys(r.schemes)) {
			all = append(all, r.schemes[id])
		}
		sorted = &all
		r.sortedSchemes.Store(sorted)
	}
	return slices.Clone(*sorted)
}

func (r *Registry) putScheme(id string, scheme *events.Scheme) {
	if scheme != nil {
		scheme.Status = cmp.Or(scheme.Status, events.SchemeActive) // A release stored none.
		scheme.Payloads = cmp.Or(scheme.Payloads, events.PayloadsInline)
	}
	old := r.schemes[id]
	put(r.schemes, id, scheme)
	r.sortedSchemes.Store(nil)
	r.schemeUIDs.move(id, old.UID, r.schemes[id].UID)
	r.schemeUIDs.moveImported(id, old.ImportedID, r.schemes[id].ImportedID)
}

// SchemeDraft is what a user decides of a scheme.
type SchemeDraft struct {
	Name string
	// UID and ImportedID are empty for none.
	UID, ImportedID string
	Metadata        events.Metadata
	// Status is active if it is empty.
	Status events.SchemeStatus
	Limits events.SchemeLimits
	// DefaultPolicy and Retention are nil for the server's.
	DefaultPolicy *policy.Policy
	Retention     *policy.Duration
	// Payloads becomes the server's default if it is empty.
	Payloads events.Payloads
}

func draftOf(s *events.Scheme) SchemeDraft {
	return SchemeDraft{s.Name, emptyIfNull(s.UID), s.ImportedID, s.Metadata, s.Status, s.Limits, s.DefaultPolicy, s.Retention, cmp.Or(s.Payloads, events.PayloadsInline)}
}

// applyTo checks d, and writes it into a scheme.
func (d *SchemeDraft) applyTo(scheme *events.Scheme, defaultPayloads events.Payloads) (err error) {
	if err := cmp.Or(cleanOwned(&d.UID, &d.ImportedID, d.Metadata), checkLimits("limits", d.Limits)); err != nil {
		return err
	}
	status := cmp.Or(events.SchemeStatus(strings.ToLower(strings.TrimSpace(string(d.Status)))), events.SchemeActive)
	if status != events.SchemeActive && status != events.SchemeSuspended {
		return invalid("status: %.40q is not a status; use active or suspended", d.Status)
	}
	if d.Retention != nil && *d.Retention <= 0 {
		return invalid("retention: %s must be above zero; null gives the server's", d.Retention)
	}
	if scheme.Payloads, err = events.ParsePayloads(string(cmp.Or(d.Payloads, defaultPayloads, events.PayloadsInline))); err != nil {
		return invalid("payloads: %v", err)
	}
	scheme.Status, scheme.Limits, scheme.DefaultPolicy, scheme.Retention = status, d.Limits, d.DefaultPolicy, d.Retention
	scheme.UID, scheme.ImportedID, scheme.Metadata = nullIfEmpty(d.UID), d.ImportedID, d.Metadata
	scheme.Name, err = cleanName(d.Name)
	return err
}

// CreateScheme is [Registry.CreateSchemeWith] for a scheme that has only a name.
func (r *Registry) CreateScheme(ctx context.Context, actor, id, name string) (events.Scheme, error) {
	return r.CreateSchemeWith(ctx, actor, id, SchemeDraft{Name: name})
}

// CreateSchemeWith generates the id if it is empty. An empty name becomes the id that was given, or else the uid.
func (r *Registry) CreateSchemeWith(ctx context.Context, actor, id string, d SchemeDraft) (events.Scheme, error) {
	id, d.Name, d.UID = strings.TrimSpace(id), strings.TrimSpace(d.Name), strings.TrimSpace(d.UID)
	if id+d.Name+d.UID == "" {
		return events.Scheme{}, invalid("name: is required")
	}
	if id+d.Name == "" && len(d.UID) <= MaxNameLength {
		d.Name = d.UID
	}
	id, err := events.ParseSchemeID(cmp.Or(id, generatedID(ctx, uuid.New).String()))
	if err != nil {
		return events.Scheme{}, invalid("id: %v", err)
	}
	d.Name = cmp.Or(d.Name, id)
	scheme := events.Scheme{ID: id, CreatedDate: events.Now()}
	if err := d.applyTo(&scheme, r.cfg.DefaultPayloads); err != nil {
		return events.Scheme{}, err
	}
	return scheme, r.change(ctx, schemeKey(id), func(e *entry) error {
		if e.Scheme != nil {
			return fmt.Errorf("scheme %q %w", id, ErrExists)
		}
		e.Scheme = &scheme
		e.note(actor, id, id, &events.SchemeCreated{Scheme: scheme})
		if err := r.noteStatus(ctx, e); err != nil {
			return err
		}
		return r.claimIDs(ctx, schemeKey(id), ownIDs{}, ownIDs{d.UID, d.ImportedID})
	})
}

// UpdateScheme stores what edit makes of the scheme's draft. edit may run more than once.
func (r *Registry) UpdateScheme(ctx context.Context, actor, id string, edit func(*SchemeDraft)) (scheme events.Scheme, err error) {
	err = r.change(ctx, schemeKey(id), func(e *entry) error {
		if e.Scheme == nil {
			return noScheme(id)
		}
		old := draftOf(e.Scheme)
		d := old
		edit(&d)
		if err := d.applyTo(e.Scheme, r.cfg.DefaultPayloads); err != nil {
			return err
		}
		if err := r.noteStatus(ctx, e); err != nil {
			return err
		}
		scheme = *e.Scheme
		e.note(actor, id, id, &events.SchemeUpdated{Scheme: scheme})
		return r.claimIDs(ctx, schemeKey(id), ownIDs{old.UID, old.ImportedID}, ownIDs{d.UID, d.ImportedID})
	})
	return scheme, err
}

// DeleteScheme deletes a scheme with its webhooks and tokens. Its logs and
// facts are removed by the services that read the scheme.deleted fact.
func (r *Registry) DeleteScheme(ctx context.Context, actor, id string) error {
	if id == events.DefaultScheme {
		return invalid("the scheme %q cannot be deleted", id)
	}
	if err := r.Sync(ctx); err != nil {
		return err
	}
	// Without this, "*" would stand for every scheme below.
	if _, ok := r.Scheme(id); !ok {
		return noScheme(id)
	}
	// Emptied first, so that a crash leaves a scheme that can be deleted again.
	if err := r.emptyScheme(ctx, actor, id); err != nil {
		return err
	}
	err := r.change(ctx, schemeKey(id), func(e *entry) error {
		if e.Scheme == nil {
			return noScheme(id)
		}
		e.note(actor, id, id, &events.SchemeDeleted{Scheme: *e.Scheme})
		e.Scheme, e.Suspensions = nil, nil
		return nil
	})
	if err != nil {
		return err
	}
	return r.emptyScheme(ctx, actor, id) // Of what was created meanwhile.
}

func (r *Registry) emptyScheme(ctx context.Context, actor, id string) error {
	for _, token := range r.Tokens(id) {
		if err := r.DeleteToken(ctx, actor, id, token.ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	for _, hook := range r.Webhooks(id) {
		if err := r.DeleteWebhook(ctx, actor, id, hook.ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// createIn runs create, and undoes it if the scheme is gone by then. Otherwise a
// race with DeleteScheme would leave the thing to a later scheme of the same id.
func (r *Registry) createIn(scheme string, create, undo func() error) error {
	if scheme == events.ServerScope {
		return create()
	}
	if _, ok := r.Scheme(scheme); !ok {
		return noScheme(scheme)
	}
	if err := create(); err != nil {
		return err
	}
	if _, ok := r.Scheme(scheme); !ok {
		return errors.Join(noScheme(scheme), undo())
	}
	return nil
}

func cleanName(name string) (string, error) {
	if name = strings.TrimSpace(name); name == "" {
		return "", invalid("name: is required")
	}
	return name, checkText("name", name, MaxNameLength)
}
