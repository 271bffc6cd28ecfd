package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// report is a run's retention.purged fact in the making. It is saved before
// each purge, so that the next run records what a crashed one removed.
type report struct {
	broker *broker.Broker
	events.RetentionPurged
	owed bool
}

func openReport(ctx context.Context, b *broker.Broker, cutoff time.Time) (*report, error) {
	r := &report{broker: b}
	entry, err := b.State.Get(ctx, broker.RetentionReport)
	if r.owed = err == nil; r.owed {
		err = json.Unmarshal(entry.Value(), &r.RetentionPurged)
	}
	if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, fmt.Errorf("read %s: %w", broker.RetentionReport, err)
	}
	if cutoff.After(r.Cutoff) {
		r.Cutoff = cutoff
	}
	return r, nil
}

// announce must precede every purge. through is the position of the record that the purge reaches.
func (r *report) announce(ctx context.Context, through uint64) error {
	r.owed, r.ThroughSequence = true, max(r.ThroughSequence, through)
	encoded, err := json.Marshal(&r.RetentionPurged)
	if err == nil {
		_, err = r.broker.State.Put(ctx, broker.RetentionReport, encoded)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", broker.RetentionReport, err)
	}
	return nil
}

// finish records the run if it removed something. Old retention.purged facts
// go only then, so the record always holds one that explains its gaps.
func (j *Job) finish(ctx context.Context, report *report, swept []uint64) error {
	if !report.owed {
		return nil
	}
	b, purged := j.cfg.Broker, report.RetentionPurged
	purged.ThroughSequence = max(purged.ThroughSequence, slices.Max(swept))
	fact := events.New(events.ServerScope, events.LogStream, &purged)
	if err := b.Record(ctx, fact); err != nil {
		return err
	}
	if err := b.State.Delete(ctx, broker.RetentionReport); err != nil {
		return fmt.Errorf("remove %s: %w", broker.RetentionReport, err)
	}
	j.cfg.Log.Info().Int64("logs", purged.Logs).Time("cutoff", purged.Cutoff).Uint64("through", purged.ThroughSequence).Msg("removed expired data")
	return purgeInSteps(ctx, b.Log, fact.NATSSubject(), swept[0])
}
