package registry

import (
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
)

// Wants reports whether the webhook's eventTypes and channels cover an event.
// It is what [Registry.Matching] asks of all a scheme's webhooks at once.
func (w *Webhook) Wants(eventType string, channels []string) bool {
	return slices.ContainsFunc(w.patterns(), func(pattern string) bool { return events.MatchEventType(pattern, eventType) }) &&
		(len(w.Channels) == 0 || slices.ContainsFunc(channels, func(channel string) bool { return slices.Contains(w.Channels, channel) }))
}

// Passes reports whether the webhook's filter, if it has one, lets an event through. After an error it does not.
func (w *Webhook) Passes(event *filter.Event) (bool, error) {
	if w.filter == nil {
		return true, nil
	}
	compiled, err := w.filter.compiled()
	if err != nil {
		return false, err
	}
	return compiled.Match(event)
}
