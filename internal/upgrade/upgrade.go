// Package upgrade brings what an earlier release stored to [datadir.Format], before the streams are opened.
//
// In format 1, HOOKLINE_RETRY was a work queue and the dispatcher read the record through a
// durable consumer. Nothing in them is converted: the dispatcher rebuilds its queues from the record.
//
//  1. Wait until no older copy runs. They check the format only as they start.
//  2. Stamp the data dir and then the streams, so that none starts again.
//  3. Look for older copies again: one may have started just before the stamp.
//  4. Delete the consumer, its checkpoint, and last the work queue.
//
// No copy of this format gets past here while the work queue exists. So the work queue
// marks an upgrade as unfinished after a crash, and while it exists every running copy is older.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/external"
)

// What format 1 kept, besides its work queue.
const (
	oldConsumer   = "dispatcher"
	oldCheckpoint = "dispatcher-tails"
)

// Upgrade is one copy's part in the upgrade. Several copies may run theirs at once.
type Upgrade struct {
	Dir *datadir.Dir
	// Shared is set on an external NATS, which other copies may use.
	Shared bool

	// unnamed is set once NATS has not listed its connections. It logs each request that it forbids.
	unnamed bool
}

// Run refuses a newer format, and only stamps the data dir if the streams need nothing.
// While older copies run it returns an [*OlderCopiesError], and may be called again.
func (u *Upgrade) Run(ctx context.Context, js jetstream.JetStream) error {
	found, err := inspect(ctx, js)
	if err != nil {
		return err
	}
	if !found.outdated() {
		return u.Dir.Stamp()
	}
	if err := u.checkAlone(ctx, js); err != nil {
		return err
	}
	if err := u.Dir.Stamp(); err != nil {
		return err
	}
	if found.format.Version < datadir.Format {
		if err := stamp(ctx, js, found.format); broker.IsConflict(err) {
			return u.Run(ctx, js)
		} else if err != nil {
			return fmt.Errorf("stamp the streams' format: %w", err)
		}
		if err := u.checkAlone(ctx, js); err != nil {
			return err
		}
	}
	if err := dropCheckpoints(ctx, js); err != nil {
		return err
	}
	if found.workQueue == nil {
		return nil
	}
	return u.dropWorkQueue(ctx, js, found.workQueue.Replicas)
}

// stored is what tells one format's streams from another's.
type stored struct {
	format external.Format
	// workQueue is nil unless HOOKLINE_RETRY is one.
	workQueue *jetstream.StreamConfig
}

func (s stored) outdated() bool { return s.format.Version == 1 || s.workQueue != nil }

func inspect(ctx context.Context, js jetstream.JetStream) (s stored, err error) {
	if s.format, err = external.ReadFormat(ctx, js); err != nil {
		return s, err
	}
	s.workQueue, err = findWorkQueue(ctx, js)
	return s, err
}

func findWorkQueue(ctx context.Context, js jetstream.JetStream) (*jetstream.StreamConfig, error) {
	stream, err := js.Stream(ctx, broker.RetryStream)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", broker.RetryStream, err)
	case stream.CachedInfo().Config.Retention != jetstream.WorkQueuePolicy:
		return nil, nil
	}
	return &stream.CachedInfo().Config, nil
}

// checkAlone returns an [*OlderCopiesError] while older copies run.
func (u *Upgrade) checkAlone(ctx context.Context, js jetstream.JetStream) error {
	if !u.Shared {
		return nil
	}
	running, err := countCopies(ctx, js)
	if err != nil || running == 0 {
		return err
	}
	// If another copy has finished the upgrade meanwhile, those that were counted are not older.
	if found, err := inspect(ctx, js); err != nil || !found.outdated() {
		return err
	}
	older := &OlderCopiesError{Count: running, Roles: heldRoles(ctx, js)}
	if !u.unnamed {
		var answered bool
		older.Connections, answered = listConnections(ctx, js.Conn())
		u.unnamed = !answered
	}
	return older
}

// stamp fails if somebody else has stamped since old was read.
func stamp(ctx context.Context, js jetstream.JetStream, old external.Format) error {
	state, err := js.KeyValue(ctx, broker.StateBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil // An older copy was stopped as it created the streams. They are stamped once they all exist.
	} else if err != nil {
		return err
	}
	if version := []byte(strconv.Itoa(datadir.Format)); old.Revision == 0 {
		_, err = state.Create(ctx, external.FormatKey, version)
	} else {
		_, err = state.Update(ctx, external.FormatKey, version, old.Revision)
	}
	return err
}

// dropCheckpoints needs no lease, since this format never makes what it deletes.
func dropCheckpoints(ctx context.Context, js jetstream.JetStream) error {
	err := js.DeleteConsumer(ctx, events.LogStream, oldConsumer)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("delete the consumer %s: %w", oldConsumer, err)
	}
	state, err := js.KeyValue(ctx, broker.StateBucket)
	if err == nil {
		err = state.Delete(ctx, oldCheckpoint)
	}
	if err != nil && !errors.Is(err, jetstream.ErrBucketNotFound) {
		return fmt.Errorf("delete %s: %w", oldCheckpoint, err)
	}
	return nil
}

// deleteTimeout allows for a queue of many gigabytes, with a consumer for each of thousands of webhooks.
const deleteTimeout = 5 * time.Minute

// dropWorkQueue looks and deletes under a lease. JetStream deletes by name alone, so a
// copy that acted on an earlier look would delete the stream that another has made anew.
func (u *Upgrade) dropWorkQueue(ctx context.Context, js jetstream.JetStream, replicas int) error {
	drop := func(ctx context.Context, confirm func() error) error {
		if queue, err := findWorkQueue(ctx, js); queue == nil {
			return err
		}
		if err := confirm(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
		defer cancel()
		if err := js.DeleteStream(ctx, broker.RetryStream); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("delete %s: %w", broker.RetryStream, err)
		}
		return nil
	}
	if !u.Shared {
		return drop(ctx, func() error { return nil })
	}
	return withLease(ctx, js, replicas, drop)
}
