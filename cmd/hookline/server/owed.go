package server

import (
	"context"
	"math"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// settleInterval is for a debt that is small against the room. Otherwise fan-out may soon wait for the settlement.
	settleInterval, tightSettleInterval = time.Second, 100 * time.Millisecond
	// heldAfter outlasts a wait for the next settlement.
	heldAfter = time.Second
	// starvedAfter outlasts the second in which JetStream frees what retention has purged.
	starvedAfter = 3 * time.Second
)

// progress says how far a reader has come in the record, and which requests before that it may still copy.
type progress func(context.Context) (read uint64, held []uint64, err error)

// expectCopies keeps room for the record's readers. Each is settled apart, so that one that is down leaves only its own debt.
func (s *Server) expectCopies(ctx context.Context) error {
	expect := func(reader broker.Reader, reached progress) {
		s.broker.Room.Expect(reader)
		s.tasks = append(s.tasks, func(ctx context.Context) error { return s.keepSettling(ctx, reader, reached) })
	}
	expect(broker.Dispatcher, s.dispatched)
	if !s.settings.runs(serviceProjector) || !s.views.Local() {
		return nil
	}
	expect(broker.Projector, s.projected)
	position, err := s.views.Position(ctx)
	if err != nil {
		return err
	}
	behind, err := s.broker.Log.DebtAfter(ctx, position)
	s.broker.Room.Owe(broker.Projector, behind)
	return err
}

func (s *Server) projected(ctx context.Context) (read uint64, held []uint64, err error) {
	read, err = s.views.Position(ctx)
	return read, nil, err
}

// dispatched counts as held what is only in the dispatcher's memory, and so may still go to the work queue.
func (s *Server) dispatched(ctx context.Context) (read uint64, held []uint64, err error) {
	read = math.MaxUint64
	if !s.settings.runs(serviceDispatcher) {
		return read, nil, nil
	}
	readings, err := workqueue.Readings(ctx, s.broker)
	for _, reading := range readings {
		read, held = min(read, reading.Read), append(held, reading.Held...)
	}
	return read, held, err
}

// keepSettling tells the broker's room which requests a reader has copied.
func (s *Server) keepSettling(ctx context.Context, reader broker.Reader, reached progress) error {
	room := &s.broker.Room
	for settled := time.Now(); broker.Sleep(ctx, tightSettleInterval) == nil; {
		owed, through := room.OwedBy(reader)
		if owed == 0 || (time.Since(settled) < settleInterval && !room.Tight() && 4*owed < room.Spare(broker.ForRequests)) {
			continue
		}
		settled = time.Now()
		read, held, err := reached(ctx)
		if err != nil {
			continue // Whatever fails here fails the reader too, and it says so.
		}
		if read < through {
			// The rest may have been purged, or lost with the record's tail.
			if next, err := s.broker.Log.First(ctx, broker.Range{After: read, Through: through}); err == nil && next == nil {
				read = through
			}
		}
		room.Settle(reader, read, held...)
	}
	return ctx.Err()
}

// watchFanOut says when fan-out is held, and lends it the reserve if retention has no request left
// to remove. Only fan-out can then make room, since an event is removed once it is fanned out.
func (s *Server) watchFanOut(ctx context.Context) error {
	room := &s.broker.Room
	removable := broker.Range{Subjects: []string{events.LogSubject("*", events.TypeDeliveryRequested), events.LogPrefix + "*.event.*"}}
	var said time.Time
	for flowed, fed := time.Now(), time.Now(); broker.Sleep(ctx, 5*diskInterval) == nil; {
		if !room.Waits(broker.ForRequests) {
			flowed, fed = time.Now(), time.Now()
			continue
		}
		if time.Since(flowed) > heldAfter && time.Since(said) > time.Minute {
			said = time.Now()
			unprojected, _ := room.OwedBy(broker.Projector)
			undispatched, _ := room.OwedBy(broker.Dispatcher)
			s.log.Warn().Str("free", bytesText(s.space().Free)).Str("unprojected", bytesText(unprojected)).Str("undispatched", bytesText(undispatched)).
				Msg("fan-out waits for room; grow the disk or shorten the retention")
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
