package events_test

import (
	"fmt"

	"github.com/hookline/hookline/events"
)

// The messages are what a consumer of hookline.log.acme.delivery.> reads, with some fields left out.
func ExampleFold() {
	messages := []string{
		`{"type": "hookline.delivery.requested", "subject": "01900000-0000-7000-8000-000000000001", "time": "2026-01-02T10:00:00Z",
		  "data": {"eventType": "order.created", "payload": "{\"total\": 120}"}}`,
		`{"type": "hookline.delivery.attempted", "subject": "01900000-0000-7000-8000-000000000001", "time": "2026-01-02T10:00:01Z",
		  "data": {"attempt": {"statusCode": 503, "reasonPhrase": "Service Unavailable"}, "nextAttemptDate": "2026-01-02T10:00:11Z"}}`,
	}
	var facts []events.Fact
	for _, message := range messages {
		fact, err := events.Decode([]byte(message))
		if err != nil {
			fmt.Println(err)
			return
		}
		facts = append(facts, fact)
	}

	log, _ := events.Fold(facts)
	fmt.Println(log.EventType, log.Data)
	for _, attempt := range log.WebhookAttempts {
		fmt.Println("attempt", attempt.Number, *attempt.StatusCode, attempt.ReasonPhrase)
	}
	fmt.Println(log.Status, "at", log.NextAttemptDate)
	// Output:
	// order.created {"total": 120}
	// attempt 1 503 Service Unavailable
	// retrying at 2026-01-02 10:00:11 +0000 UTC
}
