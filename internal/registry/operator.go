package registry

import (
	"slices"

	"github.com/hookline/hookline/events"
)

// allOwnEventTypes is what an operator's webhook gets unless it names some.
const allOwnEventTypes = "hookline.*"

// suitScheme narrows the clean patterns of an operator's webhook to the only events that it can get. Such a
// webhook lives in [events.ServerScope], so its logs are no tenant's, and no tenant's limits hold it up.
func (d *Draft) suitScheme(scheme string) error {
	if scheme != events.ServerScope {
		return nil
	}
	for i, pattern := range d.EventTypes {
		if pattern != "*" && !events.IsOwnEventType(pattern) {
			return invalid("eventTypes[%d]: an operator's webhook gets only %s events, not %.80q; name one scheme in X-Scheme for its own", i, allOwnEventTypes, pattern)
		}
	}
	if len(d.EventTypes) == 0 || slices.Contains(d.EventTypes, "*") {
		d.EventTypes = []string{allOwnEventTypes}
	}
	return nil
}

// listeners returns the scopes that have a webhook for an operational event of a scheme: its own, and the operator's.
func (r *Registry) listeners(scheme, eventType string) []string {
	return slices.DeleteFunc(slices.Compact([]string{scheme, events.ServerScope}), func(scope string) bool {
		hooks, _ := r.subscribers(scope, eventType, nil)
		return len(hooks) == 0
	})
}
