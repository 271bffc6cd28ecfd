package server

import (
	"context"
	"errors"
	"math"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// The floor is the room in which accepted events are fanned out. JetStream frees room
	// only in blocks of 8 MiB, and not a stream's last one, so much less than minFloor would not do.
	minFloor, maxFloor = 32 << 20, 128 << 20
	// maxReserve covers SQLite's WAL, which it copies before it frees it, and a step of retention.
	maxReserve = 64 << 20
	// roomToStart covers the files that JetStream and SQLite rewrite as they open.
	roomToStart = 1 << 20
	// Nothing but the guard stops NATS publishers, so it looks more often when they are about to reach the floor.
	diskInterval, nearFloorInterval = 100 * time.Millisecond, 10 * time.Millisecond
	// reserveDelay lets a program that is filling the disk fail first, or it would take the reserve too.
	reserveDelay = 250 * time.Millisecond
	// A store that fails again and again, as on a broken disk, is restarted ever less often.
	minRestartWait, maxRestartWait = time.Second, time.Minute
)

var errDiskFull = errors.New("the data dir's disk is full")

// room is a file system's free space and size, in bytes.
type room struct{ free, size int64 }

func roomIn(dir string) room {
	const boundless = math.MaxInt64 / 2
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return room{free: boundless} // Some file systems give no figures.
	}
	bytes := func(blocks uint64) int64 { return int64(min(blocks*uint64(fs.Bsize), boundless)) } //nolint:gosec // A block has a size above zero.
	return room{bytes(fs.Bavail), bytes(fs.Blocks)}
}

// floor and reserve ask less of a small disk.
func (r room) floor() int64   { return min(max(r.size/10, minFloor), maxFloor, r.size/3) }
func (r room) reserve() int64 { return min(r.size/5, maxReserve) }

// isFull asks a quarter more of a disk that was full, so that the answer does not flicker.
func (r room) isFull(wasFull bool) bool {
	floor := r.floor()
	if wasFull {
		floor += floor / 4
	}
	return r.free < floor
}

func (s *Server) space() broker.Space {
	now := roomIn(s.dir.Path)
	return broker.Space{Free: now.free, Borrowed: s.reserve.Missing(), Floor: now.floor()}
}

func isExhausted(space broker.Space) bool { return space.Free < space.Level(broker.ForCopies) }

// awaitRoom keeps the stores closed while opening them could only fail.
func (s *Server) awaitRoom(ctx context.Context) error {
	if s.reserve = s.dir.Reserve(roomIn(s.dir.Path).reserve()); isExhausted(s.space()) {
		s.releaseReserve(ctx)
	}
	return s.await(ctx, "room on the data dir's disk", func(error) bool { return true }, func() error {
		if roomIn(s.dir.Path).free < roomToStart {
			return errDiskFull
		}
		return nil
	})
}

// watchDisk bounds the broker's room, before any service writes.
func (s *Server) watchDisk(ctx context.Context) error {
	if s.embedded == nil {
		return nil
	}
	s.broker.Room.Watch(s.space)
	if err := s.expectCopies(ctx); err != nil {
		return err
	}
	if !s.broker.Full.Load() {
		s.keepReserve()
	}
	s.tasks = append(s.tasks, s.watchFanOut)
	return nil
}

// guardDisk refuses events while the embedded server's disk is nearly full, gives up the reserve
// once it is quite full, and restarts that server once there is room after a failed write.
func (s *Server) guardDisk(ctx context.Context) error {
	var restarted time.Time
	room, hadRoom := &s.broker.Room, time.Now()
	for wait := minRestartWait; ; {
		wasFull, interval := s.broker.Full.Load(), diskInterval
		if !wasFull && room.Spare(broker.ForEvents) < maxFloor {
			interval = nearFloorInterval
		}
		if err := broker.Sleep(ctx, interval); err != nil {
			return err
		}
		if s.checkDisk(); wasFull && !s.broker.Full.Load() {
			s.keepReserve()
		}
		if !isExhausted(s.space()) && !room.Waits(broker.ForCopies) && !room.Waits(broker.ForViews) {
			hadRoom = time.Now()
		} else if time.Since(hadRoom) > reserveDelay {
			s.releaseReserve(ctx)
		}

		if !s.embedded.Failed() || s.space().Free < roomToStart || time.Since(restarted) < wait {
			continue
		}
		if wait = min(2*wait, maxRestartWait); time.Since(restarted) > 2*maxRestartWait {
			wait = minRestartWait
		}
		s.log.Warn().Msg("restarting the embedded NATS server, because a write has failed")
		if err := s.embedded.Restart(); err != nil {
			s.log.Error().Err(err).Msg("could not restart it; trying again")
		}
		restarted = time.Now()
	}
}

// checkDisk begins or ends the refusal of events. Room that is owed, or that belongs to the reserve, is not free for them.
func (s *Server) checkDisk() {
	now, wasFull := roomIn(s.dir.Path), s.broker.Full.Load()
	full := room{now.free - s.reserve.Missing() - s.broker.Room.Owed(), now.size}.isFull(wasFull)
	if full == wasFull {
		return
	}
	if err := s.embedded.RefuseEvents(full); err != nil {
		s.log.Error().Err(err).Msg("could not tell the embedded NATS server of its disk")
		return
	}
	s.broker.Full.Store(full)
	if full {
		s.log.Error().Str("free", bytesText(now.free)).Str("owed", bytesText(s.broker.Room.Owed())).
			Msg("the data dir's disk is full; refusing new events until there is room")
	} else {
		s.log.Info().Str("free", bytesText(now.free)).Msg("there is room again; accepting events")
	}
}

func (s *Server) keepReserve() {
	if err := s.reserve.Keep(); err != nil {
		s.log.Warn().Err(err).Msg("there is no reserve for when another program fills the disk")
	}
}

func (s *Server) releaseReserve(ctx context.Context) {
	if bytes, err := s.reserve.Release(); err != nil {
		broker.Complain(ctx, s.log, "give up the reserve", err)
	} else if bytes > 0 {
		s.log.Warn().Str("size", bytesText(bytes)).Msg("gave up the reserve, so that room can be made")
	}
}

func bytesText(bytes int64) string { return humanize.IBytes(uint64(bytes)) } //nolint:gosec // No size is negative.
