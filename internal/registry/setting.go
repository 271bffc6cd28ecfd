package registry

import (
	"context"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// RetentionSetting names how long ended logs are kept.
const RetentionSetting = "WebhookLogRetention"

// Retention returns the stored setting, or else fallback, which is the flag's value.
func (r *Registry) Retention(fallback time.Duration) time.Duration {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if stored, err := policy.ParseDuration(r.settings[RetentionSetting]); err == nil && stored > 0 {
		return stored
	}
	return fallback
}

// SetRetention takes a duration such as "30d".
func (r *Registry) SetRetention(ctx context.Context, actor, text string) error {
	retention, err := policy.ParseDuration(text)
	if err != nil {
		return invalid("value: %v", err)
	}
	if retention <= 0 {
		return invalid("value: %q must be above zero", text)
	}
	value := policy.Duration(retention).String()
	return r.change(ctx, settingKind+"."+RetentionSetting, func(e *entry) error {
		e.Setting = &value
		e.note(actor, events.ServerScope, RetentionSetting, &events.SettingChanged{Name: RetentionSetting, Value: value})
		return nil
	})
}
