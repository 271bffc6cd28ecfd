package views

import (
	"context"
	"fmt"
	"time"
)

// Rebuild fills fresh views beside those of s, which go on serving and being
// written, and then switches every user of the database to them at once.
//
// catchUp applies the record to fresh, from fresh's position to the record's
// present end. It is called until little is left, and once more with the
// writers of s held back. If anything fails, the old views stay.
func (s *Store) Rebuild(ctx context.Context, catchUp func(fresh *Store) error) error {
	release, err := s.engine.reserve(ctx)
	if err != nil {
		return err
	}
	defer release()
	e, err := s.engine.openFresh(ctx)
	if err != nil {
		return fmt.Errorf("create fresh views: %w", err)
	}
	if err := s.replaceWith(ctx, newStore(s.cfg, e), catchUp); err != nil {
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
		defer cancel()
		_ = e.close()
		_ = s.engine.dropFresh(tidying) // The next rebuild tries again.
		return fmt.Errorf("rebuild the views: %w", err)
	}
	s.cfg.Log.Info().Msg("switched to the rebuilt views")
	return nil
}

// Rebuilding reports whether any process is rebuilding these views. Asking never makes a rebuild fail.
func (s *Store) Rebuilding(ctx context.Context) (bool, error) {
	s.switching.RLock()
	defer s.switching.RUnlock()
	return s.engine.reserved(ctx)
}

func (s *Store) replaceWith(ctx context.Context, fresh *Store, catchUp func(*Store) error) error {
	// Rounds are bounded because a record that grows as fast as it is read would never be caught.
	const maxRounds, shortRound = 10, 250 * time.Millisecond
	for range maxRounds {
		began := time.Now()
		if err := catchUp(fresh); err != nil {
			return err
		}
		if time.Since(began) < shortRound {
			break
		}
	}
	return s.engine.promote(ctx, s, fresh.engine, func() error { return catchUp(fresh) })
}
