package app

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

// EventTypeFields are what a caller says of an event type. A nil field stays
// as it is, and one that points at a zero value is cleared.
type EventTypeFields struct {
	// Name cannot be changed.
	Name        string
	Description *string
	Schema      *json.RawMessage
	Examples    *[]json.RawMessage
	Deprecated  *bool
	Archived    *bool
}

func (in *EventTypeFields) applyTo(d *catalog.Draft) {
	set(&d.Description, in.Description)
	set(&d.Schema, in.Schema)
	set(&d.Examples, in.Examples)
	set(&d.Deprecated, in.Deprecated)
	set(&d.Archived, in.Archived)
}

// CreateEventType adds to the server's one catalogue.
func (a *App) CreateEventType(ctx context.Context, who Caller, in EventTypeFields) (events.EventType, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.EventType{}, err
	}
	var draft catalog.Draft
	in.applyTo(&draft)
	return once(ctx, a, who, noScheme, func(ctx context.Context) (events.EventType, error) {
		return a.cfg.Registry.CreateEventType(ctx, who.actor(), in.Name, draft)
	})
}

// EventTypes returns the catalogue, by name.
func (a *App) EventTypes(who Caller) ([]events.EventType, error) {
	if err := a.Check(who, noScheme, SignedIn); err != nil {
		return nil, err
	}
	return a.cfg.Registry.EventTypes(), nil
}

// EventType takes a name in its exact letter case.
func (a *App) EventType(who Caller, name string) (events.EventType, error) {
	if err := a.Check(who, noScheme, SignedIn); err != nil {
		return events.EventType{}, err
	}
	return a.cfg.Registry.EventType(name)
}

// UpdateEventType changes the fields that are given.
func (a *App) UpdateEventType(ctx context.Context, who Caller, name string, in EventTypeFields) (events.EventType, error) {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return events.EventType{}, err
	}
	if given := strings.TrimSpace(in.Name); given != "" && given != name {
		return events.EventType{}, invalid("name: %.200q is not %.200q, and a name cannot be changed", given, name)
	}
	return a.cfg.Registry.UpdateEventType(ctx, who.actor(), name, in.applyTo)
}

// DeleteEventType leaves the webhooks that name the type as they are.
func (a *App) DeleteEventType(ctx context.Context, who Caller, name string) error {
	if err := a.Check(who, noScheme, Provision); err != nil {
		return err
	}
	return a.cfg.Registry.DeleteEventType(ctx, who.actor(), name)
}

// EventTypeCheck returns how far events and webhooks are held to the catalogue.
func (a *App) EventTypeCheck(who Caller) (events.EventTypeCheck, error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return "", err
	}
	return a.cfg.Registry.EventTypeCheck(), nil
}

// SetEventTypeCheck takes off, names or schemas.
func (a *App) SetEventTypeCheck(ctx context.Context, who Caller, text string) error {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return err
	}
	return a.cfg.Registry.SetEventTypeCheck(ctx, who.actor(), text)
}
