package audit

import (
	"crypto/sha256"
	"fmt"

	"github.com/hookline/hookline/events"
)

// withoutPayloads encodes f with hashes for the text that publishers and
// receivers wrote. It changes f's data.
func withoutPayloads(f events.Fact) ([]byte, error) {
	switch data := f.Data.(type) {
	case *events.DeliveryRequested:
		hide(&data.Payload, data.Webhook.Email)
		hide(&data.EventPayload, nil)
		hideReasons(data.Matching)
	case *events.DeliveryRetryRequested:
		hide(&data.Payload, data.Webhook.Email)
	case *events.DeliveryDeadLettered:
		hide(&data.Payload, data.Webhook.Email)
	case *events.DeliveryAttempted:
		hide(&data.Attempt.Response, nil)
	case *events.EventRejected:
		hide(&data.Excerpt, nil)
	case *events.EventUnmatched:
		hide(&data.Payload, nil)
		hideReasons(data.Matching)
	case *events.SchemeCreated:
		hideOwned(data.Scheme.UID, &data.Scheme.Metadata)
	case *events.SchemeUpdated:
		hideOwned(data.Scheme.UID, &data.Scheme.Metadata)
	case *events.SchemeDeleted:
		hideOwned(data.Scheme.UID, &data.Scheme.Metadata)
	case *events.WebhookCreated:
		hideWebhook(&data.Webhook)
	case *events.WebhookUpdated:
		hideWebhook(&data.Webhook)
	case *events.WebhookFailing:
		hide(nil, data.Webhook.Email)
	case *events.WebhookRecovered:
		hide(nil, data.Webhook.Email)
	case *events.WebhookDisabled:
		hide(nil, data.Webhook.Email)
	case *events.SecretRead:
		hide(nil, data.Webhook.Email)
	case *events.WebhookDeleted:
		hide(nil, data.Webhook.Email)
	case *events.Unknown:
		data.JSON = fmt.Appendf(nil, "%q", digest(data.JSON))
	}
	return f.MarshalJSON()
}

func hideWebhook(w *events.Webhook) {
	hide(&w.Description, w.Email)
	hideOwned(w.UID, &w.Metadata)
	if w.Channels == nil {
		w.Channels = []string{} // An older fact lacks them, and must not gain a null.
	}
}

// hideOwned masks a uid and the values of metadata, since owners put addresses in both.
func hideOwned(uid *string, metadata *events.Metadata) {
	hide(nil, uid)
	entries := metadata.Map()
	for key := range entries {
		entries[key] = events.Masked
	}
	*metadata = events.NewMetadata(entries)
}

// hide masks an address outright, because its hash could be found by guessing.
func hide(text, address *string) {
	if text != nil && *text != "" {
		*text = digest([]byte(*text))
	}
	if address != nil {
		*address = events.Masked
	}
}

// hideReasons is needed because the error of a filter can quote the payload.
func hideReasons(m *events.Matching) {
	for i := 0; m != nil && i < len(m.NotMatched); i++ {
		hide(&m.NotMatched[i].Reason, nil)
	}
}

func digest(text []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(text)) }
