package registry_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

var since = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// report returns the facts that h causes.
func (r *rig) report(hook *registry.Webhook, h registry.Health) []events.Fact {
	r.t.Helper()
	r.news()
	h.Epoch, h.Created = hook.Epoch, hook.CreatedDate
	require.NoError(r.t, r.ReportHealth(r.t.Context(), hook.Key(), h))
	return r.news()
}

func TestOnlyATurnInHealthIsAFact(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	facts := r.report(hook, registry.Health{Failures: 1, Since: since, StatusCode: 503, ReasonPhrase: "Busy"})
	require.Len(t, facts, 1)
	require.Equal(t, &events.WebhookFailing{Webhook: hook.Ref(), FailingSince: since, StatusCode: 503, ReasonPhrase: "Busy"}, facts[0].Data)

	require.Empty(t, r.report(hook, registry.Health{Failures: 5, Since: since}))
	require.Equal(t, 5, r.current(hook.ID).Failures)
	require.Equal(t, &since, r.current(hook.ID).FailingSince)

	require.Equal(t, "webhook.recovered webhook.failing", types(r.report(hook, registry.Health{Failures: 1, Since: since.Add(time.Hour)})))
	require.Equal(t, "webhook.recovered", types(r.report(hook, registry.Health{})))
	require.Empty(t, r.report(hook, registry.Health{}))
	require.Nil(t, r.current(hook.ID).FailingSince)
}

func TestEnablingForgivesFailuresAndDropsLateReports(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	disable := registry.Health{Failures: 9, Since: since, End: policy.DisableWebhook}
	require.Equal(t, "webhook.failing webhook.disabled", types(r.report(hook, disable)))
	require.Equal(t, events.Disabled, r.current(hook.ID).Status)
	require.Empty(t, r.report(hook, disable))

	enabled := r.update(hook.ID, func(d *registry.Draft) { d.Status = events.Active })
	require.Zero(t, enabled.Failures)
	require.Nil(t, enabled.FailingSince)
	require.Empty(t, r.report(hook, disable))

	require.Equal(t, "webhook.failing webhook.deleted", types(r.report(enabled, registry.Health{Failures: 1, Since: since, End: policy.DeleteWebhook})))
	require.Empty(t, r.Webhooks("default"))
	_, err := r.CreateWebhook(t.Context(), admin, "default", hook.ID, draft())
	require.NoError(t, err)
	require.Empty(t, r.report(hook, disable), "the id now belongs to another webhook")
}

func TestOperationalEventsGoToTheWebhooksThatNameThem(t *testing.T) {
	r := newRig(t)
	sick, watcher := r.create(draft("hookline.webhook.*")), r.create(draft(events.EventWebhookDisabled))
	r.create(draft("*"))

	facts := r.report(sick, registry.Health{Failures: 1, Since: since, End: policy.DisableWebhook, Reason: "it answered 410"})
	require.Equal(t, "webhook.failing delivery.requested webhook.disabled delivery.requested", types(facts))
	require.Equal(t, sick.ID, facts[1].Data.(*events.DeliveryRequested).Webhook.ID)
	told := facts[3].Data.(*events.DeliveryRequested)
	require.Equal(t, watcher.Request(facts[2].ID.String(), events.EventWebhookDisabled, told.Payload), told.Request)
	require.Contains(t, told.Payload, `"reason":"it answered 410"`)

	require.Equal(t, "webhook.failing", types(r.report(watcher, registry.Health{Failures: 1, Since: since, Quiet: true})))
}

func TestAnyNumberOfWebhooksCanBeToldOfAChange(t *testing.T) {
	r := newRig(t)
	// Together their requests are larger than any one message.
	const watchers = 90
	for range watchers {
		r.create(draft(events.EventWebhookDisabled))
	}
	facts := r.report(r.create(draft()), registry.Health{End: policy.DisableWebhook, Reason: strings.Repeat("x", 100<<10)})
	require.Len(t, facts, 1+watchers)
}

func TestASchemesExpressionsOnOperationalEventsWaitOnlyForEachOther(t *testing.T) {
	for name, edit := range map[string]func(*registry.Draft){
		"filter":    func(d *registry.Draft) { d.Filter = "true" },
		"transform": func(d *registry.Draft) { d.Transform = "type" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.scheme("quiet")
			watching := draft(events.EventWebhookFailing, events.EventDeliveryExhausted)
			busy := r.create(watching)
			edit(&watching)
			quiet, err := r.CreateWebhook(t.Context(), admin, "quiet", events.NewID(), watching)
			require.NoError(t, err)
			exhausted := func(ctx context.Context, hook *registry.Webhook) error {
				requests, err := r.AnnounceExhausted(ctx, events.New(hook.SchemeID, events.NewID().String(), &events.DeliveryFinished{Status: events.Exhausted}))
				if err == nil {
					require.Len(t, requests, 1)
				}
				return err
			}
			failing := func(ctx context.Context, hook *registry.Webhook) error {
				return r.ReportHealth(ctx, hook.Key(), registry.Health{Epoch: hook.Epoch, Created: hook.CreatedDate, Failures: 1, Since: time.Now()})
			}

			r.HoldAnnouncing("default")
			require.NoError(t, exhausted(t.Context(), busy), "without an expression it needs no turn")
			require.NoError(t, failing(t.Context(), busy))
			busy = r.update(busy.ID, edit)
			for _, announce := range []func(context.Context, *registry.Webhook) error{exhausted, failing} {
				waiting, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
				require.ErrorIs(t, announce(waiting, busy), context.DeadlineExceeded)
				cancel()
				for range 10 { // Each gives its turn back.
					require.NoError(t, announce(t.Context(), quiet))
				}
			}
		})
	}
}
