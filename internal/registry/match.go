package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
)

// subscriptions are one scheme's webhooks, indexed so that matching an event
// costs the depth of its type and not the number of webhooks.
type subscriptions struct {
	byID      map[uuid.UUID]*Webhook
	byPattern map[string]map[uuid.UUID]*Webhook
	// prefixes counts the patterns that begin with each run of parts, such as "order." and "order.*.".
	prefixes map[string]int
}

// countPrefixes follows a pattern that comes (1) or goes (-1).
func (s *subscriptions) countPrefixes(pattern string, change int) {
	for i := range len(pattern) {
		if prefix := pattern[:i+1]; pattern[i] == '.' {
			if s.prefixes[prefix] += change; s.prefixes[prefix] == 0 {
				delete(s.prefixes, prefix)
			}
		}
	}
}

// collect appends the webhooks with a pattern that begins with prefix, and whose other parts cover rest.
func (s *subscriptions) collect(hooks []*Webhook, prefix, rest string) []*Webhook {
	part, below, deeper := strings.Cut(rest, ".")
	if !deeper {
		hooks = slices.AppendSeq(hooks, maps.Values(s.byPattern[prefix+part]))
	} else if next := prefix + part + "."; s.prefixes[next] > 0 {
		hooks = s.collect(hooks, next, below)
	}
	if prefix == "" && events.IsOwnEventType(rest) {
		return hooks // No * stands for the part "hookline".
	}
	if next := prefix + "*."; deeper && s.prefixes[next] > 0 {
		hooks = s.collect(hooks, next, below)
	}
	return slices.AppendSeq(hooks, maps.Values(s.byPattern[prefix+"*"]))
}

func (w *Webhook) patterns() []string {
	if len(w.EventTypes) == 0 {
		return []string{"*"}
	}
	return w.EventTypes
}

func (r *Registry) putWebhook(key WebhookKey, hook *Webhook) {
	s := r.webhooks[key.Scheme]
	if s == nil {
		s = &subscriptions{byID: map[uuid.UUID]*Webhook{}, byPattern: map[string]map[uuid.UUID]*Webhook{}, prefixes: map[string]int{}}
		r.webhooks[key.Scheme] = s
	}
	if old, ok := s.byID[key.ID]; ok {
		delete(s.byID, key.ID)
		for _, pattern := range old.patterns() {
			if delete(s.byPattern[pattern], key.ID); len(s.byPattern[pattern]) == 0 {
				delete(s.byPattern, pattern)
				s.countPrefixes(pattern, -1)
			}
		}
	}
	if hook == nil {
		if len(s.byID) == 0 {
			delete(r.webhooks, key.Scheme)
		}
		return
	}
	s.byID[key.ID] = hook
	for _, pattern := range hook.patterns() {
		if s.byPattern[pattern] == nil {
			s.byPattern[pattern] = map[uuid.UUID]*Webhook{}
			s.countPrefixes(pattern, 1)
		}
		s.byPattern[pattern][key.ID] = hook
	}
}

// Webhook returns a webhook as it stands now.
func (r *Registry) Webhook(scheme string, id uuid.UUID) (*Webhook, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.webhooks[scheme]; s != nil {
		hook, ok := s.byID[id]
		return hook, ok
	}
	return nil, false
}

// Webhooks returns a scheme's webhooks, or with [events.AllSchemes] every one, in no order.
func (r *Registry) Webhooks(scheme string) []*Webhook {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var hooks []*Webhook
	if s := r.webhooks[scheme]; s != nil {
		hooks = slices.Collect(maps.Values(s.byID))
	} else if scheme == events.AllSchemes {
		for _, s := range r.webhooks {
			hooks = slices.AppendSeq(hooks, maps.Values(s.byID))
		}
	}
	return hooks
}

func (r *Registry) countWebhooks(scheme string) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.webhooks[scheme]; s != nil {
		return len(s.byID)
	}
	return 0
}

// Place is where and when HOOKLINE_EVENTS stored an event.
type Place struct {
	Position uint64
	Stored   time.Time
}

// precedes reports that the event is older than the webhook.
func (p Place) precedes(w *Webhook) bool { return p.before(w.afterEvent, w.CreatedDate) }

// before reports that the event is older than a change that was made at a time, with the stream at lastEvent.
// Positions say that exactly, unless a power cut has had them used again. That takes longer than clocks differ.
func (p Place) before(lastEvent uint64, at time.Time) bool {
	return p.Position <= lastEvent && p.Stored.Sub(at) < 5*time.Second
}

// Matching finds the webhooks that want an event, whatever their status. It goes one webhook at a time, since each filter may take long.
type Matching struct {
	// Candidates are the webhooks still to be tried, by id.
	Candidates []*Webhook
	// WhyNone says why no webhook wants the event, if none does.
	WhyNone string

	event *filter.Event
}

// Matching begins with the webhooks that are older than the event and whose eventTypes cover it.
func (r *Registry) Matching(scheme string, at Place, event *filter.Event) *Matching {
	return &Matching{slices.DeleteFunc(r.subscribers(scheme, event.Type), at.precedes), "no webhook wants events of this type", event}
}

// Next takes the first candidate, and reports whether its filter passes the event.
func (m *Matching) Next() (w *Webhook, passes bool) {
	if w, m.Candidates = m.Candidates[0], m.Candidates[1:]; w.filter == nil {
		return w, true
	}
	passes, err := w.filter.Match(m.event)
	if err != nil {
		m.WhyNone = fmt.Sprintf("the filter of webhook %s could not be evaluated: %.200s", w.ID, err)
	} else if !passes {
		m.WhyNone = fmt.Sprintf("the filter of webhook %s did not match", w.ID)
	}
	return w, passes
}

// Match runs a [Matching] to its end.
func (r *Registry) Match(scheme string, at Place, event *filter.Event) (hooks []*Webhook, whyNone string) {
	m := r.Matching(scheme, at, event)
	for len(m.Candidates) > 0 {
		if hook, passes := m.Next(); passes {
			hooks = append(hooks, hook)
		}
	}
	return hooks, m.WhyNone
}

// subscribers returns, by id, the webhooks whose eventTypes cover a type.
func (r *Registry) subscribers(scheme, eventType string) []*Webhook {
	r.mu.RLock()
	defer r.mu.RUnlock()
	s := r.webhooks[scheme]
	if s == nil {
		return nil
	}
	hooks := s.collect(nil, "", eventType)
	slices.SortFunc(hooks, func(a, b *Webhook) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return slices.Compact(hooks)
}
