package dispatcher

import (
	"context"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// record waits out an outage, rather than forget an attempt that has been made.
func (r *run) record(j *job, hook *registry.Webhook, facts []events.Fact) error {
	requests, err := r.announcements(j.partition.working, facts[len(facts)-1])
	if err != nil {
		return err
	}
	msgs, err := broker.FactMsgs(append(facts, requests...)...)
	if err != nil {
		r.Log.Error().Err(err).Stringer("log", j.LogID).Msg("could not record an outcome")
		return err
	}
	j.replayFrom.CompareAndSwap(0, j.partition.read.Load()+1)
	acks, err := r.Broker.Log.WritePatiently(j.partition.working, msgs...)
	if err != nil {
		return err
	}
	r.noteFact(acks[len(acks)-1].Sequence, msgs[len(msgs)-1].Data)
	for _, fact := range facts {
		switch data := fact.Data.(type) {
		case *events.DeliveryAttempted:
			r.observe(fact, data)
			r.noteHealth(j.webhook, hook, data)
		case *events.DeliveryFinished:
			r.Metrics.Finished.WithLabelValues(string(data.Status)).Inc()
		}
	}
	return nil
}

// announcements returns the requests that tell operational webhooks of a log that is exhausted.
// It fails only if ctx ends first. The log's end must then not be recorded, or nobody would be told.
func (r *run) announcements(ctx context.Context, fact events.Fact) ([]events.Fact, error) {
	finished, ok := fact.Data.(*events.DeliveryFinished)
	if !ok || finished.Status != events.Exhausted || events.IsOperationalEventType(finished.EventType) {
		return nil, nil
	}
	requests, err := r.Registry.AnnounceExhausted(ctx, fact)
	if err != nil && ctx.Err() != nil {
		return nil, err
	} else if err != nil {
		r.Log.Error().Err(err).Str("log", fact.Subject).Msg("could not announce an exhausted delivery")
	}
	return requests, nil
}

func (r *run) observe(fact events.Fact, data *events.DeliveryAttempted) {
	outcome := "success"
	if reason := data.Attempt.FailureReason; reason != nil {
		outcome = string(*reason)
	}
	r.Metrics.Attempts.WithLabelValues(outcome).Inc()
	if data.Attempt.URL != events.PollURL {
		r.Metrics.AttemptDuration.Observe(data.Attempt.DurationMs / 1000)
	}
	r.Log.Debug().Str("scheme", fact.Scheme).Str("log", fact.Subject).Int("attempt", data.Attempt.Number).
		Str("outcome", outcome).Str("reason", data.Attempt.ReasonPhrase).Msg("attempted")
}

// noteFact keeps the newest fact that the work queue can depend on.
func (r *run) noteFact(position uint64, fact []byte) {
	r.marking.Lock()
	defer r.marking.Unlock()
	if position > r.newest.Position {
		r.newest = broker.MarkOf(position, fact)
	}
}

func (r *run) noteMark(mark broker.Mark) {
	r.marking.Lock()
	defer r.marking.Unlock()
	r.newest = r.newest.Later(mark)
}

func (r *run) newestFact() broker.Mark {
	r.marking.Lock()
	defer r.marking.Unlock()
	return r.newest
}
