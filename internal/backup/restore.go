package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/external"
)

// pieceTimeout allows for a server that syncs each message that it restores.
const pieceTimeout = 5 * time.Minute

// loader sends an archive's streams to JetStream, one after another.
type loader struct {
	js       jetstream.JetStream
	replicas int
	waiting  func(reason error)
	// begun names the streams that this restore has created.
	begun []string
	// subject takes the pieces of the last of them, and is empty once that is complete.
	subject string
}

// load restores a verified archive, and removes its streams again if it fails.
func (t Target) load(ctx context.Context, js jetstream.JetStream, m Manifest, archive io.ReadSeeker) error {
	if version := js.Conn().ConnectedServerVersion(); external.OlderSeries(version, m.NATSVersion) {
		return fmt.Errorf("the backup was made on nats-server %s, whose snapshots %s may not read; upgrade the NATS server first", m.NATSVersion, version)
	}
	for _, name := range slices.Concat(streams, queues) {
		if _, err := js.Stream(ctx, name); err == nil {
			return fmt.Errorf("the NATS account already has the stream %s; restore into one that no Hookline has used", name)
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("look for %s: %w", name, err)
		}
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("read the backup again: %w", err)
	}
	plain, err := t.open(archive)
	if err != nil {
		return err
	}
	l := &loader{js: js, replicas: t.NATS.Replicas, waiting: t.Waiting}
	_, err = read(plain, func(name string, content []byte) error {
		switch {
		case path.Base(name) == streamFile:
			return l.begin(ctx, content)
		case path.Ext(name) == changesSuffix:
			return l.change(ctx, path.Dir(name), content)
		}
		return l.send(ctx, content)
	})
	if err == nil {
		err = l.finish(ctx)
	}
	if err == nil && !slices.Equal(l.begun, m.Streams) {
		err = fmt.Errorf("the backup is damaged: it holds the streams %q, not %q", l.begun, m.Streams)
	}
	if err == nil && !slices.Contains(l.begun, broker.RetryStream) {
		l.begun = append(l.begun, queues...)
		err = external.NameLimit(broker.CreateQueues(ctx, js, l.replicas), 0)
	}
	if err != nil {
		return errors.Join(err, l.undo(context.WithoutCancel(ctx)))
	}
	return nil
}

func (l *loader) begin(ctx context.Context, description []byte) error {
	if err := l.finish(ctx); err != nil {
		return err
	}
	var request server.JSApiStreamRestoreRequest
	if err := json.Unmarshal(description, &request); err != nil {
		return fmt.Errorf("the backup is damaged: %w", err)
	}
	name := request.Config.Name
	if !slices.Contains(streams, name) && !slices.Contains(queues, name) {
		return fmt.Errorf("the backup holds the stream %.80q, which is not Hookline's", name)
	}
	request.Config.Replicas, request.Config.Placement = l.replicas, nil
	var answer server.JSApiStreamRestoreResponse
	if err := call(ctx, l.js.Conn(), fmt.Sprintf(server.JSApiStreamRestoreT, name), request, &answer); err != nil {
		return fmt.Errorf("restore %s: %w", name, external.NameLimit(err, request.Config.Duplicates))
	}
	l.begun, l.subject = append(l.begun, name), answer.DeliverSubject
	return nil
}

func (l *loader) send(ctx context.Context, piece []byte) error {
	if l.subject == "" {
		return errors.New("the backup is damaged: a piece belongs to no stream")
	}
	ctx, cancel := context.WithTimeout(ctx, pieceTimeout)
	defer cancel()
	if err := exchange(ctx, l.js.Conn(), l.subject, piece, &server.JSApiStreamCreateResponse{}); err != nil {
		return fmt.Errorf("restore %s: %w", l.begun[len(l.begun)-1], err)
	}
	return nil
}

func (l *loader) change(ctx context.Context, stream string, lines []byte) error {
	if !slices.Contains(buckets, stream) || !slices.Contains(l.begun, stream) {
		return errors.New("the backup is damaged: changes belong to no bucket")
	}
	if err := l.finish(ctx); err != nil {
		return err
	}
	return applyChanges(ctx, l.js, stream, lines)
}

// finish returns once every replica holds the stream.
func (l *loader) finish(ctx context.Context) error {
	if l.subject == "" {
		return nil
	}
	if err := l.send(ctx, nil); err != nil {
		return err
	}
	l.subject = ""
	name := l.begun[len(l.begun)-1]
	for began := time.Now(); !l.replicated(ctx, name); {
		if err := broker.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
		switch waited := time.Since(began); {
		case waited > time.Hour || l.js.Conn().IsClosed():
			return fmt.Errorf("restore %s: its replicas did not catch up", name)
		case waited > external.RemindInterval:
			l.waiting(fmt.Errorf("a replica of %s is down or still catching up", name))
		}
	}
	return nil
}

func (l *loader) replicated(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stream, err := l.js.Stream(ctx, name)
	if err != nil || l.replicas == 1 {
		return err == nil
	}
	cluster := stream.CachedInfo().Cluster
	return cluster != nil && cluster.Leader != "" && len(cluster.Replicas) == l.replicas-1 &&
		!slices.ContainsFunc(cluster.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current || peer.Lag > 0 })
}

func (l *loader) undo(ctx context.Context) error {
	for _, name := range l.begun {
		if err := l.js.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("delete the streams %q before you try again: %w", l.begun, err)
		}
	}
	return nil
}
