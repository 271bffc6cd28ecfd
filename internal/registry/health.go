package registry

import (
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/policy"
)

// Health is what the dispatcher has seen of a webhook since its last success.
type Health struct {
	// Epoch and Created are those of the webhook that was sent to. A report on an earlier one is dropped.
	Epoch   int
	Created time.Time
	// Failures is zero, and so is Since, if the last attempt succeeded.
	Failures int
	Since    time.Time
	// StatusCode and ReasonPhrase describe the latest failure.
	StatusCode   int
	ReasonPhrase string
	// End, unless empty, disables or deletes the webhook, for Reason.
	End    policy.DisableAction
	Reason string
	// Quiet is set when an operational event's delivery caused the change. It is
	// then recorded but sent to no webhook, so that failures cannot feed each other.
	Quiet bool
}

// ReportHealth stores h, with the facts and operational events that follow from it.
// Thousands may call it at once: it bounds and orders their writes itself.
func (r *Registry) ReportHealth(ctx context.Context, key WebhookKey, h Health) error {
	var revision uint64
	if hook, ok := r.Webhook(key.Scheme, key.ID); ok {
		revision = hook.revision
	}
	if err := r.reporting.enter(ctx, revision); err != nil {
		return err
	}
	defer r.reporting.leave()
	return r.change(ctx, key.String(), func(e *entry) error {
		w := e.Webhook
		if w == nil || w.Epoch != h.Epoch || !w.CreatedDate.Equal(h.Created) || w.Status == events.Disabled {
			return errUnchanged
		}
		var changes []events.Data
		if w.FailingSince != nil && !w.FailingSince.Equal(h.Since) {
			changes = append(changes, &events.WebhookRecovered{Webhook: w.Ref(), FailingSince: *w.FailingSince})
			w.FailingSince = nil
		}
		if w.FailingSince == nil && h.Failures > 0 {
			changes = append(changes, &events.WebhookFailing{Webhook: w.Ref(), FailingSince: h.Since, StatusCode: h.StatusCode, ReasonPhrase: h.ReasonPhrase})
			w.FailingSince = &h.Since
		}
		switch h.End {
		case policy.DisableWebhook:
			changes = append(changes, &events.WebhookDisabled{Webhook: w.Ref(), Reason: h.Reason})
			w.Status, w.UpdatedDate = events.Disabled, events.Now()
		case policy.DeleteWebhook:
			changes = append(changes, &events.WebhookDeleted{Webhook: w.Ref(), Reason: h.Reason})
			e.Webhook = nil
		}
		if len(changes) == 0 && w.Failures == h.Failures {
			return errUnchanged
		}
		w.Failures = h.Failures
		for _, change := range changes {
			e.note("", key.Scheme, key.ID.String(), change)
		}
		e.Announce = len(changes) > 0 && !h.Quiet
		return nil
	})
}

// maxAnnouncedBytes is shared by the transformations of one operational event, whose requests are all in memory at once.
const maxAnnouncedBytes = 64 << 20

// Announce returns the delivery.requested facts that send fact, as an
// operational event of this type, to the webhooks that name it: its scheme's and the operator's.
// The webhook that it is about is told too, unless it has just been switched off.
// Announcing a fact again makes the same logs.
func (r *Registry) Announce(eventType string, fact events.Fact) ([]events.Fact, error) {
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
