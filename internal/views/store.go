// Package views keeps the database view of the record, on SQLite or
// PostgreSQL. docs/views.md describes what is stored.
package views

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/quota"
)

// The errors that callers tell apart.
var (
	ErrNotFound     = errors.New("not found")
	ErrCursor       = errors.New("the cursor is not valid")
	ErrTimeout      = errors.New("the query took over 10s; narrow it by createdDate, webhookId, eventId, eventType or status")
	ErrBusy         = errors.New("the query waited 10s for its turn, because slow ones take up this scheme's share of the database; send fewer at once, or narrow them")
	ErrPageTooLarge = errors.New("the page holds over 64 MiB; ask for a smaller pageSize, or leave out page and follow the cursor")
	ErrRebuilding   = errors.New("the views are already being rebuilt")
	ErrMoved        = errors.New("the views were replaced by ones at an earlier position")
)

// Config says where the views are.
type Config struct {
	// Dir holds the SQLite database.
	Dir string
	// URL names a PostgreSQL database, and outranks Dir.
	URL string
	// RecordID is the record's that the views show. Views of another are refused.
	RecordID string
	// Payloads opens those that are sealed.
	Payloads *payload.Store
	Log      zerolog.Logger
}

// Store is the open views. It is safe for concurrent use.
type Store struct {
	cfg Config

	// writing admits one writer of this process at a time, and guards memory.
	writing sync.Mutex
	memory  *memory

	// switching is held to read by every transaction, and to write while SQLite's file is replaced.
	switching sync.RWMutex
	engine    engine

	// readers holds the connections that queries may use, by scheme.
	readers *quota.Pool[string]
	// urgent is held by a writer that has to wait for the running queries. Slow ones then stop, and start again after it.
	urgent sync.RWMutex
}

func newStore(cfg Config, e engine) *Store {
	return &Store{cfg: cfg, engine: e, readers: quota.New[string](queryReaders, readerParts, queryTimeout)}
}

// Open connects and migrates. A missing database is created empty, for the
// projector to fill. Copies may open one PostgreSQL database at once.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	open := openSQLite
	if cfg.URL != "" {
		open = openPostgres
	}
	e, err := open(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("open the views: %w", err)
	}
	return newStore(cfg, e), nil
}

// Close waits for the transactions that have begun.
func (s *Store) Close() error {
	s.switching.Lock()
	defer s.switching.Unlock()
	return s.engine.close()
}

// Ping fails unless the views can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Position(ctx)
	return err
}

// Position returns the sequence of the last fact applied, or 0.
func (s *Store) Position(ctx context.Context) (uint64, error) {
	at, err := s.Checkpoint(ctx)
	return at.Sequence, err
}

// Checkpoint is the last fact applied. Its id tells whether the record still
// holds the same fact there, which after a power cut or a restore it may not.
type Checkpoint struct {
	Sequence uint64
	FactID   uuid.UUID
}

// Checkpoint returns the zero value while no fact has been applied.
func (s *Store) Checkpoint(ctx context.Context) (at Checkpoint, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		at, err = tx.checkpoint()
		return err
	})
	return at, err
}

func (tx *transaction) checkpoint() (at Checkpoint, err error) {
	err = tx.row("SELECT sequence, fact_id FROM progress", nil, &at.Sequence, &at.FactID)
	return at, err
}

// read gives do one snapshot, and queryTimeout to finish. It waits behind no
// client, and so is for Hookline's own short reads; a client's go through [Store.query].
func (s *Store) read(ctx context.Context, do func(*transaction) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, ErrTimeout)
	defer cancel()
	s.switching.RLock()
	defer s.switching.RUnlock()
	err := transact(ctx, s.engine, reading, func(tx *transaction) error {
		tx.payloads = s.cfg.Payloads
		return do(tx)
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// write commits what do wrote unless it fails. No other writer, in any process, runs meanwhile.
func (s *Store) write(ctx context.Context, do func(*transaction) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.switching.RLock()
	defer s.switching.RUnlock()
	if err := s.engine.makeRoom(ctx, &s.urgent); err != nil {
		return err
	}
	err := transact(ctx, s.engine, writing, do)
	if err != nil {
		s.memory = nil
	}
	return err
}
