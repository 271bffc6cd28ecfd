package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// bucketBlock is the size of the files in which nats-server keeps a bucket.
	bucketBlock = 4 << 20
	paddingKey  = "padding"
)

// Keys returns every key that a bucket has a message for, those that were deleted included.
func (b *Broker) Keys(ctx context.Context, bucket jetstream.KeyValue) ([]string, error) {
	stream, err := b.JS.Stream(ctx, "KV_"+bucket.Bucket())
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", bucket.Bucket(), err)
	}
	return b.Reader(stream).below(ctx, "$KV."+bucket.Bucket()+".")
}

// below returns the subjects that begin with prefix, sorted and without it.
func (s *Stream) below(ctx context.Context, prefix string) ([]string, error) {
	subjects, err := s.Subjects(ctx, prefix+">")
	keys := slices.Sorted(maps.Keys(subjects))
	for i, subject := range keys {
		keys[i] = strings.TrimPrefix(subject, prefix)
	}
	return keys, err
}

// Values returns what State holds below a prefix, by key. The bucket's own Watch would end where its replica does.
func (b *Broker) Values(ctx context.Context, prefix string) (map[string][]byte, error) {
	keys, err := b.Keys(ctx, b.State)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	values := map[string][]byte{}
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(maxAsks)
	for _, key := range slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) }) {
		reading.Go(func() error {
			entry, err := b.State.Get(ctx, key)
			if errors.Is(err, jetstream.ErrKeyNotFound) {
				return nil
			} else if err != nil {
				return fmt.Errorf("read %s: %w", key, err)
			}
			mu.Lock()
			defer mu.Unlock()
			values[key] = entry.Value()
			return nil
		})
	}
	return values, reading.Wait()
}

// EndBlock makes JetStream begin a new file for a bucket.
//
// An overwritten value stays in its file for as long as another key lives there, and a bucket
// refuses to erase a message. But once every key has been written again, the earlier files are deleted.
func (b *Broker) EndBlock(ctx context.Context, bucket jetstream.KeyValue) (err error) {
	// It is JSON, since the registry reads every value of its bucket.
	padding := append(bytes.Repeat([]byte(" "), min(256<<10, int(b.Conn.MaxPayload())/2)), "{}"...)
	for written := 0; written <= bucketBlock && err == nil; written += len(padding) {
		_, err = bucket.Put(ctx, paddingKey, padding)
	}
	if err == nil {
		err = bucket.Delete(ctx, paddingKey)
	}
	if err != nil {
		return fmt.Errorf("write to bucket %s: %w", bucket.Bucket(), err)
	}
	return nil
}
