package natsd

import (
	"fmt"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
)

// cacheLife is how long a stream keeps a block in memory after its last use.
// nats-server pins each block that was read as it was written for ten seconds,
// which is 400 MB at 10,000 deliveries a second. A second costs a stream that
// is written less often than that one read of its last block, a few milliseconds.
const cacheLife = time.Second

// shortenCaches gives cacheLife to the streams that s has and will have, until it stops.
func shortenCaches(s *server.Server, log zerolog.Logger) {
	for ; s.Running(); time.Sleep(cacheLife) {
		if err := setCacheLife(s); err != nil {
			log.Warn().Err(err).Msg("JetStream will use more memory under load")
			return
		}
	}
}

// setCacheLife counts for the blocks that are loaded from now on. nats-server has
// the setting, FileStoreConfig.CacheExpire, but no way to pass it, so this reaches
// for it under the server's own locks. A test fails if an upgrade moves it.
func setCacheLife(s *server.Server) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("this nats-server keeps its cache setting elsewhere: %v", cause)
		}
	}()
	account, err := s.LookupAccount(servicesAccount)
	if err != nil {
		return err
	}
	var jetStream, store reflect.Value
	var streams []reflect.Value
	locked(reflect.ValueOf(account).Elem(), func(account reflect.Value) { jetStream = account.FieldByName("js").Elem() })
	if !jetStream.IsValid() {
		return nil // JetStream is off, as on a full disk.
	}
	locked(jetStream, func(jetStream reflect.Value) {
		for _, stream := range jetStream.FieldByName("streams").Seq2() {
			streams = append(streams, stream.Elem())
		}
	})
	for _, stream := range streams {
		locked(stream, func(stream reflect.Value) { store = reflect.Indirect(stream.FieldByName("store").Elem()) })
		if !store.IsValid() || store.Type().Name() == "memStore" {
			continue
		}
		locked(store, setStoreCacheLife)
	}
	return nil
}

// setStoreCacheLife covers the blocks that a start has recovered too. Otherwise
// reading the registry would leave all of its bucket in memory.
func setStoreCacheLife(store reflect.Value) {
	config := field[server.FileStoreConfig](store, "fcfg")
	if config.CacheExpire == cacheLife {
		return
	}
	config.CacheExpire = cacheLife
	for _, block := range store.FieldByName("blks").Seq2() {
		locked(block.Elem(), func(block reflect.Value) { *field[time.Duration](block, "cexp") = cacheLife })
	}
}

func locked(object reflect.Value, use func(reflect.Value)) {
	mu := field[sync.RWMutex](object, "mu")
	mu.Lock()
	defer mu.Unlock()
	use(object)
}

// field panics unless object has a field of that name and type.
func field[T any](object reflect.Value, name string) *T {
	value := object.FieldByName(name)
	return reflect.NewAt(value.Type(), unsafe.Pointer(value.UnsafeAddr())).Interface().(*T) //nolint:gosec // The assertion checks the type.
}
