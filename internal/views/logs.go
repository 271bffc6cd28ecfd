package views

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// Limits on a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
	// MaxPageBytes counts payloads and attempts.
	MaxPageBytes = 64 << 20

	batchBytes = 8 << 20
)

// LogQuery asks for a page of logs. Filters and Sorts are in Sieve's syntax.
type LogQuery struct {
	// Scheme is a scheme's id or [events.AllSchemes].
	Scheme                 string
	Filters, Sorts, Cursor string
	// Page starts at 1. Zero means that the caller walks by cursor. A Cursor outranks it.
	Page int
	// PageSize is [DefaultPageSize] if zero.
	PageSize int
	// Count asks for [LogPage.Total].
	Count bool
	// FailPast, unless zero, is the bytes at which any page fails with [ErrPageTooLarge].
	FailPast int
}

// LogPage is one page of logs.
type LogPage struct {
	Logs []events.Log
	// Next is the cursor of the following page, or empty at the end.
	Next string
	// Total counts the logs on all pages.
	Total int64
}

// Logs returns a page, newest first unless sorted otherwise; id breaks ties,
// in the direction of the last sort.
//
// A page ends early once it passes [MaxPageBytes], and Next goes on from
// there. A numbered page cannot, since the next number would skip logs, so it
// fails with [ErrPageTooLarge]. Other errors: [*sieve.Error], [ErrCursor], [ErrBusy] and [ErrTimeout].
func (s *Store) Logs(ctx context.Context, q LogQuery) (LogPage, error) {
	filter, err := parseFilter(q.Filters, LogFields())
	if err != nil {
		return LogPage{}, err
	}
	sorts, err := sieve.ParseSorts(q.Sorts, LogFields())
	if err != nil {
		return LogPage{}, err
	}
	wanted := newSearch(q.Scheme, filter, sorts)
	wanted.limit = int64(pageSizeOrDefault(q.PageSize))
	cursor := strings.TrimSpace(q.Cursor)
	numbered := q.Page > 0 && cursor == ""
	if numbered {
		wanted.offset = int64(min(q.Page-1, math.MaxInt32)) * wanted.limit
	}

	var page LogPage
	err = s.query(ctx, q.Scheme, func(tx *transaction) (err error) {
		page = LogPage{}
		if cursor != "" {
			if wanted.after, err = tx.placeAt(wanted, q.Scheme, cursor); err != nil {
				return err
			}
		}
		find, count, err := tx.finder(q.Scheme, wanted)
		if err != nil {
			return err
		}
		var more bool
		if page.Logs, more, err = find(wanted, cmp.Or(q.FailPast, MaxPageBytes)); err != nil {
			return err
		}
		if more && (numbered || q.FailPast > 0) && int64(len(page.Logs)) < wanted.limit {
			return ErrPageTooLarge
		}
		if more {
			page.Next = wanted.cursorAfter(&page.Logs[len(page.Logs)-1])
		}
		if q.Count {
			page.Total, err = count(wanted.filter)
		}
		return err
	})
	if err != nil {
		return LogPage{}, err
	}
	return page, nil
}

func pageSizeOrDefault(size int) int {
	if size <= 0 {
		return DefaultPageSize
	}
	return min(size, MaxPageSize)
}

// RecoverQuery selects a webhook's logs to send again.
type RecoverQuery struct {
	Scheme    string
	WebhookID uuid.UUID
	// Since and Until bound createdDate, both included. A zero Until means no end.
	Since, Until time.Time
	// IncludeRetrying adds the logs that wait for an automatic retry.
	IncludeRetrying bool
}

// EachRecoverable hands over the logs that ended undelivered, are neither discarded nor erased, have a body,
// and have no manual retry open, oldest first, in batches of at most 500 logs or about 8 MiB.
// No transaction is open while handle runs.
func (s *Store) EachRecoverable(ctx context.Context, q RecoverQuery, handle func([]events.Log) error) error {
	var wantedStatuses []sieve.Value
	for _, status := range statuses {
		if status != events.Delivered && !status.InProgress() || status == events.Retrying && q.IncludeRetrying {
			wantedStatuses = append(wantedStatuses, textValue(string(status)))
		}
	}
	filter := sieve.Filter{
		equalsAny(webhookField, idValue(q.WebhookID)),
		equalsAny(statusField, wantedStatuses...),
		equalsAny(discardedField, sieve.Value{Bool: false}),
		equalsAny(retryField, sieve.Value{Null: true}),
		equalsAny(erasedField, sieve.Value{Null: true}),
		equalsAny(transformField, sieve.Value{Null: true}),
		{{Field: createdField, Op: sieve.GreaterOrEqual, Value: timeValue(q.Since)}},
	}
	if !q.Until.IsZero() {
		filter = append(filter, []sieve.Comparison{{Field: createdField, Op: sieve.LessOrEqual, Value: timeValue(q.Until)}})
	}
	wanted := newSearch(q.Scheme, filter, []sieve.Sort{{Field: createdField}})
	wanted.limit = 500
	for more := true; more; {
		var logs []events.Log
		err := s.query(ctx, q.Scheme, func(tx *transaction) (err error) {
			logs, more, err = tx.find(wanted, batchBytes)
			return err
		})
		if err != nil || len(logs) == 0 {
			return err
		}
		wanted.after = wanted.placeOf(&logs[len(logs)-1])
		if err := handle(logs); err != nil {
			return err
		}
	}
	return nil
}
