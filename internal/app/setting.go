package app

import (
	"context"
	"time"
)

// Retention returns how long ended logs are kept.
func (a *App) Retention(who Caller) (time.Duration, error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return 0, err
	}
	return a.retention(), nil
}

func (a *App) retention() time.Duration { return a.cfg.Registry.Retention(a.cfg.Retention) }

// SetRetention takes a duration such as "30d".
func (a *App) SetRetention(ctx context.Context, who Caller, text string) error {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return err
	}
	return a.cfg.Registry.SetRetention(ctx, who.actor(), text)
}
