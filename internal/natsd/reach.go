package natsd

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
)

// nats-server has settings that it gives an embedding program no way to pass. The helpers
// here reach for them by reflection, under the server's own locks. Tests fail if an upgrade moves one.

// reach turns the panic of a field that has moved into an error.
func reach(use func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("this nats-server is built otherwise than expected: %v", cause)
		}
	}()
	return use()
}

// fileStores returns the store of each stream that is on disk, by the stream's name.
func fileStores(s *server.Server) (map[string]reflect.Value, error) {
	account, err := s.LookupAccount(servicesAccount)
	if err != nil {
		return nil, err
	}
	var jetStream, store reflect.Value
	locked(reflect.ValueOf(account).Elem(), func(account reflect.Value) { jetStream = account.FieldByName("js").Elem() })
	streams, stores := map[string]reflect.Value{}, map[string]reflect.Value{}
	if !jetStream.IsValid() {
		return stores, nil // JetStream is off, as on a full disk.
	}
	locked(jetStream, func(jetStream reflect.Value) {
		for name, stream := range jetStream.FieldByName("streams").Seq2() {
			streams[name.String()] = stream.Elem()
		}
	})
	for name, stream := range streams {
		locked(stream, func(stream reflect.Value) { store = reflect.Indirect(stream.FieldByName("store").Elem()) })
		if store.IsValid() && store.Type().Name() != "memStore" {
			stores[name] = store
		}
	}
	return stores, nil
}

func locked(object reflect.Value, use func(reflect.Value)) {
	mu := field[sync.RWMutex](object, "mu")
	mu.Lock()
	defer mu.Unlock()
	use(object)
}

// field panics unless object has a field of that name and type.
func field[T any](object reflect.Value, name string) *T {
	return pointerTo[*T](object.FieldByName(name))
}

// pointerTo panics unless a pointer to value is a T.
func pointerTo[T any](value reflect.Value) T {
	return reflect.NewAt(value.Type(), unsafe.Pointer(value.UnsafeAddr())).Interface().(T) //nolint:gosec // The assertion checks the type.
}
