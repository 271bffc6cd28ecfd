package views

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// The statuses of an event.
const (
	EventMatched   = "matched"
	EventUnmatched = "unmatched"
	EventRejected  = "rejected"
	// EventQueued is that of an event which is accepted, and not in the views yet.
	EventQueued = "queued"
)

// Event says what became of a published event.
type Event struct {
	ID       string `json:"id"`
	SchemeID string `json:"schemeId"`
	Type     string `json:"type"`
	Status   string `json:"status"`
	// Reason says why it was rejected or matched no webhook.
	Reason     string              `json:"reason,omitempty"`
	LogIDs     []uuid.UUID         `json:"logIds"`
	NotMatched []events.NotMatched `json:"notMatched"`
	Channels   []string            `json:"channels"`
	// Data is the payload, or the start of a rejected message.
	Data        string    `json:"data,omitempty"`
	CreatedDate time.Time `json:"createdDate"`
	// ErasedDate is set once the data and the reasons have been erased.
	ErasedDate *time.Time `json:"erasedDate,omitempty"`
}

// eventIDOfRow is the id of the event in the row e of the table events.
const eventIDOfRow = "coalesce(e.event_id, e.id)"

// rowsWithID tests, through the primary key, that the row e is of an event with this id.
func rowsWithID(id string) fragment {
	stored := storedEventID(id)
	return frag("(e.id >= ? AND e.id < ? AND "+eventIDOfRow+" = ?)", stored, append(storedEventID(id), 1), stored)
}

// Event returns [ErrNotFound] for an id that the scheme has not seen. An id that was used
// more than once is matched, with all its logs, if it has any. The rest is its newest event's.
func (s *Store) Event(ctx context.Context, scheme, id string) (Event, error) {
	var event Event
	err := s.query(ctx, scheme, func(tx *transaction) error {
		logs, err := tx.logParts(compose("SELECT "+partOfLog+" FROM "+tx.logsBy("logs_by_event")+" WHERE {} AND +{} ORDER BY +l.created, l.id",
			frag("l.event_id = ?", []byte(id)), inScheme(scheme)))
		if err != nil {
			return err
		}
		if len(logs) > 0 {
			event, err = tx.eventOfLogs(logs)
			return err
		}
		found, err := tx.events(compose("{} AND {}", inScheme(scheme), rowsWithID(id)), "+created", 1)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return ErrNotFound
		}
		event = found[0].Event
		return nil
	})
	if err != nil {
		return Event{}, err
	}
	return event, nil
}

// eventOfLogs takes the logs of one id, oldest first.
func (tx *transaction) eventOfLogs(logs []part) (Event, error) {
	newest := slices.MaxFunc(gather(logs), compareKept)
	newest.LogIDs = nil
	for _, log := range logs {
		newest.LogIDs = append(newest.LogIDs, log.log)
	}
	_, err := tx.loadPayloads([]*Kept{newest}, math.MaxInt)
	return newest.Event, err
}

// UndeliveredEvents returns rejected and unmatched events from before a time
// (zero means now), newest first: up to limit, or fewer if they pass 8 MiB.
// search, unless empty, must occur in an event's id, type, reason or data, as
// a [sieve.Phrase]. [events.AllSchemes] includes [events.ServerScope].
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
			places := []fragment{frag("e.sealed IS NOT NULL")}
			for _, column := range []string{eventIDOfRow, "type", "reason", "data"} {
				places = append(places, tx.mentions(column, sieve.NewPhrase(search)))
			}
			conditions = append(conditions, anyOf(places))
		}
		found, err = tx.eventsMentioning(allOf(conditions), search, pageSizeOrDefault(limit))
		return err
	})
	return found, err
}

// eventsMentioning is [transaction.events] that passes over the sealed ones which turn out to lack a text.
func (tx *transaction) eventsMentioning(condition fragment, text string, limit int) ([]Event, error) {
	found, room := []Event{}, batchBytes
	for rest, step := condition, limit; ; step = MaxPageSize {
		some, err := tx.events(rest, "created", step)
		if err != nil {
			return nil, err
		}
		read := 0
		for _, k := range some {
			if read += k.size(); k.Sealed == nil || k.mentions(text) {
				found, room = append(found, k.Event), room-len(k.Data)
			}
			if len(found) == limit || room <= 0 {
				return found, nil
			}
		}
		if len(some) < step && read < batchBytes {
			return found, nil
		}
		last := some[len(some)-1]
		created := last.CreatedDate.UnixMicro()
		rest = compose("{} AND {}", condition, frag("created <= ? AND (created < ? OR id < ?)", created, created, last.row))
	}
}

var errEnough = errors.New("enough rows")

// events reads rows of the table events, newest first. A + before created keeps its indexes from being chosen for their order.
func (tx *transaction) events(condition fragment, created string, limit int) ([]*Kept, error) {
	// SQLite can be interrupted only before its first row, so the search is done by then.
	query := compose(`WITH found AS MATERIALIZED (SELECT scheme, id FROM events e WHERE {} ORDER BY `+created+` DESC, id DESC LIMIT {})
		SELECT s.id, `+eventIDOfRow+`, e.created, e.rejected, e.type, e.reason, e.data, e.details, e.id, `+privacyOfRow+`
		FROM found f JOIN events e ON e.scheme = f.scheme AND e.id = f.id JOIN schemes s ON s.key = e.scheme
		ORDER BY e.created DESC, e.id DESC`, condition, frag("?", limit))
	found, room := []*Kept{}, batchBytes
	err := tx.each(query, func(rows *sql.Rows) error {
		if room <= 0 {
			return errEnough
		}
		event := &Kept{Event: Event{Status: EventUnmatched, LogIDs: []uuid.UUID{}}}
		var created int64
		var rejected bool
		var more details
		var stored privacy
		err := rows.Scan(append([]any{&event.SchemeID, &event.ID, &created, &rejected, &event.Type, &event.Reason, &event.Data, &more, &event.row}, stored.targets()...)...)
		event.setPrivacy(&stored)
		event.Channels, event.NotMatched = more.Channels, more.NotMatched
		if event.CreatedDate = fromMicros(created); rejected {
			event.Status = EventRejected
		}
		found, room = append(found, event), room-event.size()
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return found, tx.openEvents(found)
}
