package views

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// migration brings one database to this build's schema. The caller keeps others from doing so at once.
type migration struct {
	db      *sql.DB
	dialect goose.Dialect
	dir     string
	// hasTable counts the tables that have the name in $1.
	hasTable string
	// startOver tells an operator how to get empty views.
	startOver string
}

// check writes nothing.
func (m migration) check(ctx context.Context, recordID string) error {
	known, err := fs.ReadDir(migrations, m.dir)
	if err != nil {
		return err
	}
	var version int
	if err := m.peek(ctx, goose.DefaultTablename, "coalesce(max(version_id), 0)", &version); err != nil {
		return err
	}
	if version > len(known) {
		return fmt.Errorf("a newer version of Hookline wrote them (schema %d; this one knows %d); run that version, or %s", version, len(known), m.startOver)
	}
	owner := recordID
	if err := m.peek(ctx, "progress", "record_id", &owner); err != nil {
		return err
	}
	if owner != recordID {
		return fmt.Errorf("they show another record (%s, not %s); check that NATS and the database belong together, or %s", owner, recordID, m.startOver)
	}
	return nil
}

// peek leaves into alone if the table is missing or empty.
func (m migration) peek(ctx context.Context, table, column string, into any) error {
	var tables int
	err := m.db.QueryRowContext(ctx, m.hasTable, table).Scan(&tables)
	if err == nil && tables > 0 {
		err = m.db.QueryRowContext(ctx, "SELECT "+column+" FROM "+table).Scan(into)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func (m migration) run(ctx context.Context, recordID string) error {
	if err := m.check(ctx, recordID); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, m.dir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(m.dialect, m.db, files, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err == nil {
		_, err = m.db.ExecContext(ctx, "INSERT INTO progress SELECT 1, $1, $2, 0, $3 WHERE NOT EXISTS (SELECT 1 FROM progress)",
			recordID, rand.Int64(), uuid.Nil[:]) //nolint:gosec // It is no secret.
	}
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}
