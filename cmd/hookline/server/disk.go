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
	// maxFloor is the room kept for the facts of events that are already accepted.
	maxFloor = 128 << 20
	// roomToStart covers the files that JetStream and SQLite rewrite as they open.
	roomToStart  = 1 << 20
	diskInterval = 100 * time.Millisecond
	// A store that fails again and again, as on a broken disk, is restarted ever less often.
	minRestartWait, maxRestartWait = time.Second, time.Minute
)

var errDiskFull = errors.New("the data dir's disk is full")

// room is a file system's free space and size, in bytes.
type room struct{ free, size uint64 }

func roomIn(dir string) room {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return room{free: math.MaxUint64} // Some file systems give no figures.
	}
	return room{fs.Bavail * uint64(fs.Bsize), fs.Blocks * uint64(fs.Bsize)} //nolint:gosec // A block has a size above zero.
}

// isFull asks less of a small disk. One that was full needs a quarter more, so that the answer does not flicker.
func (r room) isFull(wasFull bool) bool {
	floor := min(maxFloor, r.size/10)
	if wasFull {
		floor += floor / 4
	}
	return r.free < floor
}

// awaitRoom keeps the stores closed while opening them could only fail.
func (s *Server) awaitRoom(ctx context.Context) error {
	return s.await(ctx, "room on the data dir's disk", func(error) bool { return true }, func() error {
		if roomIn(s.dir.Path).free < roomToStart {
			return errDiskFull
		}
		return nil
	})
}

// guardDisk refuses events while the embedded server's disk is nearly full,
// and restarts that server once there is room after a failed write.
func (s *Server) guardDisk(ctx context.Context) error {
	var restarted time.Time
	for wait := minRestartWait; ; {
		if err := broker.Sleep(ctx, diskInterval); err != nil {
			return err
		}
		now := s.checkDisk()
		if !s.embedded.Failed() || now.free < roomToStart || time.Since(restarted) < wait {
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

// checkDisk begins or ends the refusal of events.
func (s *Server) checkDisk() room {
	now, wasFull := roomIn(s.dir.Path), s.broker.Full.Load()
	full := now.isFull(wasFull)
	if full == wasFull {
		return now
	}
	if err := s.embedded.RefuseEvents(full); err != nil {
		s.log.Error().Err(err).Msg("could not tell the embedded NATS server of its disk")
		return now
	}
	s.broker.Full.Store(full)
	if full {
		s.log.Error().Str("free", humanize.IBytes(now.free)).Msg("the data dir's disk is full; refusing new events until there is room")
	} else {
		s.log.Info().Str("free", humanize.IBytes(now.free)).Msg("there is room again; accepting events")
	}
	return now
}
