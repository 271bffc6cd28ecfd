package views

import (
	"context"
	"database/sql"
	"strings"

	"github.com/hookline/hookline/internal/sieve"
)

// Exec runs statements as a writer.
func (s *Store) Exec(ctx context.Context, statements string) error {
	return s.write(ctx, func(tx *transaction) error { return tx.exec(statements) })
}

// Payloads returns every payload that is stored, with its copies.
func (s *Store) Payloads(ctx context.Context) (all []string, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		return tx.each(frag("SELECT data FROM payloads ORDER BY first_log"), func(rows *sql.Rows) error {
			all = append(all, "")
			return rows.Scan(&all[len(all)-1])
		})
	})
	return all, err
}

// Explain returns the database's plan for a page, as prefix makes it print one.
func (s *Store) Explain(ctx context.Context, prefix string, q LogQuery) (string, error) {
	filter, err := sieve.ParseFilter(q.Filters, LogFields())
	if err != nil {
		return "", err
	}
	wanted := newSearch(q.Scheme, filter, nil)
	wanted.limit = int64(pageSizeOrDefault(q.PageSize))
	var plan string
	err = s.read(ctx, func(tx *transaction) (err error) {
		if q.Cursor != "" {
			if wanted.after, err = tx.placeAt(wanted, q.Scheme, q.Cursor); err != nil {
				return err
			}
		}
		query, err := tx.keysQuery(wanted)
		if err != nil {
			return err
		}
		plan, err = tx.plan(prefix, query)
		return err
	})
	return plan, err
}

func (tx *transaction) plan(prefix string, query fragment) (string, error) {
	var plan strings.Builder
	err := tx.each(compose(prefix+" {}", query), func(rows *sql.Rows) error {
		var line string
		into := []any{new(int), new(int), new(int), &line}
		names, _ := rows.Columns()
		err := rows.Scan(into[len(into)-len(names):]...)
		plan.WriteString(line + "\n")
		return err
	})
	return plan.String(), err
}

// ExplainCounts is [Store.Explain] for a page of "usage", "backlogs" or "scheme backlogs".
func (s *Store) ExplainCounts(ctx context.Context, prefix, list string, q UsageQuery) (plan string, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		usage, err := usageListing(tx, q)
		if err != nil {
			return err
		}
		query, _, err := map[string]func(dialect, ListQuery) (fragment, fragment, error){
			"usage": usage.queries, "backlogs": backlogListing(tx).queries, "scheme backlogs": schemeBacklogListing(tx).queries,
		}[list](tx, q.ListQuery)
		if err == nil {
			plan, err = tx.plan(prefix, query)
		}
		return err
	})
	return plan, err
}

// Stall runs a query for a scheme that takes as long as it may. It calls begun each time that it has a snapshot.
func (s *Store) Stall(ctx context.Context, scheme string, begun func()) error {
	endless := "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless"
	if s.cfg.URL != "" {
		endless = "SELECT count(*) FROM pg_sleep(3600)"
	}
	return s.query(ctx, scheme, func(tx *transaction) error {
		if _, err := tx.checkpoint(); err != nil {
			return err
		}
		begun()
		return tx.row(endless, nil, new(int))
	})
}

// Hold is [Store.Stall] without the work, so that a test can run many.
func (s *Store) Hold(ctx context.Context, scheme string, begun func()) error {
	return s.query(ctx, scheme, func(*transaction) error {
		begun()
		<-ctx.Done()
		return nil
	})
}
