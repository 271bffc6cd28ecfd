package app

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// TestReceipt names a test's event and its log.
type TestReceipt struct {
	EventID string    `json:"eventId"`
	LogID   uuid.UUID `json:"logId"`
}

// TestWebhook sends a hookline.test event to one webhook alone.
func (a *App) TestWebhook(ctx context.Context, who Caller, scheme string, id uuid.UUID) (TestReceipt, error) {
	hook, err := a.webhookFor(who, scheme, Manage, id)
	if err != nil {
		return TestReceipt{}, err
	}
	payload, err := json.Marshal(struct {
		Type      string    `json:"type"`
		WebhookID uuid.UUID `json:"webhookId"`
		Timestamp time.Time `json:"timestamp"`
	}{events.EventTest, hook.ID, events.Now()})
	if err != nil {
		return TestReceipt{}, err
	}
	eventID := events.NewID().String()
	fact := events.NewLog(scheme, hook.Request(eventID, events.EventTest, string(payload)))
	fact.Actor = who.actor()
	return TestReceipt{EventID: eventID, LogID: fact.ID}, a.cfg.Broker.Record(ctx, fact)
}
