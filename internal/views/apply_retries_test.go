package views_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func showsManualRetries(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	first, second, neighbour := requested("a", "1"), requested("a", "2"), requested("b", "3")
	viewstest.Apply(t, store, events.New("a", hook.ID.String(), &events.WebhookCreated{Webhook: events.Webhook{ID: hook.ID}}),
		first, finished(first, events.Exhausted), second, finished(second, events.Exhausted), neighbour)
	clock := events.Now()
	next := func(scheme, subject string, data events.Data) events.Fact {
		fact := events.New(scheme, subject, data)
		clock = clock.Add(time.Second)
		fact.Time = clock
		return fact
	}
	ask := func(request events.Fact) events.Fact {
		return next(request.Scheme, request.Subject, &events.DeliveryRetryRequested{Request: *requestOf(request)})
	}
	answer := func(retry events.Fact) events.Fact {
		attempt := events.Attempt{ID: events.NewID(), Trigger: events.Manual, CreatedDate: clock}
		return next(retry.Scheme, retry.Subject, &events.DeliveryAttempted{WebhookID: hook.ID, Attempt: attempt, RequestID: retry.ID})
	}
	open := func(scheme string) (payloads string) {
		for _, log := range pageOf(t, store, views.LogQuery{Scheme: scheme, Filters: "retryRequestedDate!=null", Sorts: "data"}).Logs {
			require.NotNil(t, log.RetryRequestedDate)
			payloads += log.Data
		}
		return payloads
	}

	one, two := ask(first), ask(first)
	viewstest.Apply(t, store, one, two, ask(neighbour), attempted(first, 503, 1), answer(one))
	require.Equal(t, "1", open("a"), "neither an automatic attempt nor an earlier retry's answers it")
	require.Equal(t, "13", open(events.AllSchemes))

	var recoverable []uuid.UUID
	require.NoError(t, store.EachRecoverable(t.Context(), views.RecoverQuery{Scheme: "a", WebhookID: hook.ID}, func(logs []events.Log) error {
		recoverable = idsOf(logs)
		return nil
	}))
	require.Equal(t, []uuid.UUID{uuid.MustParse(second.Subject)}, recoverable)

	viewstest.Apply(t, store, answer(two))
	require.Empty(t, open("a"))

	for _, closing := range []events.Data{
		&events.WebhookUpdated{Webhook: events.Webhook{ID: hook.ID, Status: events.Disabled}},
		&events.WebhookDisabled{Webhook: hook}, &events.WebhookDeleted{Webhook: hook},
	} {
		dropped := ask(second)
		viewstest.Apply(t, store, dropped, next("a", hook.ID.String(), &events.WebhookUpdated{Webhook: events.Webhook{ID: hook.ID, Status: events.Paused}}))
		require.Equal(t, "2", open("a"))
		viewstest.Apply(t, store, next("a", hook.ID.String(), closing))
		require.Equal(t, "3", open(events.AllSchemes), closing.FactType())
		viewstest.Apply(t, store, dropped)
		require.Empty(t, open("a"), "a copy of its request does not open it again")
	}
}
