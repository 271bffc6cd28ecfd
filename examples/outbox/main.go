// Outbox relays the rows of a PostgreSQL table to Hookline, in batches across schemes.
// docs/guides/outbox.md explains it. Copy it into your own project, and run it under a supervisor.
package main

import (
	"context"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookline/hookline/client"
)

const (
	// idleWait follows a look at the table that found nothing to send.
	idleWait = 200 * time.Millisecond
	// schemeWait is how long a scheme that is suspended, or does not exist yet, is left alone.
	schemeWait = 5 * time.Second
)

// nextBatch takes the schemes' oldest rows in turn, so that a long queue of one keeps no other waiting.
// It hops through the index from scheme to scheme, and reads none of the rows that it leaves.
const nextBatch = `
WITH RECURSIVE schemes (id) AS (
    SELECT min(scheme_id) FROM outbox WHERE refusal IS NULL
    UNION ALL
    SELECT (SELECT min(scheme_id) FROM outbox WHERE refusal IS NULL AND scheme_id > s.id) FROM schemes s WHERE s.id IS NOT NULL
)
SELECT o.position, o.scheme_id, o.id, o.type, o.data
FROM schemes s, LATERAL (
    SELECT *, row_number() OVER (ORDER BY position) AS turn
    FROM outbox WHERE refusal IS NULL AND scheme_id = s.id ORDER BY position LIMIT 100
) o
WHERE s.id <> ALL (coalesce($1::text[], '{}'))
ORDER BY o.turn, o.position LIMIT 1000`

type relay struct {
	db  *pgx.Conn
	api *client.Client
	// waiting holds the schemes that take no events now, and when to try each again.
	waiting map[string]time.Time
}

func main() { log.Fatal(run(context.Background())) }

// run returns only after an error. Nothing needs tidying then, since a row goes only once its event is durable.
func run(ctx context.Context) error {
	api, err := client.New(client.Config{URL: os.Getenv("HOOKLINE_URL"), Token: os.Getenv("HOOKLINE_TOKEN")})
	if err != nil {
		return err
	}
	db, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	// A second relay stands by here until the first one's connection ends.
	if _, err := db.Exec(ctx, "SELECT pg_advisory_lock('outbox'::regclass::oid::bigint)"); err != nil {
		return err
	}
	r := relay{db: db, api: api, waiting: map[string]time.Time{}}
	for {
		positions, batch, err := r.read(ctx)
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			time.Sleep(idleWait)
		} else if err := r.send(ctx, positions, batch); err != nil {
			return err
		}
	}
}

func (r *relay) read(ctx context.Context) (positions []int64, batch []client.SchemeEvent, err error) {
	maps.DeleteFunc(r.waiting, func(_ string, until time.Time) bool { return time.Now().After(until) })
	rows, _ := r.db.Query(ctx, nextBatch, slices.Collect(maps.Keys(r.waiting))) // Its error comes with the rows.
	var position int64
	var e client.SchemeEvent
	_, err = pgx.ForEachRow(rows, []any{&position, &e.Scheme, &e.ID, &e.Type, &e.Data}, func() error {
		positions, batch = append(positions, position), append(batch, e)
		return nil
	})
	return positions, batch, err
}

func (r *relay) send(ctx context.Context, positions []int64, batch []client.SchemeEvent) error {
	results, err := r.api.PublishAcross(ctx, batch)
	if err != nil {
		return err
	}
	var durable []int64
	changes := &pgx.Batch{}
	for i, result := range results {
		scheme, refusal := batch[i].Scheme, result.Refusal
		switch {
		case refusal == nil:
			durable = append(durable, positions[i])
		case refusal.Status == http.StatusBadRequest, refusal.Status == http.StatusRequestEntityTooLarge:
			log.Printf("row %d is set aside: %q", positions[i], refusal.Detail)
			changes.Queue("UPDATE outbox SET refusal = $2 WHERE position = $1", positions[i], refusal.Detail)
		case !r.waiting[scheme].IsZero():
		case refusal.Status == http.StatusTooManyRequests:
			r.waiting[scheme] = time.Now().Add(refusal.RetryAfter)
		default:
			log.Printf("scheme %q waits: %q", scheme, refusal.Detail)
			r.waiting[scheme] = time.Now().Add(schemeWait)
		}
	}
	changes.Queue("DELETE FROM outbox WHERE position = ANY ($1)", durable)
	return r.db.SendBatch(ctx, changes).Close()
}
