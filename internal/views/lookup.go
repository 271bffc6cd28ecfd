package views

import (
	"context"
	"database/sql"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// maxListLength bounds the values in one statement.
const maxListLength = 500

// LogsByID returns those of the logs that exist, each once, in the order
// asked for. The scheme may be [events.AllSchemes]. Payloads come too, so
// ask for few at a time where they may be large.
func (s *Store) LogsByID(ctx context.Context, scheme string, ids []uuid.UUID) (logs []events.Log, err error) {
	err = s.query(ctx, scheme, func(tx *transaction) error {
		logs, err = tx.logsByID(scheme, ids)
		return err
	})
	return logs, err
}

func (tx *transaction) logsByID(scheme string, ids []uuid.UUID) ([]events.Log, error) {
	keyOf := make(map[uuid.UUID]int64, len(ids))
	for some := range slices.Chunk(idBytes(ids), maxListLength) {
		query := compose("SELECT id, key FROM "+tx.logsBy("logs_by_id")+" WHERE id {} AND +{} AND +target IS NOT NULL", tx.oneOf(some), inScheme(scheme))
		err := tx.each(query, func(rows *sql.Rows) error {
			var id uuid.UUID
			var key int64
			err := rows.Scan(&id, &key)
			keyOf[id] = key
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	var keys []int64
	for _, id := range ids {
		if key, found := keyOf[id]; found {
			keys = append(keys, key)
			delete(keyOf, id)
		}
	}
	return tx.logsAt(keys, math.MaxInt)
}

// logsAt reads logs in the order of keys, up to the one that takes them past budget bytes.
func (tx *transaction) logsAt(keys []int64, budget int) ([]events.Log, error) {
	logs := make([]events.Log, 0, len(keys))
	// The step bounds what is read in vain: 25 MiB of the largest payloads.
	for some := range slices.Chunk(keys, 25) {
		byKey, err := tx.logsByKey(some)
		if err != nil {
			return nil, err
		}
		for _, key := range some {
			log, found := byKey[key]
			if !found {
				return nil, errHistory
			}
			logs, budget = append(logs, log), budget-sizeOf(&log)
			if budget < 0 {
				return logs, tx.openLogs(logs)
			}
		}
	}
	return logs, tx.openLogs(logs)
}

func (tx *transaction) logsByKey(keys []int64) (map[int64]events.Log, error) {
	query := compose("SELECT "+logColumns+`, s.id, l.event_id, l.event_type, coalesce(l.body, p.data), l.body IS NOT NULL, l.transform_error,
		t.webhook_id, t.url, t.email, t.revision, `+columnOf(retryField).ofLog()+", "+privacyOfLog+`
		FROM logs l JOIN schemes s ON s.key = l.scheme JOIN targets t ON t.key = l.target JOIN payloads p ON p.first_log = `+payloadOfLog+`
		WHERE l.key IN {}`, keyList(keys))
	logs := make(map[int64]events.Log, len(keys))
	return logs, tx.each(query, func(rows *sql.Rows) error {
		var scheme string
		var r events.Request
		var retried sql.NullInt64
		var failure sql.NullString
		var stored privacy
		row, err := scanLog(rows, append([]any{
			&scheme, &r.EventID, &r.EventType, &r.Payload, &r.Transformed, &failure, &r.Webhook.ID, &r.Webhook.URL, &r.Webhook.Email, &r.PolicyRevision, &retried,
		}, stored.targets()...)...)
		if err != nil {
			return err
		}
		row.Scheme, row.Request, r.Privacy, r.TransformError = scheme, &r, stored.decode(), failure.String
		log, _ := row.Log()
		if retried.Valid {
			log.RetryRequestedDate = new(fromMicros(retried.Int64))
		}
		logs[row.key] = log
		return nil
	})
}

func sizeOf(log *events.Log) int {
	size := max(len(log.Data), sealedBytes(log.Sealed))
	for i := range log.WebhookAttempts {
		a := &log.WebhookAttempts[i]
		size += len(a.URL) + len(a.ReasonPhrase) + len(a.Location) + len(a.Response)
	}
	return size
}

// Sequences returns, in rising order, the record positions of every fact
// applied to a log or a stub, copies included. The retention job may have
// purged some since. There are none for a log that is not known.
func (s *Store) Sequences(ctx context.Context, scheme string, id uuid.UUID) (sequences []uint64, err error) {
	err = s.query(ctx, scheme, func(tx *transaction) error {
		query := compose("SELECT "+logColumns+" FROM "+tx.logsBy("logs_by_id")+" WHERE {} AND +{}", frag("id = ?", id[:]), inScheme(scheme))
		return tx.each(query, func(rows *sql.Rows) error {
			row, err := scanLog(rows)
			if err == nil {
				sequences = row.sequences
			}
			return err
		})
	})
	return sequences, err
}
