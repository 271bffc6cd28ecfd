package views

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// The statuses of an event.
const (
	EventMatched   = "matched"
	EventUnmatched = "unmatched"
	EventRejected  = "rejected"
)

// Event says what became of a published event.
type Event struct {
	ID       string `json:"id"`
	SchemeID string `json:"schemeId"`
	Type     string `json:"type"`
	Status   string `json:"status"`
	// Reason says why it was rejected or matched no webhook.
	Reason string      `json:"reason,omitempty"`
	LogIDs []uuid.UUID `json:"logIds"`
	// Data is an unmatched event's payload, or the start of a rejected message.
	Data        string    `json:"data,omitempty"`
	CreatedDate time.Time `json:"createdDate"`
}

// maxStoredEventID keeps a rejected message's id within what a PostgreSQL index can hold.
const maxStoredEventID = 2000

func storedEventID(id string) []byte { return []byte(id[:min(len(id), maxStoredEventID)]) }

func (b *batch) addEvent(e *Entry, rejected bool, eventType, reason, data string) error {
	scheme, err := b.schemeKey(e)
	b.undelivered = append(b.undelivered, []any{
		scheme, storedEventID(e.Fact.Subject), e.Fact.Time.UnixMicro(), bit(rejected), []byte(eventType), []byte(reason), []byte(data),
	})
	return err
}

// flushEvents keeps the newest of the events that share an id.
func (b *batch) flushEvents() error {
	rows := b.undelivered
	b.undelivered = nil
	return b.tx.execRows(`INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scheme, id) DO UPDATE
		SET (created, rejected, type, reason, data) = (excluded.created, excluded.rejected, excluded.type, excluded.reason, excluded.data)
		WHERE excluded.created > events.created`, rows)
}

// Event returns [ErrNotFound] for an id that the scheme has not seen. An id
// that was used more than once is matched, with all its logs, if it has any.
func (s *Store) Event(ctx context.Context, scheme, id string) (Event, error) {
	var event Event
	err := s.query(ctx, scheme, func(tx *transaction) error {
		event = Event{ID: id, SchemeID: scheme, Status: EventMatched}
		logs := compose("SELECT id, event_type, created FROM "+tx.logsBy("logs_by_event")+" WHERE {} AND +{} ORDER BY +created, id",
			frag("event_id = ?", []byte(id)), inScheme(scheme))
		err := tx.each(logs, func(rows *sql.Rows) error {
			var log uuid.UUID
			var created int64
			err := rows.Scan(&log, &event.Type, &created)
			event.LogIDs, event.CreatedDate = append(event.LogIDs, log), fromMicros(created)
			return err
		})
		if err != nil || len(event.LogIDs) > 0 {
			return err
		}
		found, err := tx.events(compose("{} AND {}", inScheme(scheme), frag("id = ?", storedEventID(id))), 1)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return ErrNotFound
		}
		event = found[0]
		return nil
	})
	if err != nil {
		return Event{}, err
	}
	return event, nil
}

// UndeliveredEvents returns rejected and unmatched events from before a time
// (zero means now), newest first: up to limit, or fewer if they pass 8 MiB.
// search, unless empty, must occur in an event's id, type, reason or data, in
// any case. [events.AllSchemes] includes [events.ServerScope].
func (s *Store) UndeliveredEvents(ctx context.Context, scheme, search string, before time.Time, limit int) (found []Event, err error) {
	if err := checkFolded(search); err != nil {
		return nil, err
	}
	err = s.query(ctx, scheme, func(tx *transaction) error {
		var conditions []fragment
		if scheme != events.AllSchemes {
			conditions = append(conditions, inScheme(scheme))
		}
		if !before.IsZero() {
			conditions = append(conditions, frag("created < ?", before.UnixMicro()))
		}
		if search != "" {
			var places []fragment
			for _, column := range []string{"id", "type", "reason", "data"} {
				places = append(places, tx.matchFolded(column, search, false, false))
			}
			conditions = append(conditions, anyOf(places))
		}
		found, err = tx.events(allOf(conditions), pageSizeOrDefault(limit))
		return err
	})
	return found, err
}

var errEnough = errors.New("enough rows")

func (tx *transaction) events(condition fragment, limit int) ([]Event, error) {
	// SQLite can be interrupted only before its first row, so the search is done by then.
	query := compose(`WITH found AS MATERIALIZED (SELECT scheme, id FROM events WHERE {} ORDER BY created DESC, id DESC LIMIT {})
		SELECT s.id, e.id, e.created, e.rejected, e.type, e.reason, e.data
		FROM found f JOIN events e ON e.scheme = f.scheme AND e.id = f.id JOIN schemes s ON s.key = e.scheme
		ORDER BY e.created DESC, e.id DESC`, condition, frag("?", limit))
	found, room := []Event{}, batchBytes
	err := tx.each(query, func(rows *sql.Rows) error {
		if room <= 0 {
			return errEnough
		}
		event := Event{Status: EventUnmatched, LogIDs: []uuid.UUID{}}
		var created int64
		var rejected bool
		err := rows.Scan(&event.SchemeID, &event.ID, &created, &rejected, &event.Type, &event.Reason, &event.Data)
		if event.CreatedDate = fromMicros(created); rejected {
			event.Status = EventRejected
		}
		found, room = append(found, event), room-len(event.Data)
		return err
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return found, err
}
