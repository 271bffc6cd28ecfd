package registry

import (
	"context"
	"time"

	"github.com/hookline/hookline/events"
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
	done, err := r.awaitReport(ctx, key)
	if err != nil {
		return err
	}
	defer done()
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

// awaitReport returns once a report may be stored. One that may run its scheme's
// expressions waits for that scheme's turn, since at the gate it would hold up every other.
func (r *Registry) awaitReport(ctx context.Context, key WebhookKey) (done func(), err error) {
	if r.hasExpressions(key.Scheme, events.TypeWebhookFailing, events.TypeWebhookRecovered, events.TypeWebhookDisabled, events.TypeWebhookDeleted) {
		return func() { r.announcing.Release(key.Scheme, 1) }, r.announcing.Take(ctx, key.Scheme, 1)
	}
	var revision uint64
	if hook, ok := r.Webhook(key.Scheme, key.ID); ok {
		revision = hook.revision
	}
	return r.reporting.leave, r.reporting.enter(ctx, revision)
}
