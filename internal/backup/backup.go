package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/roles"
)

const (
	stateStream  = "KV_" + broker.StateBucket
	configStream = "KV_" + broker.ConfigBucket
	// pauseTimeout allows for a purge that is under way, or for a short backup before this one.
	pauseTimeout = 90 * time.Second
	maxTries     = 20
)

var (
	buckets = []string{stateStream, configStream}
	// streams are in the order of the archive. Work goes on while they are copied, so each
	// comes before those that it points into: positions before the record, and the record
	// before the events and payloads that it names. All but the buckets only grow while retention is held.
	streams = []string{stateStream, configStream, events.LogStream, events.EventsStream, events.PayloadStream, events.DeadStream}
	// queues are a view of the record. Only archives of format 1 hold them.
	queues = []string{broker.RetryStream, broker.ProgressStream}
)

// Source is a running Hookline.
type Source struct {
	Broker  *broker.Broker
	Roles   *roles.Roles
	Version string
	// Generated are the credentials to put in the archive.
	Generated datadir.Credentials
}

// Write streams an archive of everything that was accepted before the call.
// Only retention pauses for it.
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
	pausing, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	// Held to the end, this role also keeps two backups apart.
	resume, err := s.Roles.Borrow(pausing, roles.Retention, lost)
	if err != nil {
		return fmt.Errorf("%w; is another backup running?", err)
	}
	defer resume()
	for _, stream := range streams {
		last, err := s.writeSnapshot(ctx, w, stream)
		if err == nil && slices.Contains(buckets, stream) {
			err = s.writeChanges(ctx, w, stream, last)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", stream, err)
		}
	}
	return nil
}

// writeSnapshot returns the sequence at which the snapshot ends.
func (s Source) writeSnapshot(ctx context.Context, w *writer, stream string) (last uint64, err error) {
	snap, pieces, ended, err := s.begin(ctx, stream)
	for try := 1; err != nil && try < maxTries && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded); try++ {
		if err = broker.Sleep(ctx, 50*time.Millisecond); err == nil {
			snap, pieces, ended, err = s.begin(ctx, stream)
		}
	}
	if err != nil {
		return 0, err
	}
	defer snap.close()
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
	return snap.State.LastSeq, err
}

// begin reads as far as a failure can be cured by starting again: past the
// stream's consumers, since NATS gives up if one of them vanishes as it is read.
func (s Source) begin(ctx context.Context, stream string) (snap *snapshot, pieces [][]byte, ended bool, err error) {
	// Hookline keeps its own positions in the state bucket, but auditors may keep theirs in durable consumers.
	withConsumers := stream == events.LogStream || stream == events.DeadStream
	if snap, err = startSnapshot(ctx, s.Broker.Conn, stream, withConsumers); err != nil {
		return nil, nil, false, err
	}
	if pieces, ended, err = snap.take(ctx, 2); err != nil {
		snap.close()
	}
	return snap, pieces, ended, err
}
