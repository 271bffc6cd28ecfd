package views

import (
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// A manual retry is open from its request to the attempt that answers it. No fact answers one whose
// webhook is disabled or deleted first, or whose payload is erased: the dispatcher drops it, and so do the views.

// writeManualRetries opens and answers those that the waiting deliveries name.
func (b *batch) writeManualRetries() error {
	var requested, answered [][]any
	for i := range b.deliveries {
		d := &b.deliveries[i]
		switch data := d.Fact.Data.(type) {
		case *events.DeliveryRetryRequested:
			if data.ErasedDate == nil {
				requested = append(requested, []any{d.id.scheme, d.id.id[:], data.Webhook.ID[:], d.Fact.ID[:], d.Fact.Time.UnixMicro()})
			}
		case *events.DeliveryAttempted:
			if data.RequestID != uuid.Nil {
				answered = append(answered, []any{d.id.scheme, d.id.id[:], data.RequestID[:]})
			}
		}
	}
	// The retention job can store a request again behind the fact that dropped it.
	err := b.tx.execRows(`INSERT INTO manual_retries AS kept SELECT r.* FROM (SELECT CAST(? AS bigint) AS scheme, `+b.tx.blob()+` AS log_id, `+
		b.tx.blob()+` AS webhook_id, `+b.tx.blob()+` AS request_id, CAST(? AS bigint) AS requested) r
		WHERE NOT EXISTS (SELECT 1 FROM webhooks w WHERE w.scheme = r.scheme AND w.id = r.webhook_id AND w.closed >= r.requested)
		ON CONFLICT (scheme, log_id) DO UPDATE SET request_id = excluded.request_id, requested = excluded.requested
		WHERE excluded.requested >= kept.requested`, requested)
	if err != nil {
		return err
	}
	return b.tx.execRows("DELETE FROM manual_retries WHERE scheme = ? AND log_id = ? AND request_id = ?", answered)
}

// closeWebhook takes the fact that disabled or deleted a webhook.
func (b *batch) closeWebhook(e *Entry, webhook uuid.UUID) error {
	id, at := []byte(e.Fact.Scheme), e.Fact.Time.UnixMicro()
	const scheme = "scheme = (SELECT key FROM schemes WHERE id = ?)"
	if err := b.tx.exec("UPDATE webhooks SET closed = ? WHERE "+scheme+" AND id = ? AND coalesce(closed, 0) < ?", at, id, webhook[:], at); err != nil {
		return err
	}
	return b.tx.exec("DELETE FROM manual_retries WHERE "+scheme+" AND webhook_id = ? AND requested <= ?", id, webhook[:], at)
}
