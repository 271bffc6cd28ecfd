package app

import (
	"context"
	"strings"

	"github.com/hookline/hookline/events"
)

// CreateScheme generates the id if it is empty, and takes the id as the name if that is.
func (a *App) CreateScheme(ctx context.Context, who Caller, id, name string) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	return once(ctx, a, who, noScheme, func(ctx context.Context) (events.Scheme, error) {
		return a.cfg.Registry.CreateScheme(ctx, who.actor(), strings.TrimSpace(id), name)
	})
}

// Schemes returns all of them, by id.
func (a *App) Schemes(who Caller) ([]events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return nil, err
	}
	return a.cfg.Registry.Schemes(), nil
}

// Scheme takes an id in any letter case.
func (a *App) Scheme(who Caller, id string) (events.Scheme, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.Scheme{}, err
	}
	scheme, ok := a.cfg.Registry.Scheme(strings.ToLower(id))
	if !ok {
		return scheme, refuse(NotFound, "scheme %.80q does not exist", id)
	}
	return scheme, nil
}

// RenameScheme changes a scheme's name.
func (a *App) RenameScheme(ctx context.Context, who Caller, id, name string) (events.Scheme, error) {
	scheme, err := a.Scheme(who, id)
	if err != nil {
		return scheme, err
	}
	return a.cfg.Registry.RenameScheme(ctx, who.actor(), scheme.ID, name)
}

// DeleteScheme removes a scheme with all its data.
func (a *App) DeleteScheme(ctx context.Context, who Caller, id string) error {
	scheme, err := a.Scheme(who, id)
	if err != nil {
		return err
	}
	return a.cfg.Registry.DeleteScheme(ctx, who.actor(), scheme.ID)
}
