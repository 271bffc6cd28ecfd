package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/roles"
)

const (
	stateStream  = "KV_" + broker.StateBucket
	configStream = "KV_" + broker.ConfigBucket
	// pauseTimeout allows for mail that is being sent, or for a short backup before this one.
	pauseTimeout = 90 * time.Second
	maxTries     = 20
)

// streams are in the order of the archive. Those before the record lose messages
// as work moves on, so they are copied while it is paused. The record only has to
// begin then, and it and the rest only grow while retention is held.
var streams = []string{broker.RetryStream, broker.ProgressStream, stateStream, configStream, events.LogStream, events.EventsStream, events.DeadStream}

var errChanged = errors.New("it kept changing while it was read")

// Source is a running Hookline.
type Source struct {
	Broker  *broker.Broker
	Roles   *roles.Roles
	Version string
	// Generated are the credentials to put in the archive.
	Generated datadir.Credentials
}

// Write streams an archive of everything that was accepted before the call.
// Events are accepted throughout. Deliveries pause until those that wait in lanes are copied.
func (s Source) Write(ctx context.Context, to io.Writer) error {
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	now := events.Now()
	w := newWriter(to, now)
	manifest, err := json.MarshalIndent(Manifest{
		Format: datadir.Format, Version: s.Version, NATSVersion: s.Broker.Conn.ConnectedServerVersion(),
		CreatedDate: now, Credentials: s.Generated, Streams: streams,
	}, "", "  ")
	if err == nil {
		err = w.add(manifestFile, manifest)
	}
	if err == nil {
		err = s.writeStreams(ctx, w, lost)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = w.add(failureFile, []byte(err.Error())) // The reader may be what failed.
		return err
	}
	return w.close()
}

func (s Source) writeStreams(ctx context.Context, w *writer, lost func(error)) error {
	// Held to the end, this role also keeps two backups apart.
	resumeRetention, err := s.pause(ctx, lost, roles.Retention)
	if err != nil {
		return err
	}
	defer resumeRetention()
	resume, err := s.pause(ctx, lost, roles.Ingest, roles.Dispatcher, roles.Notifier, roles.Source)
	if err != nil {
		return err
	}
	defer resume()
	for _, stream := range streams {
		begun := func() {}
		if stream == events.LogStream {
			begun = func() { go resume() }
		}
		if err := s.writeStream(ctx, w, stream, begun); err != nil {
			return fmt.Errorf("copy %s: %w", stream, err)
		}
	}
	return nil
}

func (s Source) pause(ctx context.Context, lost func(error), names ...string) (resume func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	returns, errs := make([]func(), len(names)), make([]error, len(names))
	var borrowing sync.WaitGroup
	for i, role := range names {
		borrowing.Go(func() { returns[i], errs[i] = s.Roles.Borrow(ctx, role, lost) })
	}
	borrowing.Wait()
	resume = func() {
		for _, giveBack := range returns {
			if giveBack != nil {
				giveBack()
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		resume()
		return nil, fmt.Errorf("%w; is another backup running?", err)
	}
	return resume, nil
}

func (s Source) writeStream(ctx context.Context, w *writer, stream string, begun func()) error {
	snap, pieces, ended, err := s.begin(ctx, stream)
	for try := 1; err != nil && try < maxTries && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded); try++ {
		if err = broker.Sleep(ctx, 50*time.Millisecond); err == nil {
			snap, pieces, ended, err = s.begin(ctx, stream)
		}
	}
	if err != nil {
		return err
	}
	defer snap.close()
	begun()
	description, err := json.Marshal(&snap.JSApiStreamRestoreRequest)
	if err == nil {
		err = w.add(stream+"/"+streamFile, description)
	}
	for number := 1; err == nil && len(pieces) > 0; number++ {
		err = w.add(fmt.Sprintf("%s/%08d", stream, number), pieces[0])
		if pieces = pieces[1:]; err == nil && len(pieces) == 0 && !ended {
			pieces, ended, err = snap.take(ctx, 1)
		}
	}
	return err
}

// begin reads as far as a failure can be cured by starting again. For the record
// that is past its consumers, one of which may vanish as it is read. A bucket is
// read whole, since a key that is changed meanwhile would be missing; every copy holds as much in memory anyway.
func (s Source) begin(ctx context.Context, stream string) (snap *snapshot, pieces [][]byte, ended bool, err error) {
	// The dispatcher makes its lanes' consumers anew at each start, and ingest keeps a position.
	withConsumers := stream == events.LogStream || stream == events.DeadStream
	if snap, err = startSnapshot(ctx, s.Broker.Conn, stream, withConsumers); err != nil {
		return nil, nil, false, err
	}
	if stream != stateStream && stream != configStream {
		pieces, ended, err = snap.take(ctx, 2)
	} else if pieces, ended, err = snap.take(ctx, math.MaxInt); err == nil {
		err = s.unchanged(ctx, snap)
	}
	if err != nil {
		snap.close()
	}
	return snap, pieces, ended, err
}

func (s Source) unchanged(ctx context.Context, snap *snapshot) error {
	stream, err := s.Broker.JS.Stream(ctx, snap.Config.Name)
	if err == nil && stream.CachedInfo().State.LastSeq != snap.State.LastSeq {
		return errChanged
	}
	return err
}
