package natsd

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	subject = events.PublishPrefix + "default.order.created"
	// glance is how long a test looks for an answer that must not come.
	glance = 200 * time.Millisecond
)

// grouped is a server whose syncs are grouped, on a disk that a test can watch, hold and break.
type grouped struct {
	*Server
	t      *testing.T
	broker *broker.Broker

	held   sync.RWMutex
	begun  atomic.Int64
	broken atomic.Bool
	// sizes has each file's size at its last sync.
	sizes sync.Map
}

func startGrouped(t *testing.T) *grouped {
	s, err := Start(Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", PublisherPassword: "publisher", AuditorPassword: "auditor", SyncAlways: true})
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	g := &grouped{Server: s, t: t}
	g.broker, err = broker.Open(t.Context(), broker.Config{Options: s.ClientOptions(), DedupeWindow: time.Hour, AtomicBatches: true, Syncer: s})
	require.NoError(t, err)
	t.Cleanup(g.broker.Close)
	require.NoError(t, s.GroupSyncs())
	g.watch()
	return g
}

func (g *grouped) syncer(stream string) *syncer {
	found := g.current.Load().syncer(stream)
	require.NotNil(g.t, found, stream)
	return found
}

func (g *grouped) watch() {
	for _, stream := range groupedStreams {
		s := g.syncer(stream)
		require.False(g.t, field[atomic.Bool](s.store, "syncAlways").Load())
		s.mu.Lock()
		s.syncFile = g.sync
		s.mu.Unlock()
	}
}

func (g *grouped) sync(name string) error {
	file, err := os.Stat(name)
	g.begun.Add(1)
	g.held.RLock()
	defer g.held.RUnlock()
	if g.broken.Load() {
		return syscall.EIO
	}
	if err == nil {
		g.sizes.Store(name, file.Size())
	}
	return err
}

func (g *grouped) hold() (release func()) {
	g.held.Lock()
	release = sync.OnceFunc(g.held.Unlock)
	g.t.Cleanup(release)
	return release
}

func (g *grouped) await(condition func() bool) {
	g.t.Helper()
	require.Eventually(g.t, condition, time.Minute, time.Millisecond)
}

func (g *grouped) connect(user string) jetstream.JetStream {
	conn, err := nats.Connect(g.Addr(), nats.UserInfo(user, user), nats.NoReconnect())
	require.NoError(g.t, err)
	g.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	require.NoError(g.t, err)
	return js
}

// requireSynced returns the number of the stream's blocks.
func (g *grouped) requireSynced(stream string) int {
	blocks, err := filepath.Glob(filepath.Join(g.syncer(stream).dir, "*"+blockSuffix))
	require.NoError(g.t, err)
	for _, block := range blocks {
		file, err := os.Stat(block)
		require.NoError(g.t, err)
		synced, _ := g.sizes.Load(block)
		require.EqualValues(g.t, file.Size(), synced, block)
	}
	return len(blocks)
}

func TestPublishersShareASyncAndAreAnsweredAfterIt(t *testing.T) {
	g := startGrouped(t)
	const count = 200 // More than two blocks.
	js, release := g.connect("publisher"), g.hold()
	for range count {
		_, err := js.PublishAsync(subject, make([]byte, 100<<10))
		require.NoError(t, err)
	}
	g.await(func() bool { return g.syncer(events.EventsStream).stored.Load() == count })
	require.Never(t, func() bool { return js.PublishAsyncPending() < count }, glance, time.Millisecond)

	release()
	<-js.PublishAsyncComplete()
	blocks := g.requireSynced(events.EventsStream)
	require.Greater(t, blocks, 2)
	require.LessOrEqual(t, g.begun.Load(), int64(blocks+1))
}

func TestNobodyLearnsOfAFactBeforeItIsSynced(t *testing.T) {
	g := startGrouped(t)
	consumer, err := g.connect("auditor").CreateConsumer(t.Context(), events.LogStream, jetstream.ConsumerConfig{Durable: "audit"})
	require.NoError(t, err)
	learned, release := make(chan error, 5), g.hold()
	_, err = consumer.Consume(func(jetstream.Msg) { learned <- nil })
	require.NoError(t, err)
	follower := func([]broker.Message) error { return syscall.ECANCELED }
	go func() { learned <- g.broker.Log.Follow(t.Context(), broker.Range{}, follower) }()
	go func() { learned <- g.broker.Log.FollowOwn(t.Context(), 0, 0, follower) }()
	go func() { learned <- g.broker.Record(t.Context(), events.New("acme", "name", &events.SettingChanged{})) }()
	g.await(func() bool { return g.begun.Load() > 0 })
	go func() {
		_, err := g.broker.Log.State(t.Context())
		learned <- err
	}()
	require.Never(t, func() bool { return len(learned) > 0 }, glance, time.Millisecond)

	release()
	g.await(func() bool { return len(learned) == cap(learned) })
	g.requireSynced(events.LogStream)
}

func TestJetStreamKeepsItsOwnRules(t *testing.T) {
	js := startGrouped(t).connect("publisher")
	for _, duplicate := range []bool{false, true} {
		ack, err := js.Publish(t.Context(), subject, nil, jetstream.WithMsgID("a"))
		require.NoError(t, err)
		require.Equal(t, jetstream.PubAck{Stream: events.EventsStream, Sequence: 1, Duplicate: duplicate}, *ack)
	}
	for code, wrong := range map[jetstream.ErrorCode]jetstream.PublishOpt{
		10060: jetstream.WithExpectStream("other"),
		10070: jetstream.WithExpectLastMsgID("b"),
		10071: jetstream.WithExpectLastSequencePerSubject(7),
	} {
		_, err := js.Publish(t.Context(), subject, nil, wrong)
		require.ErrorIs(t, err, &jetstream.APIError{ErrorCode: code})
	}
	ack, err := js.Publish(t.Context(), subject, nil, jetstream.WithExpectLastSequence(1), jetstream.WithExpectLastMsgID("a"))
	require.NoError(t, err)
	require.EqualValues(t, 2, ack.Sequence)
}

func TestAnAtomicBatchIsSyncedWhileTheServerCanStillCompleteIt(t *testing.T) {
	g := startGrouped(t)
	conn, release := g.connect("publisher").Conn(), g.hold()
	answers, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(t, err)
	for i := 1; i <= 3; i++ {
		m := &nats.Msg{Subject: subject, Header: nats.Header{"Nats-Batch-Id": {"b"}, "Nats-Batch-Sequence": {strconv.Itoa(i)}}}
		if i == 3 {
			m.Reply, m.Header["Nats-Batch-Commit"] = answers.Subject, []string{"1"}
		}
		require.NoError(t, conn.PublishMsg(m))
	}
	g.await(func() bool { return g.begun.Load() > 0 })
	staged, err := filepath.Glob(filepath.Join(g.syncer(events.EventsStream).dir, "..", "batches", "*", "msgs", "*"+blockSuffix))
	require.NoError(t, err)
	require.NotEmpty(t, staged)

	release()
	answer, err := answers.NextMsg(time.Minute)
	require.NoError(t, err)
	require.JSONEq(t, `{"stream":"HOOKLINE_EVENTS","seq":3,"batch":"b","count":3}`, string(answer.Data))
	g.requireSynced(events.EventsStream)
}

func TestAfterAFailedSyncNothingIsAcceptedUntilARestart(t *testing.T) {
	g := startGrouped(t)
	js := g.connect("publisher")
	g.broken.Store(true)
	_, err := js.Publish(t.Context(), subject, nil)
	require.Error(t, err)
	require.True(t, g.Failed())

	g.broken.Store(false)
	_, err = g.broker.Events.Write(t.Context(), &nats.Msg{Subject: subject})
	require.ErrorIs(t, err, syscall.EIO)

	require.NoError(t, g.Restart())
	g.watch()
	_, err = g.connect("publisher").Publish(t.Context(), subject, nil)
	require.NoError(t, err)
	g.requireSynced(events.EventsStream)
}

// storeUnsynced publishes as a core client does, whom nobody has to answer.
func (g *grouped) storeUnsynced() (sequence uint64) {
	s := g.syncer(events.EventsStream)
	sequence = s.stored.Load() + 1
	require.NoError(g.t, g.broker.Conn.Publish(subject, nil))
	g.await(func() bool { return s.stored.Load() == sequence })
	return sequence
}

func TestASyncThatCannotVouchForAMessageFails(t *testing.T) {
	g := startGrouped(t)
	require.ErrorContains(t, g.Sync(events.EventsStream, 7), "did not survive")
	require.NoError(t, g.Sync(events.EventsStream, g.storeUnsynced()))
	g.requireSynced(events.EventsStream)

	sequence, release, synced := g.storeUnsynced(), g.hold(), make(chan error)
	before := g.begun.Load()
	go func() { synced <- g.Sync(events.EventsStream, sequence) }()
	g.await(func() bool { return g.begun.Load() > before })
	g.failStore(&os.PathError{Op: "sync", Err: syscall.EIO})
	release()
	require.ErrorIs(t, <-synced, syscall.EIO)
}

func (g *grouped) failStore(err error) {
	locked(g.syncer(events.EventsStream).store, func(store reflect.Value) { *field[error](store, "werr") = err })
}

func TestWhatAStoreWroteBeforeItFailedOrStoppedIsSynced(t *testing.T) {
	for _, end := range []func(*grouped){
		func(g *grouped) { g.failStore(&os.PathError{Op: "write", Err: syscall.ENOSPC}) },
		func(g *grouped) { g.Stop() },
	} {
		g := startGrouped(t)
		sequence := g.storeUnsynced()
		end(g)
		require.NoError(t, g.Sync(events.EventsStream, sequence))
		g.requireSynced(events.EventsStream)
	}
}

func TestTheServerSyncsAPurgeItself(t *testing.T) {
	g := startGrouped(t)
	g.storeUnsynced()
	store := g.syncer(events.EventsStream).store
	syncsEach, during := field[atomic.Bool](store, "syncAlways"), make(chan bool, 1)
	locked(store, func(store reflect.Value) {
		*field[server.StorageUpdateHandler](store, "scb") = func(int64, int64, uint64, string) {
			select {
			case during <- syncsEach.Load():
			default:
			}
		}
	})
	require.NoError(t, g.broker.Events.Purge(t.Context()))
	require.True(t, <-during)
	require.False(t, syncsEach.Load())

	_, err := g.broker.JS.UpdateStream(t.Context(), events.PublishStreamConfig(time.Minute))
	require.NoError(t, err)
	require.False(t, syncsEach.Load(), "the server's own resets keep the mode")
}
