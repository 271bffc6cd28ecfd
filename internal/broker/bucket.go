package broker

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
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

// Values returns what State holds below a prefix, by key. The caller must be the only one to write there.
// The bucket's own Watch would end where its replica does.
func (b *Broker) Values(ctx context.Context, prefix string) (map[string][]byte, error) {
	const subjectPrefix = "$KV." + StateBucket + "."
	state, err := b.stateStream.State(ctx)
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	err = b.stateStream.Follow(ctx, Range{Subjects: []string{subjectPrefix + prefix + ">"}, Through: state.LastSeq}, Each(func(m Message) error {
		values[strings.TrimPrefix(m.Subject, subjectPrefix)] = m.Data
		return nil
	}))
	maps.DeleteFunc(values, func(_ string, value []byte) bool { return len(value) == 0 }) // The markers of deleted keys.
	return values, err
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
