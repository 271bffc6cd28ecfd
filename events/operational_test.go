package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestAnOperationalEventCarriesItsCause(t *testing.T) {
	cause := logFact(0, &events.WebhookDisabled{Webhook: events.WebhookRef{ID: webhookID, URL: "https://shop.example"}, Reason: "410"})
	payload, err := events.OperationalPayload(events.EventWebhookDisabled, cause)
	require.NoError(t, err)
	require.JSONEq(t, `{"type":"hookline.webhook.disabled","timestamp":"2026-01-02T03:04:05.678901Z","schemeId":"acme","subject":"`+logID.String()+`",
		"data":{"webhook":{"id":"`+webhookID.String()+`","url":"https://shop.example","email":null},"reason":"410"}}`, string(payload))
}

func TestEachNewLogHasItsOwnID(t *testing.T) {
	first, second := events.NewLog("acme", events.Request{}), events.NewLog("acme", events.Request{})
	require.NotEqual(t, first.ID, second.ID)
	log, ok := events.Fold([]events.Fact{first})
	require.True(t, ok)
	require.Equal(t, first.ID, log.ID)
}
