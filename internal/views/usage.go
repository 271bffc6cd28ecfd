package views

import (
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/sieve"
)

// The steps in which usage is counted, from midnight in UTC.
const (
	Hourly = time.Hour
	Daily  = 24 * time.Hour
)

// Usage is what a scheme used in one step.
type Usage struct {
	SchemeID       string    `json:"schemeId"`
	Start          time.Time `json:"start"`
	Events         int64     `json:"events" doc:"Events accepted, whether or not a webhook wanted them."`
	Deliveries     int64     `json:"deliveries" doc:"Logs begun."`
	Attempts       int64     `json:"attempts" doc:"Attempts recorded, automatic and manual."`
	FailedAttempts int64     `json:"failedAttempts" doc:"Those of the attempts that failed."`
	Bytes          int64     `json:"bytes" doc:"The size of the events' payloads, each counted once."`
}

// UsageQuery selects the steps from the one that holds Since to the last that begins before Until.
type UsageQuery struct {
	ListQuery
	Since, Until time.Time
	// Step is [Hourly] or [Daily].
	Step time.Duration
	// Cursor is what [Usage.Cursor] gave. It goes with neither Sorts nor Page.
	Cursor string
}

const usageCounts = "events, deliveries, attempts, failed, bytes"

func usageListing(d dialect, q UsageQuery) (*listing[Usage], error) {
	l := &listing[Usage]{
		fields: []listField{
			{schemeField, "scheme_id"},
			{sieve.Field{Name: "start", Kind: sieve.Time}, "start"},
			numberField("events", "events"), numberField("deliveries", "deliveries"), numberField("attempts", "attempts"),
			numberField("failedAttempts", "failed"), numberField("bytes", "bytes"),
		},
		from: "usage_counts", byScheme: d.indexedBy("usage_by_scheme"),
		order: []sortKey{{expr: "start", number: true}, {expr: "scheme_id"}},
		scan:  func(rows *sql.Rows) (Usage, error) { return scanUsage(rows) },
	}
	since := q.Since.Truncate(q.Step).UnixMicro()
	from := frag("start >= ?", since)
	if q.Cursor != "" {
		start, scheme, err := parseUsageCursor(q.Cursor)
		if err != nil {
			return nil, err
		}
		l.past = []fragment{frag("(start, scheme_id) > (?, ?)", start, []byte(scheme))}
		if start >= since { // The plus makes the planner begin at the cursor, and not at the period's start.
			from = frag("start + 0 >= ?", since)
		}
	}
	l.scope = []fragment{frag("step = ? AND start < ?", q.Step.Microseconds(), q.Until.UnixMicro()), from}
	return l, nil
}

// scanUsage reads scheme_id, start and usageCounts, and then more.
func scanUsage(rows *sql.Rows, more ...any) (u Usage, err error) {
	var start int64
	err = rows.Scan(append([]any{&u.SchemeID, &start, &u.Events, &u.Deliveries, &u.Attempts, &u.FailedAttempts, &u.Bytes}, more...)...)
	u.Start = fromMicros(start)
	return u, err
}

// Usage lists the steps in which a scheme used anything, by start and then by scheme unless q sorts them.
// Deleted schemes are among them.
func (s *Store) Usage(ctx context.Context, q UsageQuery) (list List[Usage], err error) {
	err = s.query(ctx, q.Scheme, func(tx *transaction) error {
		l, err := usageListing(tx, q)
		if err == nil {
			list, err = l.page(tx, q.ListQuery)
		}
		return err
	})
	return list, err
}

// Cursor selects the rows after u in the default order. Unlike a page's number, it is not moved by a row that is added meanwhile.
func (u Usage) Cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d/%s", u.Start.UnixMicro(), u.SchemeID))
}

func parseUsageCursor(cursor string) (start int64, scheme string, err error) {
	text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
	digits, scheme, found := strings.Cut(string(text), "/")
	if start, err = strconv.ParseInt(digits, 10, 64); decodeErr != nil || !found || err != nil {
		return 0, "", ErrCursor
	}
	return start, scheme, nil
}
