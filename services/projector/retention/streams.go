package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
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
func (j *Job) trimStreams(ctx context.Context, groups groups, report *report) error {
	b := j.cfg.Broker
	fannedOut, err := loadFannedOut(ctx, b)
	if err != nil {
		return err
	}
	// Ids are remembered over a restart only while their events are stored.
	forgotten := time.Now().Add(-b.Events.CachedInfo().Config.Duplicates)
	published, dead := make([]uint64, len(groups)), make([]uint64, len(groups))
	for i, g := range groups {
		before := forgotten
		if g.cutoff.After(before) {
			before = g.cutoff
		}
		if published[i], err = lastBefore(ctx, b.Events, before); err != nil {
			return err
		}
		if dead[i], err = lastBefore(ctx, b.Dead, g.cutoff); err != nil {
			return err
		}
	}
	if err := trimTo(ctx, b.Events, events.PublishPrefix, groups.reach(published).within(fannedOut), report); err != nil {
		return err
	}
	return trimTo(ctx, b.Dead, events.DeadPrefix, groups.reach(dead), report)
}

// reach is a position in a stream for each scheme.
type reach struct {
	of func(scheme string) uint64
	// least and most bound what of returns.
	least, most uint64
}

// reach gives each scheme the position of its group.
func (all groups) reach(positions []uint64) reach {
	of := func(scheme string) uint64 {
		return positions[slices.IndexFunc(all, func(g group) bool { return g.has(scheme) })]
	}
	return reach{of, slices.Min(positions), slices.Max(positions)}
}

func (r reach) within(other reach) reach {
	of := func(scheme string) uint64 { return min(r.of(scheme), other.of(scheme)) }
	return reach{of, min(r.least, other.least), min(r.most, other.most)}
}

// loadFannedOut reads how far ingest has come. A scheme whose events wait, as they may for months
// while it is suspended, so keeps no other's.
func loadFannedOut(ctx context.Context, b *broker.Broker) (reach, error) {
	floor, _, err := b.Position(ctx, broker.IngestPosition)
	if err != nil {
		return reach{}, err
	}
	note, err := broker.Load[struct {
		broker.IngestBacklog
		Cursors map[string]struct {
			After uint64 `json:"after"`
		} `json:"cursors"`
	}](ctx, b, broker.IngestCheckpoint)
	read := max(floor, note.Value.Read)
	return reach{least: floor, most: read, of: func(scheme string) uint64 {
		if cursor, behind := note.Value.Cursors[cmp.Or(scheme, events.ServerScope)]; behind {
			return cursor.After
		}
		return read
	}}, err
}

// trimTo purges each scheme's messages through its position. In their subjects, prefix is followed by the scheme.
func trimTo(ctx context.Context, s *broker.Stream, prefix string, through reach, report *report) error {
	if err := trim(ctx, s, ">", through.least, report); err != nil || through.least == through.most {
		return err
	}
	subjects, err := s.Subjects(ctx, prefix+">")
	if err != nil {
		return err
	}
	for subject := range subjects {
		if own := through.of(schemeOf(subject, prefix)); own > through.least {
			if err := trim(ctx, s, subject, own, report); err != nil {
				return err
			}
		}
	}
	return nil
}

// schemeOf returns the id that follows prefix in a subject, in any letter case, or "".
func schemeOf(subject, prefix string) string {
	spelling, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
	id, _ := events.ParseSchemeID(spelling)
	return id
}

func trim(ctx context.Context, s *broker.Stream, subject string, through uint64, report *report) error {
	if first, found, err := next(ctx, s, subject, 0); err != nil || !found || first.Sequence > through {
		return err
	}
	if !report.owed {
		if err := report.announce(ctx, 0); err != nil {
			return err
		}
	}
	return purgeInSteps(ctx, s, subject, through)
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
