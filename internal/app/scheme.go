package app

import (
	"context"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// SchemeFields are what a caller says of a scheme. A nil field stays as it is.
type SchemeFields struct {
	// ID is generated if it is empty. It cannot be changed.
	ID   string
	Name *string
	// UID is removed if it is empty.
	UID      *string
	Metadata *events.Metadata
}

func (in *SchemeFields) applyTo(d *registry.SchemeDraft) {
	set(&d.Name, in.Name)
	set(&d.UID, in.UID)
	set(&d.Metadata, in.Metadata)
}

// CreateScheme needs one of the id, the uid and the name.
func (a *App) CreateScheme(ctx context.Context, who Caller, in SchemeFields) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	var draft registry.SchemeDraft
	in.applyTo(&draft)
	return once(ctx, a, who, noScheme, func(ctx context.Context) (events.Scheme, error) {
		return a.cfg.Registry.CreateSchemeWith(ctx, who.actor(), in.ID, draft)
	})
}

// Schemes returns all of them, by id.
func (a *App) Schemes(who Caller) ([]events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return nil, err
	}
	return a.cfg.Registry.Schemes(), nil
}

// Scheme takes an id in any letter case, or [events.UIDPrefix] and a uid. So do the use cases that change one.
func (a *App) Scheme(who Caller, id string) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	scheme, ok := a.cfg.Registry.Scheme(strings.ToLower(id))
	if uid, isUID := events.CutUID(id); isUID {
		scheme, ok = a.cfg.Registry.SchemeByUID(uid)
	}
	if !ok {
		return scheme, refuse(NotFound, "scheme %.300q does not exist", id)
	}
	return scheme, nil
}

// UpdateScheme changes the fields given.
func (a *App) UpdateScheme(ctx context.Context, who Caller, id string, in SchemeFields) (events.Scheme, error) {
	scheme, err := a.Scheme(who, id)
	if err != nil {
		return scheme, err
	}
	if given := strings.TrimSpace(in.ID); given != "" && !strings.EqualFold(given, scheme.ID) {
		return scheme, invalid("id: %.80q is not the path's %q, and an id cannot be changed", given, scheme.ID)
	}
	if in.Name == nil && in.UID == nil && in.Metadata == nil {
		return scheme, nil
	}
	return a.cfg.Registry.UpdateScheme(ctx, who.actor(), scheme.ID, in.applyTo)
}

// DeleteScheme removes a scheme with all its data.
func (a *App) DeleteScheme(ctx context.Context, who Caller, id string) error {
	scheme, err := a.Scheme(who, id)
	if err != nil {
		return err
	}
	return a.cfg.Registry.DeleteScheme(ctx, who.actor(), scheme.ID)
}
