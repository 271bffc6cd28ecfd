package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// LimitFields are what a caller says of a scheme's limits. A nil field stays as it
// is, and one that points at nil leaves the limit to the server's default.
type LimitFields struct {
	EventsPerSecond, DeliveriesPerSecond **float64
	Backlog, Webhooks, MaxConcurrency    **int
}

func (in *LimitFields) applyTo(l *events.SchemeLimits) {
	set(&l.EventsPerSecond, in.EventsPerSecond)
	set(&l.Backlog, in.Backlog)
	set(&l.Webhooks, in.Webhooks)
	set(&l.MaxConcurrency, in.MaxConcurrency)
	set(&l.DeliveriesPerSecond, in.DeliveriesPerSecond)
}

// DefaultLimits returns those of the schemes that have none of their own.
func (a *App) DefaultLimits(who Caller) (events.SchemeLimits, error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return events.SchemeLimits{}, err
	}
	return a.cfg.Registry.DefaultLimits(), nil
}

// SetDefaultLimits replaces them all: one that is not given is lifted.
func (a *App) SetDefaultLimits(ctx context.Context, who Caller, in LimitFields) (limits events.SchemeLimits, _ error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return limits, err
	}
	in.applyTo(&limits)
	return limits, a.cfg.Registry.SetDefaultLimits(ctx, who.actor(), limits)
}

// withLimitsInForce completes a scheme for an answer.
func (a *App) withLimitsInForce(scheme events.Scheme) events.Scheme {
	scheme.LimitsInForce = new(scheme.Limits.Or(a.cfg.Registry.DefaultLimits()))
	return scheme
}

// defaultPolicy is the base of the policies of a scheme's webhooks.
func (a *App) defaultPolicy(scheme string) policy.Policy {
	if owner, _ := a.cfg.Registry.Scheme(scheme); owner.DefaultPolicy != nil {
		return *owner.DefaultPolicy
	}
	return a.cfg.DefaultPolicy
}

// retentionOf is how long a scheme's ended logs are kept.
func (a *App) retentionOf(scheme string) time.Duration {
	if owner, _ := a.cfg.Registry.Scheme(scheme); owner.Retention != nil {
		return owner.Retention.Std()
	}
	return a.retention()
}

// AboutDefaultPolicy makes a [*policy.FieldError] name a scheme's field, and not a webhook's.
func AboutDefaultPolicy(err error) error {
	if fault, ok := errors.AsType[*policy.FieldError](err); ok {
		return &policy.FieldError{Field: "defaultPolicy" + strings.TrimPrefix(fault.Field, "policy"), Problem: fault.Problem}
	}
	return err
}
