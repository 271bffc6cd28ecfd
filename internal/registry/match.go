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

func (r *Registry) putWebhook(key WebhookKey, hook *Webhook) {
	s := r.webhooks[key.Scheme]
	if s == nil {
		s = &subscriptions{byID: webhookSet{}}
		r.webhooks[key.Scheme] = s
	}
	if s.put(key.ID, hook); len(s.byID) == 0 {
		delete(r.webhooks, key.Scheme)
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
	// Candidates are the webhooks still to be tried, and Passed those whose filter, if any, let the event through. Both go by id.
	Candidates, Passed []*Webhook

	event   *filter.Event
	whyNone string
	// failed lists the filters that could not be evaluated, and declined those that were false.
	failed, declined []events.NotMatched
}

// Matching begins with the webhooks that are older than the event, whose eventTypes cover it,
// and that have no channels or one of the event's.
func (r *Registry) Matching(scheme string, at Place, event *filter.Event, channels []string) *Matching {
	hooks, narrowed := r.subscribers(scheme, event.Type, channels)
	m := &Matching{Candidates: slices.DeleteFunc(hooks, at.precedes), event: event, whyNone: "no webhook wants events of this type"}
	switch {
	case !narrowed || len(m.Candidates) > 0:
	case len(channels) == 0:
		m.whyNone = "the event has no channels, and the webhooks that want its type get only events in theirs"
	default:
		m.whyNone = fmt.Sprintf("no webhook that wants this type has one of the event's channels: %.300s", events.JoinChannels(channels))
	}
	return m
}

// Next tries the first candidate.
func (m *Matching) Next() {
	if m.Passed == nil {
		m.Passed = m.Candidates[:0] // It never overtakes them.
	}
	w := m.Candidates[0]
	m.Candidates = m.Candidates[1:]
	switch passes, err := w.Passes(m.event); {
	case err != nil:
		if len(m.failed) < events.MaxNotMatched {
			m.failed = append(m.failed, events.NotMatched{WebhookID: w.ID, Reason: fmt.Sprintf("%scould not be evaluated: %.200s", theFilter, err)})
		}
	case passes:
		m.Passed = append(m.Passed, w)
	case len(m.declined) < events.MaxNotMatched:
		m.declined = append(m.declined, events.NotMatched{WebhookID: w.ID, Reason: theFilter + "did not match"})
	}
}

const theFilter = "the filter "

// NotMatched returns the webhooks tried so far whose filter kept the event from them.
func (m *Matching) NotMatched() []events.NotMatched {
	all := slices.Concat(m.failed, m.declined)
	return all[:min(len(all), events.MaxNotMatched)]
}

// WhyNone says why no webhook wants the event, if none does.
func (m *Matching) WhyNone() string {
	if all := m.NotMatched(); len(all) > 0 {
		return fmt.Sprintf("%sof webhook %s %s", theFilter, all[0].WebhookID, strings.TrimPrefix(all[0].Reason, theFilter))
	}
	return m.whyNone
}

// Match runs a [Matching] to its end, for an event without channels.
func (r *Registry) Match(scheme string, at Place, event *filter.Event) (hooks []*Webhook, whyNone string) {
	m := r.Matching(scheme, at, event, nil)
	for len(m.Candidates) > 0 {
		m.Next()
	}
	return m.Passed, m.WhyNone()
}

// subscribers returns, by id, the webhooks that [subscriptions.find] finds.
func (r *Registry) subscribers(scheme, eventType string, channels []string) (hooks []*Webhook, narrowed bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	s := r.webhooks[scheme]
	if s == nil {
		return nil, false
	}
	hooks, narrowed = s.find(eventType, channels)
	slices.SortFunc(hooks, func(a, b *Webhook) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return slices.Compact(hooks), narrowed
}
