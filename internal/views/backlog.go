package views

import (
	"context"
	"database/sql"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/sieve"
)

// Backlog counts a webhook's logs that are in progress.
type Backlog struct {
	SchemeID   string    `json:"schemeId"`
	WebhookID  uuid.UUID `json:"webhookId"`
	Waiting    int64     `json:"waiting" doc:"Its logs that are pending or retrying."`
	OldestDate time.Time `json:"oldestDate" doc:"The createdDate of the oldest of them."`
}

// SchemeBacklog is the sum of a scheme's backlogs.
type SchemeBacklog struct {
	SchemeID   string    `json:"schemeId"`
	Waiting    int64     `json:"waiting" doc:"Its logs that are pending or retrying."`
	OldestDate time.Time `json:"oldestDate" doc:"The createdDate of the oldest of them."`
}

// inProgress tests the log l. The plus keeps both planners from logs_by_state.
const inProgress = "l.state + 0 < 2"

var (
	oldestField  = sieve.Field{Name: "oldestDate", Kind: sieve.Time}
	largestFirst = sortKey{expr: "b.waiting", number: true, descending: true}
)

// Backlogs lists the webhooks that have logs in progress, the largest backlog first unless q sorts them.
func (s *Store) Backlogs(ctx context.Context, q ListQuery) (list List[Backlog], err error) {
	err = s.query(ctx, q.Scheme, func(tx *transaction) error {
		list, err = backlogListing(tx).page(tx, q)
		return err
	})
	return list, err
}

func backlogListing(d dialect) *listing[Backlog] {
	// No index holds a webhook's logs by state, so the search starts at the first second that has one in progress.
	oldest := `(SELECT min((SELECT l.created FROM ` + d.logsBy("logs_by_target") + ` WHERE l.target = t.key
		AND l.created >= (SELECT min(start) FROM backlog_seconds WHERE target = t.key) AND ` + inProgress + ` ORDER BY l.created LIMIT 1))
		FROM targets t WHERE t.webhook_id = b.webhook_id AND t.scheme = b.scheme)`
	return &listing[Backlog]{
		fields: []listField{{schemeField, "s.id"}, {webhookField, "b.webhook_id"}, numberField("waiting", "b.waiting"), {oldestField, oldest}},
		from:   "backlogs b JOIN schemes s ON s.key = b.scheme",
		order:  []sortKey{largestFirst, {expr: "b.scheme", number: true}, {expr: "b.webhook_id"}},
		scan: func(rows *sql.Rows) (b Backlog, err error) {
			var created int64
			err = rows.Scan(&b.SchemeID, &b.WebhookID, &b.Waiting, &created)
			b.OldestDate = fromMicros(created)
			return b, err
		},
	}
}

// SchemeBacklogs is [Store.Backlogs] with a row for each scheme.
func (s *Store) SchemeBacklogs(ctx context.Context, q ListQuery) (list List[SchemeBacklog], err error) {
	err = s.query(ctx, q.Scheme, func(tx *transaction) error {
		list, err = schemeBacklogListing(tx).page(tx, q)
		return err
	})
	return list, err
}

func schemeBacklogListing(d dialect) *listing[SchemeBacklog] {
	oldest := "(SELECT min((SELECT min(l.created) FROM " + d.logsBy("logs_by_state") +
		" WHERE l.scheme = b.scheme AND l.state = t.key)) FROM states t WHERE t.key < 2)"
	return &listing[SchemeBacklog]{
		fields: []listField{{schemeField, "s.id"}, numberField("waiting", "b.waiting"), {oldestField, oldest}},
		from:   "scheme_backlogs b JOIN schemes s ON s.key = b.scheme",
		order:  []sortKey{largestFirst, {expr: "b.scheme", number: true}},
		scan: func(rows *sql.Rows) (b SchemeBacklog, err error) {
			var created int64
			err = rows.Scan(&b.SchemeID, &b.Waiting, &created)
			b.OldestDate = fromMicros(created)
			return b, err
		},
	}
}

// backlogChanges is what one batch adds to the backlogs, or takes from them. A log that
// begins and ends within it changes nothing.
type backlogChanges map[backlogSecond]int64

type backlogSecond struct{ scheme, target, start int64 }

func (r *logRow) isWaiting() bool { return r.Request != nil && r.Ending == "" }

func backlogChangesOf(drafts []*draft) backlogChanges {
	c := backlogChanges{}
	for _, d := range drafts {
		if change := bit(d.isWaiting()) - bit(d.wasWaiting); change != 0 {
			c[backlogSecond{d.scheme, d.target, d.CreatedDate.Truncate(time.Second).UnixMicro()}] += change
		}
	}
	return c
}

func (c backlogChanges) write(tx *transaction) error {
	var seconds, webhooks, schemes, shrunk [][]any
	byTarget, byScheme := map[int64]int64{}, map[int64]int64{}
	for at, change := range c {
		if change != 0 {
			seconds = append(seconds, []any{at.target, at.start, change})
		}
		if change < 0 {
			shrunk = append(shrunk, []any{at.target, at.start})
		}
		byTarget[at.target] += change
		byScheme[at.scheme] += change
	}
	for target, change := range byTarget {
		if change != 0 {
			webhooks = append(webhooks, []any{change, target})
		}
	}
	for scheme, change := range byScheme {
		if change != 0 {
			schemes = append(schemes, []any{scheme, change})
		}
	}
	const addToOld = " DO UPDATE SET waiting = kept.waiting + excluded.waiting"
	var once [][]any
	if len(shrunk) > 0 {
		once = [][]any{nil}
	}
	for _, step := range []struct {
		query string
		rows  [][]any
	}{
		{"INSERT INTO backlog_seconds AS kept VALUES (?, ?, ?) ON CONFLICT (target, start)" + addToOld, seconds},
		{"INSERT INTO backlogs AS kept SELECT scheme, webhook_id, CAST(? AS bigint) FROM targets WHERE key = ? ON CONFLICT (scheme, webhook_id)" + addToOld, webhooks},
		{"INSERT INTO scheme_backlogs AS kept VALUES (?, ?) ON CONFLICT (scheme)" + addToOld, schemes},
		{"DELETE FROM backlog_seconds WHERE target = ? AND start = ? AND waiting <= 0", shrunk},
		{"DELETE FROM backlogs WHERE waiting <= 0", once},
		{"DELETE FROM scheme_backlogs WHERE waiting <= 0", once},
	} {
		if err := tx.execRows(step.query, step.rows); err != nil {
			return err
		}
	}
	return nil
}

// leaveBacklog takes logs that are about to be deleted out of their backlogs.
func (tx *transaction) leaveBacklog(keys fragment) error {
	changes := backlogChanges{}
	err := tx.each(compose("SELECT l.scheme, l.target, l.created FROM logs l WHERE l.key IN {} AND "+inProgress, keys), func(rows *sql.Rows) error {
		var at backlogSecond
		err := rows.Scan(&at.scheme, &at.target, &at.start)
		at.start = fromMicros(at.start).Truncate(time.Second).UnixMicro()
		changes[at]--
		return err
	})
	if err != nil {
		return err
	}
	return changes.write(tx)
}
