package server

import (
	"context"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// settleInterval is for a disk with room. On a tight one fan-out may be waiting for the settlement.
	settleInterval, tightSettleInterval = time.Second, 100 * time.Millisecond
	// starvedAfter outlasts the second in which JetStream frees what retention has purged.
	starvedAfter = 3 * time.Second
)

// projectsHere reports whether this process copies the record to the data dir's disk.
func (s *Server) projectsHere() bool { return s.settings.runs(serviceProjector) && s.views.Local() }

// unprojected estimates what the views have yet to copy.
func (s *Server) unprojected(ctx context.Context) (broker.Debt, error) {
	if !s.projectsHere() {
		return broker.Debt{}, nil
	}
	position, err := s.views.Position(ctx)
	if err != nil {
		return broker.Debt{}, err
	}
	record, err := s.broker.Log.State(ctx)
	if err != nil || record.Msgs == 0 || position >= record.LastSeq {
		return broker.Debt{}, err
	}
	bytes := record.Bytes / record.Msgs * min(record.LastSeq-position, record.Msgs)
	return broker.Debt{Bytes: int64(bytes), Through: record.LastSeq}, nil //nolint:gosec // It is on a disk.
}

// settleRequests tells the broker's room which requests have taken all of theirs.
func (s *Server) settleRequests(ctx context.Context) error {
	room := &s.broker.Room
	for debt := (broker.Debt{}); ; {
		interval := settleInterval
		if room.Tight() {
			interval = tightSettleInterval
		}
		if err := broker.Sleep(ctx, interval); err != nil {
			return err
		}
		if debt.Bytes > 0 {
			// Whatever fails here fails the readers too, and they say so.
			if copied, err := s.copiedThrough(ctx, debt.Through); err != nil || !copied {
				continue
			}
			room.Settle(debt)
		}
		debt = room.Written()
	}
}

// copiedThrough reports whether the views and the dispatcher have come to a position of the record.
func (s *Server) copiedThrough(ctx context.Context, position uint64) (bool, error) {
	reached := position
	if s.projectsHere() {
		projected, err := s.views.Position(ctx)
		if err != nil {
			return false, err
		}
		reached = min(reached, projected)
	}
	if s.settings.runs(serviceDispatcher) {
		readings, err := workqueue.Readings(ctx, s.broker)
		if err != nil {
			return false, err
		}
		// What the dispatcher holds in memory may still go to the work queue. A large floor
		// has room for that, so there a receiver that hangs need not hold a settlement up.
		tight := s.broker.Room.Tight()
		for _, reading := range readings {
			if reached = min(reached, reading.Read); tight {
				reached = min(reached, reading.Floor())
			}
		}
	}
	if reached == position {
		return true, nil
	}
	// The rest may have been purged, or lost with the record's tail.
	next, err := s.broker.Log.First(ctx, broker.Range{After: reached, Through: position})
	return next == nil, err
}

// watchFanOut says when fan-out is held, and lends it the reserve if retention has no request left
// to remove. Only fan-out can then make room, since an event is removed once it is fanned out.
func (s *Server) watchFanOut(ctx context.Context) error {
	room := &s.broker.Room
	removable := broker.Range{Subjects: []string{events.LogSubject("*", events.TypeDeliveryRequested), events.LogPrefix + "*.event.*"}}
	var said time.Time
	for fed := time.Now(); broker.Sleep(ctx, 5*diskInterval) == nil; {
		if !room.Waits(broker.ForRequests) || room.Written().Bytes > 0 {
			fed = time.Now()
			continue
		}
		if time.Since(said) > time.Minute {
			said = time.Now()
			s.log.Warn().Msg("fan-out waits for room; grow the disk or shorten the retention")
		}
		if first, err := s.broker.Log.First(ctx, removable); err != nil || first != nil {
			fed = time.Now()
			continue
		}
		if time.Since(fed) < starvedAfter && s.reserve.Missing() == 0 {
			continue
		}
		if queue, err := s.broker.Retry.State(ctx); err == nil {
			s.releaseReserve(ctx)
			room.Lend(queue.Bytes)
		}
	}
	return ctx.Err()
}
