package backup

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/roles"
)

func newSource(t *testing.T) Source {
	b := brokertest.New(t)
	return Source{Broker: b, Roles: roles.New(b, metrics.New().RoleActive)}
}

func TestAKeyThatChangesDuringItsSnapshotIsNoticed(t *testing.T) {
	s := newSource(t)
	snap, _, _, err := s.begin(t.Context(), configStream)
	require.NoError(t, err)
	defer snap.close()
	_, err = s.Broker.Config.PutString(t.Context(), "key", "new")
	require.NoError(t, err)
	require.ErrorIs(t, s.unchanged(t.Context(), snap), errChanged)
}

type failsAfter struct{ room int }

func (w *failsAfter) Write(data []byte) (int, error) {
	if w.room -= len(data); w.room < 0 {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

func TestAReaderThatLeavesFreesEveryRole(t *testing.T) {
	s := newSource(t)
	require.ErrorIs(t, s.Write(t.Context(), &failsAfter{3000}), io.ErrClosedPipe)
	require.NoError(t, s.Write(t.Context(), io.Discard), "the next backup needs them all")
}

func TestARestoreThatFailsLeavesNothing(t *testing.T) {
	s := newSource(t)
	var whole bytes.Buffer
	require.NoError(t, s.Write(t.Context(), &whole))
	// Sound as an archive, but its last snapshot is not one.
	files := []string{manifestFile, `{"format":1,"streams":["` + streams[0] + `"]}`}
	m, err := read(&whole, func(name string, content []byte) error {
		files = append(files, name, string(content))
		return nil
	})
	require.NoError(t, err)
	files[len(files)-1] = strconv.Quote("not a snapshot")
	broken := archiveOf(t, files...)

	dir := filepath.Join(t.TempDir(), "data")
	_, err = Target{DataDir: dir, NATS: external.Flags{Replicas: 1}}.Restore(t.Context(), bytes.NewReader(broken))
	require.ErrorContains(t, err, "restore HOOKLINE_DEAD")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)

	js := s.Broker.JS
	for _, name := range streams {
		require.NoError(t, js.DeleteStream(t.Context(), name))
	}
	require.Error(t, load(context.Background(), js, 1, m, bytes.NewReader(broken)))
	for _, name := range streams {
		_, err := js.Stream(t.Context(), name)
		require.ErrorIs(t, err, jetstream.ErrStreamNotFound, name)
	}
}
