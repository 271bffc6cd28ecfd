package natsd

import (
	"path/filepath"
	"reflect"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
)

// groupedStreams take nearly all writes.
var groupedStreams = []string{events.EventsStream, events.LogStream, events.PayloadStream}

// GroupSyncs lets the events, the record and the sealed payloads each share one fsync among all the messages that came
// since the last. The server then acknowledges and hands out their messages before they are
// synced. So nothing is sent to a client on the port until they are, and a client in this process
// must call [Server.Sync] before it relies on one. It needs SyncAlways, and the streams must exist.
func (s *Server) GroupSyncs() error {
	s.grouped = true
	return s.current.Load().groupSyncs()
}

// Sync returns once a stream is on disk as far as a sequence that it has stored.
func (s *Server) Sync(stream string, through uint64) error {
	if found := s.current.Load().syncer(stream); found != nil {
		return found.sync(through)
	}
	return nil // The server has synced it.
}

// SyncEach has the server sync each write to a stream itself, until end is called.
// A purge needs that: it notes the stream's last sequence in one file, and then removes others.
func (s *Server) SyncEach(stream string) (end func()) {
	found := s.current.Load().syncer(stream)
	if found == nil {
		return func() {}
	}
	locked(found.store, func(store reflect.Value) { setSyncEach(store, true) })
	return func() { locked(found.store, func(store reflect.Value) { setSyncEach(store, false) }) }
}

func (i *instance) syncer(stream string) *syncer {
	found, _ := i.syncers.Load(stream)
	s, _ := found.(*syncer)
	return s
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
				locked(store, func(store reflect.Value) {
					s.attach(store)
					i.syncers.Store(stream, s)
					setSyncEach(store, false)
				})
			}
		}
		return err
	})
}

// syncForClients syncs all that is stored now, and that a client on the port could learn of.
func (i *instance) syncForClients() error {
	// The services have one connection. Any other in their account is an auditor's, and only those can read the record.
	audited := i.services.NumLocalConnections() > 1
	var syncing errgroup.Group
	if record := i.syncer(events.LogStream); record != nil && audited {
		syncing.Go(record.syncStored)
	}
	if published := i.syncer(events.EventsStream); published != nil {
		if err := published.syncStored(); err != nil {
			return err
		}
	}
	return syncing.Wait()
}
