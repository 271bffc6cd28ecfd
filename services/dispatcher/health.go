package dispatcher

import (
	"fmt"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// reportInterval is the least time between two reports on one webhook. A
// receiver that fails every other request then costs two facts a second, not two a request.
const reportInterval = time.Second

// health counts a webhook's failures, for the registry.
type health struct {
	registry.Health
	// changed is set while there is news, and reporting while a goroutine is there to send it.
	changed, reporting bool
}

// noteHealth counts an attempt. If that ends the webhook, it returns once the registry says so.
func (r *run) noteHealth(w *webhook, hook *registry.Webhook, data *events.DeliveryAttempted) {
	r.mu.Lock()
	h := &w.health
	h.count(hook, data)
	state := h.Health
	if h.End = ""; h.changed && !h.reporting {
		h.reporting = true
		w.partition.work.Go(func() { r.keepReporting(w) })
	}
	r.mu.Unlock()
	if state.End != "" {
		r.report(w, state)
	}
}

func (r *run) keepReporting(w *webhook) {
	for h := &w.health; ; {
		r.mu.Lock()
		state, changed := h.Health, h.changed
		h.changed, h.reporting = false, changed
		r.mu.Unlock()
		if !changed {
			return
		}
		r.report(w, state)
		_ = broker.Sleep(w.partition.taking, reportInterval) // A shutdown sends the last report at once.
	}
}

func (r *run) report(w *webhook, state registry.Health) {
	ctx := w.partition.working
	_ = broker.Insist(ctx, r.Log, "record a webhook's health", func() error { return r.Registry.ReportHealth(ctx, w.key, state) })
}

func (h *health) count(hook *registry.Webhook, data *events.DeliveryAttempted) {
	s := &h.Health
	if hook.CreatedDate.Before(s.Created) || (hook.CreatedDate.Equal(s.Created) && hook.Epoch < s.Epoch) {
		return // The attempt began before the webhook was enabled again.
	}
	if s.Epoch != hook.Epoch || !s.Created.Equal(hook.CreatedDate) {
		*s = registry.Health{Epoch: hook.Epoch, Created: hook.CreatedDate}
		if hook.FailingSince != nil {
			s.Failures, s.Since = max(hook.Failures, 1), *hook.FailingSince
		}
	}
	attempt, operational := data.Attempt, events.IsOperationalEventType(data.EventType)
	attempt.ReasonPhrase = delivery.Phrase(data)
	if attempt.IsSuccessful {
		if s.Failures > 0 {
			s.Failures, s.Since, s.Quiet, h.changed = 0, time.Time{}, operational, true
		}
		return
	}
	if s.Failures++; s.Failures == 1 {
		s.Since, s.Quiet = attempt.CreatedDate, operational
	}
	s.StatusCode, s.ReasonPhrase = delivery.StatusCode(attempt), attempt.ReasonPhrase
	// Past the policy's threshold, the exact count is not worth a write.
	rule := hook.Policy.DisableAfter
	h.changed = h.changed || s.Failures <= max(rule.ConsecutiveFailures, 1)

	switch failingFor := time.Since(s.Since); {
	case data.Action == policy.Disable:
		s.End, s.Reason = policy.DisableWebhook, fmt.Sprintf("the policy disables the webhook on this outcome: %s", describe(attempt))
	case rule.Reached(s.Failures, failingFor):
		s.End = rule.Action
		s.Reason = fmt.Sprintf("%d attempts in a row failed over %s; the last: %s", s.Failures, policy.Duration(failingFor.Round(time.Second)), describe(attempt))
	}
	if s.End != "" {
		s.Quiet = operational
	}
}

func describe(a events.Attempt) string {
	if a.StatusCode == nil {
		return a.ReasonPhrase
	}
	return fmt.Sprintf("%d %s", *a.StatusCode, a.ReasonPhrase)
}
