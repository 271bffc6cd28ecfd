package app

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/payload"
)

// TestEvent is what a test sends. Its zero value is a hookline.test event.
type TestEvent struct {
	Type string
	// Payload is the type's first example if it is empty.
	Payload []byte
}

func (t TestEvent) isOwn() bool {
	return len(t.Payload) == 0 && (t.Type == "" || t.Type == events.EventTest)
}

// TestReceipt names a test's event and its log.
type TestReceipt struct {
	EventID string    `json:"eventId"`
	LogID   uuid.UUID `json:"logId"`
}

// TestWebhook sends an event to one webhook alone, whichever events that asks for.
func (a *App) TestWebhook(ctx context.Context, who Caller, scheme string, id uuid.UUID, test TestEvent) (TestReceipt, error) {
	hook, err := a.webhookFor(who, scheme, Manage, id)
	if err != nil {
		return TestReceipt{}, err
	}
	if test.Type = strings.TrimSpace(test.Type); test.isOwn() {
		test, err = ownTest(hook.ID)
	} else {
		test, err = a.checkTest(ctx, scheme, test)
	}
	if err == nil {
		err = a.gate.Admit(ctx, scheme, 1)
	}
	if err != nil {
		return TestReceipt{}, err
	}
	if hook.Transform != "" {
		if err := a.awaitTransformTurn(ctx, scheme); err != nil {
			return TestReceipt{}, err
		}
		defer a.transforming.Release(scheme, 1)
	}
	eventID, fact := events.NewID().String(), events.NewLog(scheme, events.Request{})
	event := &filter.Event{Type: test.Type, Payload: test.Payload, ID: eventID, Time: fact.Time}
	fact.Actor, fact.Data = who.actor(), a.cfg.Registry.Request(hook, event, string(test.Payload))
	if a.cfg.Payloads.Seals(scheme) {
		if a.cfg.Broker.Full.Load() {
			return TestReceipt{}, broker.ErrFull
		}
		draft := a.cfg.Payloads.Seal(payload.Label{Event: payload.Event{Scheme: scheme, ID: eventID, Accepted: fact.Time}}, string(test.Payload))
		if err := a.cfg.Payloads.Write(ctx, draft); err != nil {
			return TestReceipt{}, err
		}
		draft.SealFact(fact, draft.Sealed)
	}
	return TestReceipt{EventID: eventID, LogID: fact.ID}, a.cfg.Broker.Record(ctx, fact)
}

func ownTest(webhookID uuid.UUID) (TestEvent, error) {
	body, err := json.Marshal(struct {
		Type      string    `json:"type"`
		WebhookID uuid.UUID `json:"webhookId"`
		Timestamp time.Time `json:"timestamp"`
	}{events.EventTest, webhookID, events.Now()})
	return TestEvent{events.EventTest, body}, err
}

// checkTest fills in a payload that was left out, and refuses what could not be published.
func (a *App) checkTest(ctx context.Context, scheme string, test TestEvent) (TestEvent, error) {
	if test.Type == "" {
		return test, invalid("type: is required with data")
	}
	if err := events.CheckEventType(test.Type); err != nil && test.Type != events.EventTest {
		return test, invalid("type: %v", err)
	}
	test, err := a.withPayload(test)
	if err != nil {
		return test, err
	}
	return test, a.cfg.Registry.CheckEvent(ctx, scheme, test.Type, test.Payload)
}

// withPayload fills in a payload that was left out, and refuses one that is too large or no JSON.
func (a *App) withPayload(test TestEvent) (TestEvent, error) {
	if len(test.Payload) == 0 {
		t, err := a.cfg.Registry.EventType(test.Type)
		if err != nil {
			return test, invalid("type: the event type %q is not in the catalogue, so it has no example to send in place of data", test.Type)
		}
		if len(t.Examples) == 0 {
			return test, invalid("data: is required, since the event type %q has no example", test.Type)
		}
		test.Payload = t.Examples[0]
	}
	limit := a.cfg.Publisher.MaxPayload
	if err := events.CheckPayload(test.Payload, limit); len(test.Payload) > limit {
		return test, refuse(TooLarge, "data: %v", err)
	} else if err != nil {
		return test, invalid("data: %v", err)
	}
	return test, nil
}
