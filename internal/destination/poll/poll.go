// Package poll is the destination that is sent nothing: its receiver fetches its messages.
//
// The messages are the webhook's backlogs in the work queue, so only the dispatcher that owns the
// webhook's partition can read and finish them. Any copy of the API can be polled, and asks that owner over NATS:
//
//	poller ─► [Client.Ask] ─ hookline.poll.ask.<partition> ─► [Serve] ─► dispatcher
//	          [Client.Watch] ◄─ hookline.poll.ready.<scheme>.<webhook> ─ [Announce]
//
// None of this is stored, and nobody keeps anything of a poll once it is answered. What a poller has been given is in its [Cursor].
package poll

import (
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	askPrefix    = broker.PollPrefix + "ask."
	answerPrefix = broker.PollPrefix + "answer."
	readyPrefix  = broker.PollPrefix + "ready."
)

func askSubject(partition int) string { return askPrefix + strconv.Itoa(partition) }

func readySubject(key registry.WebhookKey) string {
	return readyPrefix + key.Scheme + "." + key.ID.String()
}

// Ask acknowledges what its cursor names, and asks for the messages that are then the oldest. It may be repeated.
type Ask struct {
	Webhook  registry.WebhookKey `json:"webhook"`
	Cursor   Cursor              `json:"cursor,omitzero"`
	PageSize int                 `json:"pageSize"`
}

// Answer comes once the acknowledgments are in the record.
type Answer struct {
	Messages []Message `json:"messages,omitempty"`
	// Cursor names the messages, and those between them that need no sending any more. There may be only such.
	Cursor Cursor `json:"cursor,omitzero"`
	// Soon is set if messages are on their way into the backlogs.
	Soon bool `json:"soon,omitzero"`
	// Failure is set if the ask must be repeated.
	Failure string `json:"failure,omitempty"`
}

// Message is a delivery. A sealed payload stays a reference on NATS.
type Message struct {
	LogID     uuid.UUID      `json:"logId"`
	EventID   string         `json:"eventId"`
	EventType string         `json:"eventType"`
	Payload   string         `json:"payload"`
	Sealed    *events.Sealed `json:"sealed,omitzero"`
}

// PageBytes bounds the facts and sealed payloads of a page, unless it has only one message.
const PageBytes = 4 << 20

// AnswerBytes is [PageBytes], or less if NATS carries no such answer. A message is smaller than its fact.
func AnswerBytes(b *broker.Broker) int { return min(PageBytes, int(b.Conn.MaxPayload())) }

// Serve hands the asks for a partition to take, until ctx ends. take must not block, and calls answer once.
func Serve(ctx context.Context, b *broker.Broker, partition int, take func(ask Ask, answer func(Answer))) error {
	subscription, err := b.Conn.Subscribe(askSubject(partition), func(m *nats.Msg) {
		var ask Ask
		if json.Unmarshal(m.Data, &ask) != nil || workqueue.PartitionOf(ask.Webhook) != partition {
			return
		}
		take(ask, func(answer Answer) {
			encoded, _ := json.Marshal(answer) // Its texts come from facts, which are UTF-8.
			_ = m.Respond(encoded)             // Whoever hears nothing asks again.
		})
	})
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", askSubject(partition), err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

// Announce tells those who wait that a webhook has messages. It does not wait, and does not say if it failed.
func Announce(b *broker.Broker, key registry.WebhookKey) { _ = b.Conn.Publish(readySubject(key), nil) }
