package backup

import (
	"bytes"
	"context"
	"crypto/rand"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
)

// interrupter calls interrupt once, when the archive has reached a size.
type interrupter struct {
	bytes.Buffer
	at        int
	interrupt func()
}

func (w *interrupter) Write(data []byte) (int, error) {
	if w.Len() < w.at && w.Len()+len(data) >= w.at {
		w.interrupt()
	}
	return w.Buffer.Write(data)
}

func TestKeysThatChangeDuringTheirSnapshotAreRestored(t *testing.T) {
	s := newSource(t)
	ctx, config := t.Context(), s.Broker.Config
	// Too much for NATS to read ahead, so that the snapshot has not reached the last keys.
	ballast := make([]byte, 512<<10)
	for i := range 48 {
		_, _ = rand.Read(ballast)
		_, err := config.Put(ctx, "ballast."+strconv.Itoa(i), ballast)
		require.NoError(t, err)
	}
	revision, err := config.Create(ctx, "updated", []byte("old"))
	require.NoError(t, err)
	archive := &interrupter{at: pieceBytes, interrupt: func() {
		_, err := config.Update(ctx, "updated", []byte("new"), revision)
		require.NoError(t, err)
		require.NoError(t, config.Delete(ctx, "ballast.0"))
		for i := range 4 { // More than one file of changes.
			_, err := config.Create(ctx, "created."+strconv.Itoa(i), ballast)
			require.NoError(t, err)
		}
	}}
	require.NoError(t, s.Write(ctx, archive))

	copied, err := restored(t, archive.Bytes()).KeyValue(ctx, broker.ConfigBucket)
	require.NoError(t, err)
	for key, want := range map[string][]byte{"updated": []byte("new"), "created.0": ballast, "created.3": ballast, "ballast.47": ballast} {
		entry, err := copied.Get(ctx, key)
		require.NoError(t, err, key)
		require.True(t, bytes.Equal(want, entry.Value()), key)
	}
	_, err = copied.Get(ctx, "ballast.0")
	require.ErrorIs(t, err, jetstream.ErrKeyNotFound)
}

func TestNoKeyIsMissingFromABucketThatNeverRests(t *testing.T) {
	const writers, keysEach = 4, 25
	s := newSource(t)
	for writer := range writers {
		// As in the registry, a change is two writes in a row.
		put := func(ctx context.Context, turn int) error {
			_, err := s.Broker.Config.PutString(ctx, strconv.Itoa(writer*keysEach+turn/2%keysEach), "value")
			return err
		}
		for turn := range 2 * keysEach {
			require.NoError(t, put(t.Context(), turn))
		}
		repeat(t, put)
	}
	for range 10 {
		var archive bytes.Buffer
		require.NoError(t, s.Write(t.Context(), &archive))
		require.EqualValues(t, writers*keysEach, messages(t, restored(t, archive.Bytes()), configStream))
	}
}

func TestChangesToAnythingButABucketAreRefused(t *testing.T) {
	l := &loader{begun: streams}
	require.ErrorContains(t, l.change(t.Context(), streams[2], nil), "changes belong to no bucket")
	require.ErrorContains(t, l.change(t.Context(), configStream, []byte("{\n")), "the backup is damaged")
}
