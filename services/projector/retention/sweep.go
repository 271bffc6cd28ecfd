package retention

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// stretch is the part of the record that one step of a sweep takes.
type stretch struct {
	through uint64
	// requests and others are the subjects to purge, in that order. A log
	// without its request is only a stub, while one without its end would
	// come back from a rebuild as in progress.
	requests, others map[string]bool
	logs             facts
	messages, bytes  int
}

// facts holds stored facts by their log.
type facts map[views.LogKey][]broker.Message

func (f facts) logs() []views.LogKey { return slices.Collect(maps.Keys(f)) }

// sweep purges the group's facts from the record, oldest first.
func (r *run) sweep(ctx context.Context) error {
	limit, err := r.limit(ctx)
	if err != nil {
		return err
	}
	for r.swept = min(r.sweeps.through[r.own], limit); r.swept < limit; {
		s, err := r.readStretch(ctx, limit)
		if err == nil && s.messages > 0 {
			err = r.purgeStretch(ctx, s, limit)
		}
		if err == nil {
			err = r.shrinkViews(ctx)
		}
		if err != nil {
			return err
		}
		r.swept = s.through
		if r.unshredded.Load() {
			if err := r.shred(ctx); err != nil {
				return err
			}
		}
		select {
		case <-r.deleted:
			if err := r.eraseSchemes(ctx); err != nil {
				return err
			}
		default:
		}
	}
	return nil
}

func (r *run) readStretch(ctx context.Context, limit uint64) (*stretch, error) {
	s := &stretch{through: limit, requests: map[string]bool{}, others: map[string]bool{}, logs: facts{}}
	maxBytes := stepBytes
	if r.cfg.Broker.Room.Tight() {
		maxBytes = tightStepBytes
	}
	err := r.cfg.Broker.Log.Follow(ctx, broker.Range{Subjects: r.subjects(), After: r.swept, Through: limit}, func(batch []broker.Message) error {
		for _, m := range batch {
			if s.add(m, r.group); s.messages >= stepMessages || s.bytes >= maxBytes {
				s.through = m.Sequence
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

// expiring returns the subjects of a scheme's facts that [stretch.add] takes.
func expiring(scheme string) []string {
	return []string{
		events.LogPrefix + scheme + ".delivery.*", events.LogPrefix + scheme + ".event.*",
		events.LogSubject(scheme, events.TypeWebhookFailing), events.LogSubject(scheme, events.TypeWebhookRecovered),
	}
}

func (s *stretch) add(m broker.Message, of group) {
	scheme, name, _ := strings.Cut(strings.TrimPrefix(m.Subject, events.LogPrefix), ".")
	if !of.has(scheme) {
		return
	}
	t := events.Type("hookline." + name)
	ofLog := strings.HasPrefix(name, "delivery.")
	switch {
	case t == events.TypeDeliveryRequested:
		s.requests[m.Subject] = true
	case ofLog, strings.HasPrefix(name, "event."), t == events.TypeWebhookFailing, t == events.TypeWebhookRecovered:
		s.others[m.Subject] = true
	default:
		return
	}
	s.messages, s.bytes = s.messages+1, s.bytes+len(m.Data)
	if !ofLog {
		return
	}
	// What is no fact belongs to no log. One of a newer version stops the views, and so the purge.
	fact, _ := events.Decode(m.Data)
	if id, err := uuid.Parse(fact.Subject); err == nil {
		log := views.LogKey{Scheme: scheme, ID: id}
		s.logs[log] = append(s.logs[log], m)
	}
}

func (r *run) purgeStretch(ctx context.Context, s *stretch, limit uint64) error {
	if err := r.yieldToRebuild(ctx); err != nil {
		return err
	}
	if err := r.awaitViews(ctx); err != nil {
		return err
	}
	if err := r.saveUsage(ctx, s.through); err != nil {
		return err
	}
	standings, err := r.cfg.Views.Standings(ctx, s.logs.logs(), r.cutoff)
	if err != nil {
		return err
	}
	// A log that the views do not hold is of a deleted scheme, or went with an earlier stretch.
	expired := facts{}
	var staying []views.LogKey
	for log, stored := range s.logs {
		switch standing, held := standings[log]; {
		case !held:
		case standing.Expired && !r.carried[log] && slices.Max(standing.Sequences) <= limit:
			expired[log] = stored
		default:
			staying = append(staying, log)
		}
	}
	if err := r.carryIfRoom(ctx, s.logs, staying); err != nil {
		return err
	}
	if err := r.report.announce(ctx, s.through); err != nil {
		return err
	}
	if err := r.purgeSubjects(ctx, s.requests, s.through); err != nil {
		return err
	}
	if err := r.yieldToRebuild(ctx); err != nil {
		return errors.Join(err, r.forget(ctx, expired))
	}
	if err := r.purgeSubjects(ctx, s.others, s.through); err != nil {
		return err
	}
	return r.forget(ctx, expired)
}

func (r *run) purgeSubjects(ctx context.Context, subjects map[string]bool, through uint64) error {
	for subject := range subjects {
		if err := purge(ctx, r.cfg.Broker.Log, subject, through); err != nil {
			return err
		}
	}
	return nil
}
