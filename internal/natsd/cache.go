package natsd

import (
	"reflect"
	"time"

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

// setCacheLife counts for the blocks that are loaded from now on.
func setCacheLife(s *server.Server) error {
	return reach(func() error {
		stores, err := fileStores(s)
		for _, store := range stores {
			locked(store, setStoreCacheLife)
		}
		return err
	})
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
