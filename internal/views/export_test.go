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

// Explain returns the database's plan for a page, as prefix makes it print one.
func (s *Store) Explain(ctx context.Context, prefix string, q LogQuery) (string, error) {
	filter, err := sieve.ParseFilter(q.Filters, LogFields())
	if err != nil {
		return "", err
	}
	wanted := newSearch(q.Scheme, filter, nil)
	wanted.limit = int64(pageSizeOrDefault(q.PageSize))
	var plan strings.Builder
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
		return tx.each(compose(prefix+" {}", query), func(rows *sql.Rows) error {
			var line string
			into := []any{new(int), new(int), new(int), &line}
			names, _ := rows.Columns()
			err := rows.Scan(into[len(into)-len(names):]...)
			plan.WriteString(line + "\n")
			return err
		})
	})
	return plan.String(), err
}
