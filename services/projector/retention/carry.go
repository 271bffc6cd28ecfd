package retention

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// carriedStep bounds the carried logs whose copies are in memory at once.
const carriedStep = 50

// roomPatience outlasts the second in which JetStream frees what the last step has purged.
const roomPatience = 3 * time.Second

// carryIfRoom holds the purge back rather than fill the disk.
func (r *run) carryIfRoom(ctx context.Context, stored facts, logs []views.LogKey) error {
	if len(logs) == 0 {
		return nil
	}
	var bytes int
	for _, log := range logs {
		for _, m := range stored[log] {
			bytes += len(m.Data)
		}
	}
	waiting, cancel := context.WithTimeout(ctx, roomPatience)
	defer cancel()
	done, err := r.cfg.Broker.Room.Admit(waiting, broker.ForCopies, bytes)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: the disk has no room to carry the logs that are in progress", errHeldBack))
	}
	defer done()
	return r.carry(ctx, stored, logs)
}

// carry copies what stored holds of some logs to their carried subjects.
func (r *run) carry(ctx context.Context, stored facts, logs []views.LogKey) error {
	// In their old order, the copies make new rows in the order of the old ones.
	slices.SortFunc(logs, func(a, b views.LogKey) int { return cmp.Compare(stored[a][0].Sequence, stored[b][0].Sequence) })
	var copies []*nats.Msg
	for _, log := range logs {
		r.carried[log] = true
		for _, m := range stored[log] {
			origin := cmp.Or(m.Header.Get(events.HeaderCarriedFrom), strconv.FormatUint(m.Sequence, 10))
			copies = append(copies, &nats.Msg{Subject: carriedSubject(log), Header: nats.Header{events.HeaderCarriedFrom: {origin}}, Data: m.Data})
		}
	}
	// Short writes let live ones in between.
	for some := range slices.Chunk(copies, 500) {
		if _, err := r.cfg.Broker.Log.Write(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

func carriedSubject(log views.LogKey) string { return events.CarriedSubject(log.Scheme, log.ID) }

// carriedLogs returns the logs that have copies, in one scheme or in "*".
func carriedLogs(ctx context.Context, b *broker.Broker, scheme string) (map[views.LogKey]bool, error) {
	subjects, err := b.Log.Subjects(ctx, events.LogPrefix+scheme+".carried.*")
	logs := make(map[views.LogKey]bool, len(subjects))
	for subject := range subjects {
		scheme, text, _ := strings.Cut(strings.TrimPrefix(subject, events.LogPrefix), ".carried.")
		if id, err := uuid.Parse(text); err == nil {
			logs[views.LogKey{Scheme: scheme, ID: id}] = true
		}
	}
	return logs, err
}

// expireCarried removes the carried logs that have expired.
func (r *run) expireCarried(ctx context.Context) error {
	if len(r.carried) == 0 {
		return nil
	}
	if err := r.awaitViews(ctx); err != nil {
		return err
	}
	logs := slices.Collect(maps.Keys(r.carried))
	standings, err := r.cfg.Views.Standings(ctx, logs, r.cutoff)
	if err != nil {
		return err
	}
	logs = slices.DeleteFunc(logs, func(log views.LogKey) bool { return !standings[log].Expired })
	// Ids rise with time, so neighbours share the blocks that the server has to load.
	slices.SortFunc(logs, func(a, b views.LogKey) int { return slices.Compare(a.ID[:], b.ID[:]) })
	for some := range slices.Chunk(logs, carriedStep) {
		if err := r.purgeCarried(ctx, some, standings); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) purgeCarried(ctx context.Context, logs []views.LogKey, standings map[views.LogKey]views.Standing) error {
	expired := facts{}
	for _, log := range logs {
		copies, err := r.readCopies(ctx, log, standings[log].Sequences)
		if err != nil {
			return err
		}
		if len(copies) > 0 {
			expired[log] = copies
		}
	}
	if len(expired) == 0 {
		return nil
	}
	if err := r.report.announce(ctx, r.swept); err != nil {
		return err
	}
	if err := r.yieldToRebuild(ctx); err != nil {
		return err
	}
	for log, copies := range expired {
		if err := purge(ctx, r.cfg.Broker.Log, carriedSubject(log), copies[len(copies)-1].Sequence); err != nil {
			return err
		}
		delete(r.carried, log)
	}
	return r.forget(ctx, expired)
}

// readCopies returns nothing while one of the log's sequences is an original
// that the sweep has not reached, so that a log leaves the record whole.
func (r *run) readCopies(ctx context.Context, log views.LogKey, sequences []uint64) ([]broker.Message, error) {
	var copies []broker.Message
	unswept := slices.DeleteFunc(slices.Clone(sequences), func(sequence uint64) bool { return sequence <= r.swept })
	for after := uint64(0); ; {
		m, found, err := next(ctx, r.cfg.Broker.Log, carriedSubject(log), after)
		if err != nil || !found && len(unswept) > 0 {
			return nil, err
		}
		if !found {
			return copies, nil
		}
		copies, after = append(copies, m), m.Sequence
		unswept = slices.DeleteFunc(unswept, func(sequence uint64) bool { return sequence == m.Sequence })
	}
}
