package registry

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
)

// maxAnnouncedBytes is shared by the transformations of one operational event, whose requests are all in memory at once.
const maxAnnouncedBytes = 64 << 20

// AnnounceExhausted returns the requests that tell of a log's end. It may wait for the scheme's turn to run expressions.
func (r *Registry) AnnounceExhausted(ctx context.Context, fact events.Fact) ([]events.Fact, error) {
	if r.hasExpressions(fact.Scheme, events.EventDeliveryExhausted) {
		if err := r.announcing.Take(ctx, fact.Scheme, 1); err != nil {
			return nil, err
		}
		defer r.announcing.Release(fact.Scheme, 1)
	}
	return r.announce(events.EventDeliveryExhausted, fact)
}

// hasExpressions reports whether a scheme's own webhooks filter or transform an operational event of one of these types.
func (r *Registry) hasExpressions(scheme string, types ...events.Type) bool {
	return slices.ContainsFunc(types, func(eventType events.Type) bool {
		hooks, _ := r.subscribers(scheme, string(eventType), nil)
		return slices.ContainsFunc(hooks, func(w *Webhook) bool { return w.Filter != "" || w.Transform != "" })
	})
}

// announce returns the delivery.requested facts that send fact, as an
// operational event of this type, to the webhooks that name it: its scheme's and the operator's.
// The webhook that it is about is told too, unless it has just been switched off.
// Announcing a fact again makes the same logs.
func (r *Registry) announce(eventType string, fact events.Fact) ([]events.Fact, error) {
	scopes := r.listeners(fact.Scheme, eventType)
	if len(scopes) == 0 {
		return nil, nil
	}
	payload, err := events.OperationalPayload(eventType, fact)
	if err != nil {
		return nil, err
	}
	switchedOff := eventType == events.EventWebhookDisabled || eventType == string(events.TypeWebhookDeleted)
	event, text := &filter.Event{Type: eventType, Payload: payload, ID: fact.ID.String(), Time: fact.Time}, string(payload)
	var hooks []*Webhook
	for _, scope := range scopes {
		matched, _ := r.Match(scope, Place{Position: math.MaxUint64}, event)
		hooks = append(hooks, matched...)
	}
	var requests []events.Fact
	for _, hook := range hooks {
		if hook.ID.String() != fact.Subject || hook.SchemeID != fact.Scheme || !switchedOff {
			origin := binary.BigEndian.Uint64(fact.ID[8:])
			if hook.SchemeID != fact.Scheme {
				origin = ^origin // A tenant's webhook may have the same id as the operator's.
			}
			id := events.DeriveID(fact.Time, origin, hook.ID)
			request := r.requestWithin(min(r.maxPayload(), maxAnnouncedBytes/len(hooks)), hook, event, text)
			requests = append(requests, events.Fact{ID: id, Time: fact.Time, Scheme: hook.SchemeID, Subject: id.String(), Data: request})
		}
	}
	return requests, nil
}
