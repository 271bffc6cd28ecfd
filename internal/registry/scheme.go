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
	return slices.SortedFunc(maps.Values(r.schemes), func(a, b events.Scheme) int { return cmp.Compare(a.ID, b.ID) })
}

// CreateScheme generates the id if it is empty, and takes the id as the name if that is.
func (r *Registry) CreateScheme(ctx context.Context, actor, id, name string) (events.Scheme, error) {
	if strings.TrimSpace(id+name) == "" {
		return events.Scheme{}, invalid("name: is required")
	}
	id, err := events.ParseSchemeID(cmp.Or(strings.TrimSpace(id), generatedID(ctx, uuid.New).String()))
	if err != nil {
		return events.Scheme{}, invalid("id: %v", err)
	}
	if name, err = cleanName(cmp.Or(strings.TrimSpace(name), id)); err != nil {
		return events.Scheme{}, err
	}
	scheme := events.Scheme{ID: id, Name: name, CreatedDate: events.Now()}
	return scheme, r.change(ctx, schemeKey(id), func(e *entry) error {
		if e.Scheme != nil {
			return fmt.Errorf("scheme %q %w", id, ErrExists)
		}
		e.Scheme = &scheme
		e.note(actor, id, id, &events.SchemeCreated{Scheme: scheme})
		return nil
	})
}

// RenameScheme changes a scheme's name.
func (r *Registry) RenameScheme(ctx context.Context, actor, id, name string) (scheme events.Scheme, err error) {
	if name, err = cleanName(name); err != nil {
		return scheme, err
	}
	err = r.change(ctx, schemeKey(id), func(e *entry) error {
		if e.Scheme == nil {
			return noScheme(id)
		}
		e.Scheme.Name = name
		scheme = *e.Scheme
		e.note(actor, id, id, &events.SchemeUpdated{Scheme: scheme})
		return nil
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
		e.Scheme = nil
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
