package natsd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
)

// syncer syncs one stream's messages in the server's stead.
type syncer struct {
	store reflect.Value
	// batches means that publishers may send the stream atomic batches.
	batches  bool
	syncFile func(name string) error
	log      *logger
	// stored and synced are sequences.
	stored, synced atomic.Uint64
	// last is the buffer of endsBatch, which the stream calls for one message at a time.
	last       server.StoreMsg
	lastHeader *[]byte

	// mu is held for the length of an fsync. Whoever waits for it shares the next.
	mu  sync.Mutex
	dir string
	// block is the number of the oldest file that may hold unsynced messages.
	block uint64
	// failed stays set, because the system may report a lost write only once.
	failed error
}

// attach needs the store's lock.
func (s *syncer) attach(store reflect.Value) {
	end, _ := endOf(store) // A store that has failed takes no more messages.
	s.dir, s.block = filepath.Join(field[server.FileStoreConfig](store, "fcfg").StoreDir, "msgs"), end.block
	s.lastHeader = field[[]byte](reflect.ValueOf(&s.last).Elem(), "hdr")
	s.synced.Store(end.sequence)
	s.stored.Store(end.sequence)

	notify := field[server.StorageUpdateHandler](store, "scb")
	stream := *notify
	*notify = func(msgs, size int64, sequence uint64, subject string) {
		if msgs > 0 {
			s.noteStored(sequence)
		}
		stream(msgs, size, sequence, subject)
	}
}

// setSyncEach needs the store's lock. Off is the mode that the server uses where a Raft
// log makes messages durable: the store then syncs only the files that it rewrites.
func setSyncEach(store reflect.Value, on bool) {
	*field[bool](store, "logBacked") = !on
	field[atomic.Bool](store, "syncOnFlush").Store(!on)
	field[atomic.Bool](store, "syncAlways").Store(on)
}

// end is how far a store has written.
type end struct{ sequence, block uint64 }

// endOf needs the store's lock. It fails once the store's own sync has. A store that has stopped,
// or failed to write, can still be synced, so that clients go on being answered on a full disk.
func endOf(store reflect.Value) (at end, err error) {
	at.sequence = field[server.StreamState](store, "state").LastSeq
	if blocks := store.FieldByName("blks"); blocks.Len() > 0 {
		at.block = blocks.Index(blocks.Len() - 1).Elem().FieldByName("index").Uint()
	}
	if failure, ok := errors.AsType[*fs.PathError](*field[error](store, "werr")); ok && failure.Op == "sync" {
		return at, failure
	}
	return at, nil
}

func (s *syncer) end() (at end, err error) {
	locked(s.store, func(store reflect.Value) { at, err = endOf(store) })
	return at, err
}

// noteStored syncs an atomic batch at once. The server is about to drop
// the copy from which it would complete the batch after a power cut.
func (s *syncer) noteStored(sequence uint64) {
	s.stored.Store(sequence)
	if s.batches && s.endsBatch(sequence) {
		_ = s.sync(sequence) // After a failure nobody is answered.
	}
}

func (s *syncer) endsBatch(sequence uint64) bool {
	_, err := pointerTo[server.StreamStore](s.store).LoadMsg(sequence, &s.last)
	return err != nil || bytes.Contains(*s.lastHeader, []byte(server.JSBatchCommit))
}

func (s *syncer) syncStored() error { return s.sync(s.stored.Load()) }

func (s *syncer) sync(through uint64) error {
	if through <= s.synced.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if through <= s.synced.Load() {
		return nil
	}
	end, err := s.end()
	if err := cmp.Or(s.failed, err); err != nil {
		return err
	} else if through > end.sequence {
		return fmt.Errorf("sync: message %d did not survive the server's restart", through)
	}
	for block := s.block; block <= end.block; block++ {
		if err := s.syncFile(blockFile(s.dir, block)); err != nil && !errors.Is(err, fs.ErrNotExist) { // Retention removes blocks.
			s.failed = fmt.Errorf("sync: %w", err)
			s.log.Errorf("Critical write error: %v", s.failed)
			return s.failed
		}
	}
	// The store syncs once a second too, and may have been the one to hear of a lost write.
	if _, err := s.end(); err != nil {
		return err
	}
	s.block = end.block
	s.synced.Store(end.sequence)
	return nil
}
