package query

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/policy"
)

// answerExamples are values of the real types, by schema name, so that they cannot drift from them.
func answerExamples() map[string]any {
	at := time.Date(2026, time.March, 1, 10, 0, 0, 0, time.UTC)
	hook := events.Webhook{
		ID: uuid.MustParse("3fa85f64-5717-4562-b3fc-2c963f66afa6"), SchemeID: events.DefaultScheme,
		URL: "https://shop.example/hooks", EventTypes: []string{"order.*"}, Channels: []string{}, Email: new("ops@shop.example"),
		Headers: map[string]string{"X-Api-Key": events.Masked}, Policy: policy.Default(), PolicyRevision: policy.Default().Revision(),
		MaxConcurrency: 64, Status: events.Active, CreatedDate: at, UpdatedDate: at,
	}
	log := events.Log{
		ID: uuid.MustParse("019ca8d6-c100-7000-8a3e-51d7c02f94b6"), SchemeID: hook.SchemeID,
		EventID: "order-1042", EventType: "order.created", Data: `{"total": 120}`,
		WebhookID: hook.ID, Webhook: hook.Ref(), PolicyRevision: hook.PolicyRevision,
		InProgress: true, Status: events.Retrying, NextAttemptDate: new(at.Add(10 * time.Second)),
		WebhookAttempts: []events.Attempt{{
			ID: uuid.MustParse("019ca8d6-c102-7000-9c41-7be05a1d33f8"), Number: 1, Trigger: events.Automatic, URL: hook.URL,
			StatusCode: new(http.StatusServiceUnavailable), ReasonPhrase: "Service Unavailable",
			FailureReason: new(policy.FailureStatus), Response: "back soon", DurationMs: 12.5, CreatedDate: at,
		}},
		CreatedDate: at, UpdatedDate: at,
	}
	return map[string]any{
		"Webhook": hook,
		"Log":     log,
		"Receipt": publish.Receipt{ID: log.EventID},
		"Scheme":  events.Scheme{ID: "acme", Name: "Acme Ltd", CreatedDate: at},
		"Problem": problem{
			Type: "about:blank", Title: "Bad Request", Status: http.StatusBadRequest,
			Detail: `policy.schedule[2]: "5 mins" is not a duration; write it like 5m`,
		},
	}
}
