package natsd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
)

// groupedStreams take nearly all writes.
var groupedStreams = []string{events.EventsStream, events.LogStream}

// GroupSyncs lets the events and the record share one fsync among all the messages that came
// since the last. The server then acknowledges and hands out their messages before they are
// synced. So nothing is sent to a client on the port until they are, and a client in this process
// must call [Server.Sync] before it relies on one. It needs SyncAlways, and the streams must exist.
func (s *Server) GroupSyncs() error {
	s.grouped = true
	return s.current.Load().groupSyncs()
}

// Sync returns once a stream is on disk as far as a sequence that it has stored.
func (s *Server) Sync(stream string, through uint64) error {
	if found, ok := s.current.Load().syncers.Load(stream); ok {
		return found.(*syncer).sync(through)
	}
	return nil // The server has synced it.
}

// syncTails comes before a start. What a killed process had not synced is
// recovered all the same, and a second copy of it is answered as a duplicate.
func syncTails(dir string) error {
	for _, stream := range groupedStreams {
		if err := syncNewestBlocks(filepath.Join(dir, "jetstream", servicesAccount, "streams", stream, "msgs")); err != nil {
			return err
		}
	}
	return nil
}

func (i *instance) groupSyncs() error {
	return reach(func() error {
		stores, err := fileStores(i.Server)
		for _, stream := range groupedStreams {
			if store, ok := stores[stream]; ok {
				s := &syncer{store: store, batches: stream == events.EventsStream, syncFile: syncFile, log: i.log}
				i.syncers.Store(stream, s)
				locked(store, s.takeOver)
			}
		}
		return err
	})
}

// syncAll syncs all that is stored now.
func (i *instance) syncAll() error {
	var syncing errgroup.Group
	for _, each := range i.syncers.Range {
		s := each.(*syncer)
		if through := s.stored.Load(); through > s.synced.Load() {
			syncing.Go(func() error { return s.sync(through) })
		}
	}
	return syncing.Wait()
}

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

// takeOver puts the store in the mode that the server uses where a Raft log makes messages durable.
// The store then still syncs any file that it rewrites. An update of the stream puts it back, which is only slower.
func (s *syncer) takeOver(store reflect.Value) {
	last := field[server.StreamState](store, "state").LastSeq
	s.dir, s.block = filepath.Join(field[server.FileStoreConfig](store, "fcfg").StoreDir, "msgs"), lastBlock(store)
	s.lastHeader = field[[]byte](reflect.ValueOf(&s.last).Elem(), "hdr")
	s.synced.Store(last)
	s.stored.Store(last)

	notify := field[server.StorageUpdateHandler](store, "scb")
	stream := *notify
	*notify = func(msgs, size int64, sequence uint64, subject string) {
		if msgs > 0 {
			s.noteStored(sequence)
		}
		stream(msgs, size, sequence, subject)
	}
	field[atomic.Bool](store, "syncOnFlush").Store(true)
	field[atomic.Bool](store, "syncAlways").Store(false)
}

func lastBlock(store reflect.Value) uint64 {
	return store.FieldByName("lmb").Elem().FieldByName("index").Uint()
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

func (s *syncer) sync(through uint64) error {
	if through <= s.synced.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if through <= s.synced.Load() || s.failed != nil {
		return s.failed
	}
	through = max(through, s.stored.Load())
	var last uint64
	locked(s.store, func(store reflect.Value) { last = lastBlock(store) })
	for block := s.block; block <= last; block++ {
		if err := s.syncFile(blockFile(s.dir, block)); err != nil && !errors.Is(err, fs.ErrNotExist) { // Retention removes blocks.
			s.failed = fmt.Errorf("sync: %w", err)
			s.log.Errorf("Critical write error: %v", s.failed)
			return s.failed
		}
	}
	s.block = last
	s.synced.Store(through)
	return nil
}

const blockSuffix = ".blk"

func blockFile(dir string, number uint64) string {
	return filepath.Join(dir, strconv.FormatUint(number, 10)+blockSuffix)
}

// syncNewestBlocks syncs more than a writer gets ahead of its syncs.
func syncNewestBlocks(dir string) error {
	const newest = 8
	files, _ := fs.Glob(os.DirFS(dir), "*"+blockSuffix) // The pattern is well formed.
	var numbers []uint64
	for _, file := range files {
		if number, err := strconv.ParseUint(strings.TrimSuffix(file, blockSuffix), 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	for _, number := range numbers[max(0, len(numbers)-newest):] {
		if err := syncFile(blockFile(dir, number)); err != nil {
			return err
		}
	}
	return nil
}

func syncFile(name string) error {
	file, err := os.Open(name) //nolint:gosec // The server's own.
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
