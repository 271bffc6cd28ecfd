package retention

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// erasedPosition is where in the record the last look for deleted schemes ended.
const erasedPosition = "position.retention-schemes"

func deletionsAfter(position uint64) broker.Range {
	return broker.Range{Subjects: []string{events.LogSubject("*", events.TypeSchemeDeleted)}, After: position}
}

// eraseSchemes waits for no dispatcher, since nothing more is to be sent for such a scheme. It
// leaves to a later call the facts whose usage is not saved yet, and says so in j.erasing.
func (j *Job) eraseSchemes(ctx context.Context) error {
	b := j.cfg.Broker
	position, _, err := b.Position(ctx, erasedPosition)
	if err != nil {
		return err
	}
	state, err := b.Log.State(ctx)
	if err != nil || state.LastSeq == position {
		return err
	}
	if position > state.LastSeq {
		position = 0 // A power cut or a restore took the record's end.
	}
	var deletions []broker.Message
	span := deletionsAfter(position)
	span.Through = state.LastSeq
	err = b.Log.Follow(ctx, span, func(batch []broker.Message) error {
		deletions = append(deletions, batch...)
		return nil
	})
	if err != nil {
		return err
	}
	counted := state.LastSeq
	if len(deletions) > 0 {
		if counted, err = j.erasable(ctx, deletions[len(deletions)-1].Sequence); err != nil {
			return err
		}
	}
	j.erasing = false
	for _, deletion := range deletions {
		if err := j.eraseScheme(ctx, deletion, counted); err != nil {
			return err
		}
		j.erasing = j.erasing || counted < deletion.Sequence
	}
	if j.erasing {
		return nil
	}
	return b.SavePosition(ctx, erasedPosition, state.LastSeq)
}

// eraseScheme purges the record through counted at most.
func (j *Job) eraseScheme(ctx context.Context, deletion broker.Message, counted uint64) error {
	b := j.cfg.Broker
	scheme, _, _ := strings.Cut(strings.TrimPrefix(deletion.Subject, events.LogPrefix), ".")
	for stream, prefix := range map[*broker.Stream]string{b.Events: events.PublishPrefix, b.Dead: events.DeadPrefix, b.Payloads: broker.PayloadPrefix} {
		through, err := lastBefore(ctx, stream, deletion.Stored)
		if err == nil {
			err = purgeScheme(ctx, stream, prefix+">", prefix, scheme, through)
		}
		if err != nil {
			return err
		}
	}
	if err := purgeScheme(ctx, b.Log, events.LogPrefix+scheme+".>", events.LogPrefix, scheme, min(deletion.Sequence-1, counted)); err != nil {
		return err
	}
	if counted < deletion.Sequence {
		return nil
	}
	if err := j.eraseLateCopies(ctx, scheme, deletion.Sequence); err != nil {
		return err
	}
	if err := j.cfg.Registry.ForgetErasures(ctx, scheme, deletion.Stored); err != nil {
		return err
	}
	j.cfg.Log.Info().Str("scheme", scheme).Msg("removed a deleted scheme's data")
	return nil
}

// purgeScheme purges the subjects under filter in which prefix is followed by the scheme, in any letter case.
func purgeScheme(ctx context.Context, s *broker.Stream, filter, prefix, scheme string, through uint64) error {
	subjects, err := s.Subjects(ctx, filter)
	if err != nil {
		return err
	}
	for subject := range subjects {
		if schemeOf(subject, prefix) != scheme {
			continue
		}
		if err := purgeInSteps(ctx, s, subject, through); err != nil {
			return err
		}
	}
	return nil
}

// eraseLateCopies removes the logs that a sweep was carrying while their
// scheme was deleted. Their copies follow the deletion, and so brought them back.
func (j *Job) eraseLateCopies(ctx context.Context, scheme string, deletion uint64) error {
	b := j.cfg.Broker
	logs, err := carriedLogs(ctx, b, scheme)
	if err != nil || len(logs) == 0 {
		return err
	}
	if err := j.awaitViews(ctx); err != nil {
		return err
	}
	state, err := b.Log.State(ctx)
	if err != nil {
		return err
	}
	report, err := openReport(ctx, b, time.Time{})
	if err != nil {
		return err
	}
	for log := range logs {
		first, _, err := next(ctx, b.Log, carriedSubject(log), 0)
		if err != nil {
			return err
		}
		if origin, _ := strconv.ParseUint(first.Header.Get(events.HeaderCarriedFrom), 10, 64); origin > deletion {
			continue
		}
		// No scheme.deleted fact follows these copies, so their gap would look like a power cut's.
		if err := report.announce(ctx, 0); err != nil {
			return err
		}
		// The views go first, because after a crash only the copies lead back to the log.
		if err := j.cfg.Views.DiscardLog(ctx, log); err != nil {
			return err
		}
		if err := purge(ctx, b.Log, carriedSubject(log), state.LastSeq); err != nil {
			return err
		}
	}
	return nil
}
