package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	logPosition  = "position.ingest-log"
	saveInterval = 250 * time.Millisecond
)

// checkpoint says that events up to one position are fanned out, and that the
// facts of later ones lie past a position of the record. It is saved lazily;
// the next run reads what it missed from the record.
type checkpoint struct{ events, log uint64 }

func loadCheckpoint(ctx context.Context, b *broker.Broker) (at checkpoint, err error) {
	if at.events, _, err = b.Events.Resume(ctx, broker.IngestPosition); err != nil {
		return at, err
	}
	at.log, _, err = b.Log.Resume(ctx, logPosition)
	return at, err
}

// earlier holds the facts that an earlier run wrote past its checkpoint.
type earlier struct {
	ids map[uuid.UUID]bool
	// newest is their latest time. No event stored after it has a fact among them.
	newest time.Time
}

// writtenSince reads ingest's kinds of fact past a position of the record.
func writtenSince(ctx context.Context, b *broker.Broker, position uint64) (earlier, error) {
	state, err := b.Log.State(ctx)
	if err != nil || state.Msgs == 0 {
		return earlier{}, err
	}
	written := earlier{ids: map[uuid.UUID]bool{}}
	subjects := []string{events.LogSubject("*", events.TypeDeliveryRequested), events.LogPrefix + "*.event.*"}
	err = b.Log.Follow(ctx, broker.Range{Subjects: subjects, After: position, Through: state.LastSeq}, func(batch []broker.Message) error {
		for _, m := range batch {
			if fact, err := events.Decode(m.Data); err == nil {
				written.ids[fact.ID] = true
				if fact.Time.After(written.newest) {
					written.newest = fact.Time
				}
			}
		}
		return nil
	})
	return written, err
}

// saver stores the checkpoint beside the work, a few times a second.
type saver struct {
	changed chan struct{}
	cancel  context.CancelFunc
	done    chan struct{}

	mu sync.Mutex
	at checkpoint
}

func startSaver(ctx context.Context, b *broker.Broker, at checkpoint, log zerolog.Logger) *saver {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &saver{changed: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}), at: at}
	signal(s.changed) // A checkpoint that was moved back must not wait for the next event.
	go func() {
		defer close(s.done)
		for last := false; !last; {
			select {
			case <-s.changed:
				last = broker.Sleep(ctx, saveInterval) != nil
			case <-ctx.Done():
				last = true
			}
			if err := s.save(context.WithoutCancel(ctx), b); err != nil {
				log.Warn().Err(err).Msg("could not save the checkpoint")
				signal(s.changed)
			}
		}
	}()
	return s
}

func (s *saver) save(ctx context.Context, b *broker.Broker) error {
	s.mu.Lock()
	at := s.at
	s.mu.Unlock()
	// In this order, a crash in between only makes the next run read more of the record.
	if err := b.SavePosition(ctx, broker.IngestPosition, at.events); err != nil {
		return err
	}
	return b.SavePosition(ctx, logPosition, at.log)
}

func (s *saver) set(at checkpoint) {
	s.mu.Lock()
	s.at = at
	s.mu.Unlock()
	signal(s.changed)
}

// stop saves once more.
func (s *saver) stop() {
	s.cancel()
	<-s.done
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
