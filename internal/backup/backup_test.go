package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/roles"
)

func newSource(t *testing.T) Source {
	b := brokertest.New(t)
	return Source{Broker: b, Roles: roles.New(b, metrics.New().RoleActive)}
}

// restored loads an archive into a new server.
func restored(t *testing.T, archive []byte) jetstream.JetStream {
	t.Helper()
	flags := external.Flags{NATSURL: brokertest.Server(t, server.Options{}).ClientURL(), Replicas: 1}
	_, err := Target{DataDir: t.TempDir(), NATS: flags}.Restore(t.Context(), bytes.NewReader(archive))
	require.NoError(t, err)
	js, err := flags.Connect()
	require.NoError(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}

func messages(t *testing.T, js jetstream.JetStream, name string) uint64 {
	t.Helper()
	stream, err := js.Stream(t.Context(), name)
	require.NoError(t, err)
	return stream.CachedInfo().State.Msgs
}

func fillQueues(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	for _, name := range queues {
		stream, err := js.Stream(t.Context(), name)
		require.NoError(t, err)
		_, err = js.Publish(t.Context(), strings.NewReplacer("*", "x", ">", "x").Replace(stream.CachedInfo().Config.Subjects[0]), nil)
		require.NoError(t, err)
	}
}

func TestQueuesAreRestoredEmpty(t *testing.T) {
	s := newSource(t)
	fillQueues(t, s.Broker.JS)
	var archive bytes.Buffer
	require.NoError(t, s.Write(t.Context(), &archive))
	js := restored(t, archive.Bytes())
	for _, name := range queues {
		require.Zero(t, messages(t, js, name), name)
	}
}

func TestAnArchiveOfFormat1IsRestoredWithItsQueues(t *testing.T) {
	s := newSource(t)
	fillQueues(t, s.Broker.JS)
	var archive bytes.Buffer
	w, held := newWriter(&archive, time.Unix(1, 0)), slices.Concat(queues, streams)
	manifest, err := json.Marshal(Manifest{Format: 1, Streams: held})
	require.NoError(t, err)
	require.NoError(t, w.add(manifestFile, manifest))
	for _, name := range held {
		_, err := s.writeSnapshot(t.Context(), w, name)
		require.NoError(t, err)
	}
	require.NoError(t, w.close())
	js := restored(t, archive.Bytes())
	for _, name := range queues {
		require.EqualValues(t, 1, messages(t, js, name), name)
	}
}

func TestOnlyRetentionIsAskedToPause(t *testing.T) {
	s := newSource(t)
	asked, err := s.Broker.Conn.SubscribeSync(roles.YieldPrefix + ">")
	require.NoError(t, err)
	require.NoError(t, s.Write(t.Context(), io.Discard))
	require.NoError(t, s.Broker.Conn.Flush())
	count, _, err := asked.Pending()
	require.NoError(t, err)
	require.NotZero(t, count)
	for range count {
		m, err := asked.NextMsgWithContext(t.Context())
		require.NoError(t, err)
		require.Equal(t, roles.YieldPrefix+roles.Retention, m.Subject)
	}
}

// repeat runs step until the test ends.
func repeat(t *testing.T, step func(ctx context.Context, turn int) error) {
	brokertest.Run(t, func(ctx context.Context) (err error) {
		for turn := 0; err == nil; turn++ {
			err = step(ctx, turn)
		}
		return err
	})
}

func TestADurableConsumerIsKeptWhileOthersComeAndGo(t *testing.T) {
	s := newSource(t)
	_, err := s.Broker.Log.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "auditor"})
	require.NoError(t, err)
	for range 4 {
		repeat(t, func(ctx context.Context, _ int) error {
			consumer, err := s.Broker.Log.CreateConsumer(ctx, jetstream.ConsumerConfig{MemoryStorage: true})
			if err != nil {
				return err
			}
			return s.Broker.Log.DeleteConsumer(ctx, consumer.CachedInfo().Name)
		})
	}
	for range 10 {
		var archive bytes.Buffer
		require.NoError(t, s.Write(t.Context(), &archive))
		_, err = restored(t, archive.Bytes()).Consumer(t.Context(), events.LogStream, "auditor")
		require.NoError(t, err)
	}
}

type failsAfter struct{ room int }

func (w *failsAfter) Write(data []byte) (int, error) {
	if w.room -= len(data); w.room < 0 {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

func TestAReaderThatLeavesFreesRetention(t *testing.T) {
	s := newSource(t)
	require.ErrorIs(t, s.Write(t.Context(), &failsAfter{3000}), io.ErrClosedPipe)
	require.NoError(t, s.Write(t.Context(), io.Discard), "the next backup needs the role")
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
	for _, name := range slices.Concat(streams, queues) {
		require.NoError(t, js.DeleteStream(t.Context(), name))
	}
	require.ErrorContains(t, Target{NATS: external.Flags{Replicas: 1}}.load(context.Background(), js, m, bytes.NewReader(broken)), "restore HOOKLINE_DEAD")
	for _, name := range slices.Concat(streams, queues) {
		_, err := js.Stream(t.Context(), name)
		require.ErrorIs(t, err, jetstream.ErrStreamNotFound, name)
	}
}

// slowLoad is an archive whose first load takes long, and then times out.
type slowLoad struct {
	io.ReadSeeker
	takes time.Duration
	loads int
}

func (s *slowLoad) Seek(offset int64, whence int) (int64, error) {
	if s.loads++; s.loads == 1 {
		time.Sleep(s.takes)
		return 0, context.DeadlineExceeded
	}
	return s.ReadSeeker.Seek(offset, whence)
}

func TestALongLoadDoesNotUseUpTheWaitForNATS(t *testing.T) {
	var archive bytes.Buffer
	require.NoError(t, newSource(t).Write(t.Context(), &archive))
	flags := external.Flags{NATSURL: brokertest.Server(t, server.Options{}).ClientURL(), Replicas: 1}
	slow := &slowLoad{ReadSeeker: bytes.NewReader(archive.Bytes()), takes: time.Second}
	_, err := Target{DataDir: t.TempDir(), NATS: flags, Patience: slow.takes}.Restore(t.Context(), slow)
	require.NoError(t, err)
	require.Equal(t, 2, slow.loads)
}

func TestARestoreGivesUpOnANATSThatStaysDown(t *testing.T) {
	var archive bytes.Buffer
	require.NoError(t, newSource(t).Write(t.Context(), &archive))
	// It takes each connection and drops it, as a proxy does for a server that is down.
	down, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer down.Close()
	go func() {
		for conn, err := down.Accept(); err == nil; conn, err = down.Accept() {
			conn.Close()
		}
	}()
	target := Target{DataDir: t.TempDir(), NATS: external.Flags{NATSURL: down.Addr().String(), Replicas: 1}, Patience: 100 * time.Millisecond}
	_, err = target.Restore(t.Context(), bytes.NewReader(archive.Bytes()))
	require.ErrorContains(t, err, "NATS was not ready within 100ms: connect to --nats-url")
	require.NoError(t, checkEmpty(target.DataDir), "the same command can be run again")
}
