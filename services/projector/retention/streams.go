package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// A step covers this many positions of a stream, and a sweep's step this many bytes at most.
	stepMessages = 10_000
	stepBytes    = 16 << 20
	// tightStepBytes is for a disk that is nearly full, since a step's carried logs are stored twice for a moment.
	tightStepBytes = 2 << 20
	// purgeTimeout allows for a rare subject, whose purge reads on to its next message.
	purgeTimeout = 5 * time.Minute
)

var errEnough = errors.New("enough messages")

// trimStreams removes old published events and dead letters.
func (r *run) trimStreams(ctx context.Context) error {
	b := r.cfg.Broker
	// Ids are remembered over a restart only while their events are stored.
	before := time.Now().Add(-b.Events.CachedInfo().Config.Duplicates)
	if r.cutoff.After(before) {
		before = r.cutoff
	}
	published, err := lastBefore(ctx, b.Events, before)
	if err != nil {
		return err
	}
	fannedOut, _, err := b.Position(ctx, broker.IngestPosition)
	if err != nil {
		return err
	}
	if err := r.trim(ctx, b.Events, min(published, fannedOut)); err != nil {
		return err
	}
	dead, err := lastBefore(ctx, b.Dead, r.cutoff)
	if err != nil {
		return err
	}
	return r.trim(ctx, b.Dead, dead)
}

func (r *run) trim(ctx context.Context, s *broker.Stream, through uint64) error {
	if first, found, err := next(ctx, s, ">", 0); err != nil || !found || first.Sequence > through {
		return err
	}
	if err := r.report.announce(ctx, 0); err != nil {
		return err
	}
	return purgeInSteps(ctx, s, ">", through)
}

// lastBefore returns a position through which all that s holds was stored before t.
func lastBefore(ctx context.Context, s *broker.Stream, t time.Time) (uint64, error) {
	state, err := s.State(ctx)
	if err != nil || state.Msgs == 0 || !state.FirstTime.Before(t) {
		return 0, err
	}
	last := state.LastSeq
	err = s.Follow(ctx, broker.Range{Since: t, Through: last}, func(batch []broker.Message) error {
		last = batch[0].Sequence - 1
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return last, err
}

// next returns the first message on a subject after a position.
func next(ctx context.Context, s *broker.Stream, subject string, after uint64) (m broker.Message, found bool, err error) {
	raw, err := s.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return m, false, nil
	}
	if err != nil {
		return m, false, fmt.Errorf("read %s: %w", s.CachedInfo().Config.Name, err)
	}
	return broker.MessageOf(raw), true, nil
}

func purgeInSteps(ctx context.Context, s *broker.Stream, subject string, through uint64) error {
	for reached := uint64(0); reached < through; {
		first, found, err := next(ctx, s, subject, reached)
		if err != nil || !found || first.Sequence > through {
			return err
		}
		reached = min(through, first.Sequence+stepMessages)
		if err := purge(ctx, s, subject, reached); err != nil {
			return err
		}
	}
	return nil
}

// purge removes a subject's messages through a position, and then rests as
// long as that took, which leaves the stream's lock to live writes half the time.
//
// The subject must be literal or ">". Given any other wildcard, nats-server
// loads every later block that matches it, to the stream's end, under the lock.
func purge(ctx context.Context, s *broker.Stream, subject string, through uint64) error {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	options := []jetstream.StreamPurgeOpt{jetstream.WithPurgeSequence(through + 1)}
	if subject != ">" {
		options = append(options, jetstream.WithPurgeSubject(subject))
	}
	began := time.Now()
	if err := s.Purge(ctx, options...); err != nil {
		return fmt.Errorf("purge %s: %w", s.CachedInfo().Config.Name, err)
	}
	return broker.Sleep(ctx, min(time.Since(began), time.Second))
}
