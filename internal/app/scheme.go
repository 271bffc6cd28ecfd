package app

import (
	"context"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// SchemeFields are what a caller says of a scheme. A nil field stays as it is.
type SchemeFields struct {
	// ID is generated if it is empty. It cannot be changed.
	ID   string
	Name *string
	// UID and ImportedID are removed if they are empty.
	UID, ImportedID *string
	Metadata        *events.Metadata
	Status          *events.SchemeStatus
	Limits          LimitFields
	// DefaultPolicy and Retention give way to the server's if they point at nil.
	DefaultPolicy **policy.Spec
	Retention     **policy.Duration
	// Payloads becomes the server's default if it is empty.
	Payloads *events.Payloads
}

// schemeEdit returns what writes the fields that were given into a draft. The registry checks the result.
func (a *App) schemeEdit(in *SchemeFields) (func(*registry.SchemeDraft), error) {
	var rules *policy.Policy
	if in.DefaultPolicy != nil && *in.DefaultPolicy != nil {
		resolved, err := (*in.DefaultPolicy).Resolve(a.cfg.DefaultPolicy)
		if err != nil {
			return nil, AboutDefaultPolicy(err)
		}
		rules = &resolved
	}
	return func(d *registry.SchemeDraft) {
		set(&d.Name, in.Name)
		set(&d.UID, in.UID)
		set(&d.ImportedID, in.ImportedID)
		set(&d.Metadata, in.Metadata)
		set(&d.Status, in.Status)
		set(&d.Retention, in.Retention)
		set(&d.Payloads, in.Payloads)
		in.Limits.applyTo(&d.Limits)
		if in.DefaultPolicy != nil {
			d.DefaultPolicy = rules
		}
	}, nil
}

// CreateScheme needs one of the id, the uid and the name.
func (a *App) CreateScheme(ctx context.Context, who Caller, in SchemeFields) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	edit, err := a.schemeEdit(&in)
	if err != nil {
		return events.Scheme{}, err
	}
	var draft registry.SchemeDraft
	edit(&draft)
	scheme, err := once(ctx, a, who, noScheme, func(ctx context.Context) (events.Scheme, error) {
		return a.cfg.Registry.CreateSchemeWith(ctx, who.actor(), in.ID, draft)
	})
	return a.withLimitsInForce(scheme), err
}

// Schemes returns all of them, by id.
func (a *App) Schemes(who Caller) ([]events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return nil, err
	}
	schemes := a.cfg.Registry.Schemes()
	for i := range schemes {
		schemes[i] = a.withLimitsInForce(schemes[i])
	}
	return schemes, nil
}

// Scheme takes an id in any letter case, or [events.UIDPrefix] and a uid. So do the use cases that change one.
// A scheme's own tokens may read it too.
func (a *App) Scheme(who Caller, id string) (events.Scheme, error) {
	if scheme, ok := a.findScheme(id); ok && scheme.ID == who.SchemeID {
		return a.withLimitsInForce(scheme), a.Check(who, scheme.ID, Read)
	}
	return a.schemeToProvision(who, id)
}

func (a *App) schemeToProvision(who Caller, id string) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	scheme, ok := a.findScheme(id)
	if !ok {
		return scheme, refuse(NotFound, "scheme %.300q does not exist", id)
	}
	return a.withLimitsInForce(scheme), nil
}

func (a *App) findScheme(id string) (events.Scheme, bool) {
	if uid, isUID := events.CutUID(id); isUID {
		return a.cfg.Registry.SchemeByUID(uid)
	}
	return a.cfg.Registry.Scheme(strings.ToLower(id))
}

// UpdateScheme changes the fields given.
func (a *App) UpdateScheme(ctx context.Context, who Caller, id string, in SchemeFields) (events.Scheme, error) {
	scheme, err := a.schemeToProvision(who, id)
	if err != nil {
		return scheme, err
	}
	if given := strings.TrimSpace(in.ID); given != "" && !strings.EqualFold(given, scheme.ID) {
		return scheme, invalid("id: %.80q is not the path's %q, and an id cannot be changed", given, scheme.ID)
	}
	if in == (SchemeFields{ID: in.ID}) {
		return scheme, nil
	}
	edit, err := a.schemeEdit(&in)
	if err != nil {
		return scheme, err
	}
	scheme, err = a.cfg.Registry.UpdateScheme(ctx, who.actor(), scheme.ID, edit)
	return a.withLimitsInForce(scheme), err
}

// DeleteScheme removes a scheme with all its data.
func (a *App) DeleteScheme(ctx context.Context, who Caller, id string) error {
	scheme, err := a.schemeToProvision(who, id)
	if err != nil {
		return err
	}
	return a.cfg.Registry.DeleteScheme(ctx, who.actor(), scheme.ID)
}
