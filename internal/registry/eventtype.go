package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

// Limits on the catalogue, which every process keeps in memory.
const (
	MaxCatalogueTypes = 5000
	MaxCatalogueBytes = 32 << 20
)

// catalogue is the mirror's event types. Its zero value is empty.
type catalogue struct {
	// byID has them under the last part of their keys.
	byID   map[string]*eventType
	byName map[string]*eventType
	bytes  int
}

type eventType struct {
	events.EventType
	schema *catalog.Schema
}

// eventTypeKey spells a name in the few characters that a key may have.
func eventTypeKey(name string) string {
	return eventTypeKind + "." + base64.RawURLEncoding.EncodeToString([]byte(name))
}

func noEventType(name string) error { return fmt.Errorf("event type %.200q %w", name, ErrNotFound) }

func (c *catalogue) put(id string, t *events.EventType) {
	if c.byID == nil {
		c.byID, c.byName = map[string]*eventType{}, map[string]*eventType{}
	}
	if old, ok := c.byID[id]; ok {
		delete(c.byID, id)
		delete(c.byName, old.Name)
		c.bytes -= catalog.DraftOf(old.EventType).Bytes()
	}
	if t != nil {
		added := &eventType{*t, catalog.NewSchema(t.Schema)}
		c.byID[id], c.byName[t.Name] = added, added
		c.bytes += catalog.DraftOf(*t).Bytes()
	}
}

func (r *Registry) eventType(name string) *eventType {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.catalogue.byName[name]
}

// EventType looks up a name, in its exact letter case.
func (r *Registry) EventType(name string) (events.EventType, error) {
	if t := r.eventType(name); t != nil {
		return t.EventType, nil
	}
	return events.EventType{}, noEventType(name)
}

// EventTypes returns the catalogue, by name.
func (r *Registry) EventTypes() []events.EventType {
	r.mu.RLock()
	all := make([]events.EventType, 0, len(r.catalogue.byName))
	for _, t := range r.catalogue.byName {
		all = append(all, t.EventType)
	}
	r.mu.RUnlock()
	slices.SortFunc(all, func(a, b events.EventType) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// EventTypesMatching returns, by name, the entries that a webhook with these patterns gets, but for the archived.
func (r *Registry) EventTypesMatching(patterns []string) []events.EventType {
	return slices.DeleteFunc(r.EventTypes(), func(t events.EventType) bool {
		return t.Archived || len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return events.MatchEventType(pattern, t.Name) })
	})
}

// CreateEventType adds an entry to the catalogue, in the place of an archived one if that has its name.
func (r *Registry) CreateEventType(ctx context.Context, actor, name string, d catalog.Draft) (t events.EventType, err error) {
	if name = strings.TrimSpace(name); name == "" {
		return t, invalid("name: is required")
	}
	if err := events.CheckEventType(name); err != nil {
		return t, invalid("name: %v", err)
	}
	if err := d.Clean(catalog.Draft{}); err != nil {
		return t, invalid("%v", err)
	}
	t = withDraft(events.EventType{Name: name}, d)
	t.CreatedDate = t.UpdatedDate
	return t, r.change(ctx, eventTypeKey(name), func(e *entry) error {
		moreTypes, moreBytes := 1, d.Bytes()
		if old := e.EventType; old != nil && !old.Archived {
			return fmt.Errorf("event type %q %w", name, ErrExists)
		} else if old != nil {
			moreTypes, moreBytes = 0, moreBytes-catalog.DraftOf(*old).Bytes()
		}
		e.EventType = &t
		e.note(actor, events.ServerScope, name, &events.EventTypeCreated{EventType: t})
		return r.checkCatalogueRoom(moreTypes, moreBytes)
	})
}

// UpdateEventType stores what edit makes of an entry's draft. edit may run more than once.
func (r *Registry) UpdateEventType(ctx context.Context, actor, name string, edit func(*catalog.Draft)) (t events.EventType, err error) {
	err = r.changeEventType(ctx, name, func(e *entry) error {
		t = *e.EventType
		old, d := catalog.DraftOf(t), catalog.DraftOf(t)
		edit(&d)
		if err := d.Clean(old); err != nil {
			return invalid("%v", err)
		}
		changed := d.ChangedFrom(old)
		if len(changed) == 0 {
			return errUnchanged
		}
		t = withDraft(t, d)
		e.EventType = &t
		e.note(actor, events.ServerScope, name, &events.EventTypeUpdated{EventType: t, Changed: changed})
		return r.checkCatalogueRoom(0, d.Bytes()-old.Bytes())
	})
	return t, err
}

// DeleteEventType takes an entry out of the catalogue. Webhooks that name it stay as they are.
func (r *Registry) DeleteEventType(ctx context.Context, actor, name string) error {
	return r.changeEventType(ctx, name, func(e *entry) error {
		e.EventType = nil
		e.note(actor, events.ServerScope, name, &events.EventTypeDeleted{Name: name})
		return nil
	})
}

// changeEventType is change for an entry that must exist.
func (r *Registry) changeEventType(ctx context.Context, name string, edit func(*entry) error) error {
	if events.CheckEventTypeSyntax(name) != nil { // Its key could be too long for NATS.
		return noEventType(name)
	}
	return r.change(ctx, eventTypeKey(name), func(e *entry) error {
		if e.EventType == nil {
			return noEventType(name)
		}
		return edit(e)
	})
}

func withDraft(t events.EventType, d catalog.Draft) events.EventType {
	t.Description, t.Schema, t.Examples, t.UpdatedDate = d.Description, d.Schema, d.Examples, events.Now()
	t.Deprecated, t.Archived = d.Deprecated, d.Archived
	return t
}

func (r *Registry) checkCatalogueRoom(moreTypes, moreBytes int) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch {
	case moreTypes > 0 && len(r.catalogue.byName)+moreTypes > MaxCatalogueTypes:
		return invalid("the catalogue has reached its limit of %d event types", MaxCatalogueTypes)
	case moreBytes > 0 && r.catalogue.bytes+moreBytes > MaxCatalogueBytes:
		return invalid("the catalogue would pass its limit of %d MiB of descriptions, schemas and examples", MaxCatalogueBytes>>20)
	}
	return nil
}
