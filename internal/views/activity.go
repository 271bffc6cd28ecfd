package views

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

const maxBuckets = 10_000

// Bucket sums up the attempts that began in one span of time.
type Bucket struct {
	Start      time.Time `json:"start"`
	Successful int64     `json:"successful"`
	Failed     int64     `json:"failed"`
	MeanMs     float64   `json:"meanMs"`
	MaxMs      float64   `json:"maxMs"`
}

// Activity returns a bucket for every step from the one that holds since to
// the present one, empty ones included. A step is a whole number of minutes,
// counted from 1970 in UTC. The scheme may be [events.AllSchemes].
func (s *Store) Activity(ctx context.Context, scheme string, since time.Time, step time.Duration) ([]Bucket, error) {
	if step < time.Minute || step%time.Minute != 0 {
		return nil, fmt.Errorf("the step %s is not a whole number of minutes", step)
	}
	span := step.Microseconds()
	first, last := since.UnixMicro()/span, time.Now().UnixMicro()/span
	if last-first >= maxBuckets {
		return nil, fmt.Errorf("steps of %s since %s make over %d buckets", step, since.Format(time.RFC3339), maxBuckets)
	}
	buckets := make([]Bucket, max(last-first+1, 0))
	for i := range buckets {
		buckets[i].Start = fromMicros((first + int64(i)) * span)
	}
	query := compose("SELECT start / {}, "+tallySums+" FROM activity WHERE {} AND {} GROUP BY 1",
		frag("?", span), inScheme(scheme), frag("start >= ? AND start < ?", first*span, (last+1)*span))
	return buckets, s.query(ctx, scheme, func(tx *transaction) error {
		return tx.each(query, func(rows *sql.Rows) error {
			var at int64
			t, err := scanTally(rows, &at)
			if err == nil {
				buckets[at-first] = t.bucket(fromMicros(at * span))
			}
			return err
		})
	})
}

// WebhookKey names a webhook. Its id is unique only within its scheme.
type WebhookKey struct {
	Scheme string
	ID     uuid.UUID
}

// WebhookActivity returns one bucket for each webhook of a scheme that had
// attempts, from the start of the hour that holds since.
func (s *Store) WebhookActivity(ctx context.Context, scheme string, since time.Time) (map[WebhookKey]Bucket, error) {
	start := since.UTC().Truncate(time.Hour)
	buckets := map[WebhookKey]Bucket{}
	query := compose("SELECT (SELECT id FROM schemes WHERE key = scheme), webhook_id, "+tallySums+" FROM webhook_activity WHERE {} AND {} GROUP BY scheme, webhook_id",
		inScheme(scheme), frag("start >= ?", start.UnixMicro()))
	return buckets, s.query(ctx, scheme, func(tx *transaction) error {
		return tx.each(query, func(rows *sql.Rows) error {
			var hook WebhookKey
			t, err := scanTally(rows, &hook.Scheme, &hook.ID)
			buckets[hook] = t.bucket(start)
			return err
		})
	})
}

// inScheme tests the column scheme.
func inScheme(scheme string) fragment {
	if scheme == events.AllSchemes {
		return frag("scheme IN (SELECT key FROM schemes)")
	}
	return frag("scheme = (SELECT key FROM schemes WHERE id = ?)", []byte(scheme))
}

// tally counts in whole microseconds, so that its sums do not depend on how facts were batched.
type tally struct{ successful, failed, totalMicros, maxMicros int64 }

const tallySums = "CAST(sum(successful) AS bigint), CAST(sum(failed) AS bigint), CAST(sum(total_micros) AS bigint), max(max_micros)"

func scanTally(rows *sql.Rows, group ...any) (t tally, err error) {
	err = rows.Scan(append(group, &t.successful, &t.failed, &t.totalMicros, &t.maxMicros)...)
	return t, err
}

func (t tally) with(a *events.Attempt) tally {
	micros := int64(math.Round(a.DurationMs * 1000))
	return tally{t.successful + bit(a.IsSuccessful), t.failed + bit(!a.IsSuccessful), t.totalMicros + micros, max(t.maxMicros, micros)}
}

func (t tally) bucket(start time.Time) Bucket {
	return Bucket{
		Start: start, Successful: t.successful, Failed: t.failed,
		MeanMs: float64(t.totalMicros) / float64(t.successful+t.failed) / 1000, MaxMs: float64(t.maxMicros) / 1000,
	}
}

type period struct {
	scheme, start int64
	webhook       uuid.UUID
}

// rollUp is what one batch adds to the tables activity and webhook_activity.
type rollUp struct{ minutes, hours map[period]tally }

func newRollUp() rollUp { return rollUp{map[period]tally{}, map[period]tally{}} }

func (r rollUp) add(scheme int64, attempted *events.DeliveryAttempted) {
	a := &attempted.Attempt
	minute := period{scheme: scheme, start: a.CreatedDate.Truncate(time.Minute).UnixMicro()}
	hour := period{scheme: scheme, start: a.CreatedDate.Truncate(time.Hour).UnixMicro(), webhook: attempted.WebhookID}
	r.minutes[minute], r.hours[hour] = r.minutes[minute].with(a), r.hours[hour].with(a)
}

func (r rollUp) write(tx *transaction) error {
	const addToOld = ` DO UPDATE SET successful = kept.successful + excluded.successful, failed = kept.failed + excluded.failed,
		total_micros = kept.total_micros + excluded.total_micros,
		max_micros = CASE WHEN kept.max_micros > excluded.max_micros THEN kept.max_micros ELSE excluded.max_micros END`
	var minutes, hours [][]any
	for p, t := range r.minutes {
		minutes = append(minutes, []any{p.scheme, p.start, t.successful, t.failed, t.totalMicros, t.maxMicros})
	}
	for p, t := range r.hours {
		hours = append(hours, []any{p.scheme, p.start, p.webhook[:], t.successful, t.failed, t.totalMicros, t.maxMicros})
	}
	if err := tx.execRows("INSERT INTO activity AS kept VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (scheme, start)"+addToOld, minutes); err != nil {
		return err
	}
	return tx.execRows("INSERT INTO webhook_activity AS kept VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scheme, start, webhook_id)"+addToOld, hours)
}
