package natsd

import (
	"reflect"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

func TestOldAndNewBlocksGetTheShortCacheLife(t *testing.T) {
	s, err := Start(Config{Dir: t.TempDir(), PublisherPassword: "publisher", AuditorPassword: "auditor"})
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	conn, err := nats.Connect("", s.ClientOptions()...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	for name, storage := range map[string]jetstream.StorageType{"file": jetstream.FileStorage, "memory": jetstream.MemoryStorage} {
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Storage: storage})
		require.NoError(t, err)
	}

	require.NoError(t, setCacheLife(s.current.Load().Server))
	for range 3 { // More than a block.
		_, err = js.Publish(t.Context(), "file", make([]byte, 4<<20))
		require.NoError(t, err)
	}

	account, err := s.current.Load().LookupAccount(servicesAccount)
	require.NoError(t, err)
	stream := reflect.ValueOf(account).Elem().FieldByName("js").Elem().FieldByName("streams").MapIndex(reflect.ValueOf("file"))
	blocks := stream.Elem().FieldByName("store").Elem().Elem().FieldByName("blks")
	require.Greater(t, blocks.Len(), 1)
	for _, block := range blocks.Seq2() {
		require.EqualValues(t, cacheLife, block.Elem().FieldByName("cexp").Int())
	}
}
