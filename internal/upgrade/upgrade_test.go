package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/external"
)

// account is a NATS account as format 1 leaves it, but for the bucket of leases, as after a restore.
type account struct {
	t     *testing.T
	js    jetstream.JetStream
	state jetstream.KeyValue
	// flags are those of a user who may not publish to what newAccount was given.
	flags external.Flags
}

func newAccount(t *testing.T, forbidden string) *account {
	t.Parallel()
	var options server.Options
	require.NoError(t, options.ProcessConfigString(fmt.Sprintf(`accounts {A {jetstream: enabled, users: [
		{user: admin, password: p}, {user: u, password: p, permissions {publish {deny: [%q]}}}]}}`, forbidden)))
	address := brokertest.Server(t, options).Addr().String()
	js, err := (&external.Flags{NATSURL: "nats://admin:p@" + address}).Connect()
	require.NoError(t, err)
	t.Cleanup(js.Conn().Close)
	a := &account{t: t, js: js, flags: external.Flags{NATSURL: "nats://u:p@" + address}}

	ctx := t.Context()
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: broker.RetryStream, Subjects: []string{"retry"}, Retention: jetstream.WorkQueuePolicy})
	require.NoError(t, err)
	record, err := js.CreateStream(ctx, events.LogStreamConfig())
	require.NoError(t, err)
	_, err = record.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: oldConsumer})
	require.NoError(t, err)
	_, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: broker.ConfigBucket})
	require.NoError(t, err)
	a.state, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: broker.StateBucket})
	require.NoError(t, err)
	a.put(external.FormatKey, "1")
	a.put(oldCheckpoint, "{}")
	return a
}

const nothing = "nothing"

func (a *account) put(key, value string) {
	_, err := a.state.PutString(a.t.Context(), key, value)
	require.NoError(a.t, err)
}

// startCopy does what shows of a running copy, and returns its connection.
func (a *account) startCopy() *nats.Conn {
	conn, err := nats.Connect(a.flags.NATSURL, nats.Name(copyName))
	require.NoError(a.t, err)
	a.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(a.t, err)
	consumer, err := js.CreateConsumer(a.t.Context(), "KV_"+broker.ConfigBucket, jetstream.ConsumerConfig{InactiveThreshold: time.Hour})
	require.NoError(a.t, err)
	_, err = consumer.Consume(func(jetstream.Msg) {})
	require.NoError(a.t, err)
	require.Eventually(a.t, func() bool {
		info, err := consumer.Info(a.t.Context())
		return err == nil && info.NumWaiting > 0
	}, time.Minute, time.Millisecond)
	return conn
}

func (a *account) newUpgrade() *Upgrade {
	path := a.t.TempDir()
	require.NoError(a.t, os.WriteFile(filepath.Join(path, datadir.FormatFile), []byte("1\n"), 0o600))
	dir, err := datadir.Open(path)
	require.NoError(a.t, err)
	a.t.Cleanup(dir.Close)
	return &Upgrade{Dir: dir, Shared: true}
}

func (a *account) run(u *Upgrade) error {
	return a.flags.Use(a.t.Context(), external.Optional{Subject: ConnectionsSubject}, u.Run)
}

// progress is all that an upgrade changes.
type progress struct {
	dir, streams                    string
	consumer, checkpoint, workQueue bool
}

var (
	untouched = progress{dir: "1\n", streams: "1", consumer: true, checkpoint: true, workQueue: true}
	finished  = progress{dir: "2\n", streams: "2"}
)

func (a *account) progress(u *Upgrade) progress {
	ctx := a.t.Context()
	dir, err := os.ReadFile(filepath.Join(u.Dir.Path, datadir.FormatFile))
	require.NoError(a.t, err)
	format, err := a.state.Get(ctx, external.FormatKey)
	require.NoError(a.t, err)
	queue, err := findWorkQueue(ctx, a.js)
	require.NoError(a.t, err)
	_, noConsumer := a.js.Consumer(ctx, events.LogStream, oldConsumer)
	_, noCheckpoint := a.state.Get(ctx, oldCheckpoint)
	return progress{string(dir), string(format.Value()), noConsumer == nil, noCheckpoint == nil, queue != nil}
}

func TestNothingChangesUntilTheOlderCopiesStop(t *testing.T) {
	a := newAccount(t, nothing)
	first, second, u := a.startCopy(), a.startCopy(), a.newUpgrade()
	err := a.run(u)
	older, ok := errors.AsType[*OlderCopiesError](err)
	require.True(t, ok, err)
	require.ElementsMatch(t, []string{first.LocalAddr(), second.LocalAddr()}, older.Connections)
	require.ErrorContains(t, err, "2 running; connected from 127.0.0.1:")
	require.False(t, external.NotReady(err))
	require.Equal(t, untouched, a.progress(u))

	first.Close()
	second.Close()
	require.Eventually(t, func() bool { return !Blocked(a.run(u)) }, time.Minute, time.Millisecond)
	require.Equal(t, finished, a.progress(u))

	a.startCopy()
	late := a.newUpgrade()
	require.NoError(t, a.run(late), "a copy of this format is not waited for")
	require.Equal(t, finished, a.progress(late))
}

func TestCopiesThatMayNotBeNamedAreCounted(t *testing.T) {
	a := newAccount(t, ConnectionsSubject)
	a.startCopy()
	leases, err := a.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: broker.LeaseBucket})
	require.NoError(t, err)
	for _, role := range []string{"ingest", "dispatcher", "notifier"} {
		_, err := leases.PutString(t.Context(), role, "holder")
		require.NoError(t, err)
	}
	require.NoError(t, leases.Delete(t.Context(), "notifier"))
	require.ErrorContains(t, a.run(a.newUpgrade()), ": 1 running; holding the roles dispatcher, ingest; stop them")
}

func TestACopyThatStartedJustBeforeTheStampIsWaitedFor(t *testing.T) {
	a := newAccount(t, nothing)
	a.startCopy()
	a.put(external.FormatKey, "2")
	u := a.newUpgrade()
	require.True(t, Blocked(a.run(u)))
	require.True(t, a.progress(u).workQueue)
}

// A right that is missing stops the upgrade at that step, as a crash would.
func TestAnUpgradeThatStopsAtAnyStepIsFinishedLater(t *testing.T) {
	t.Parallel()
	for _, step := range []string{
		"$KV." + broker.StateBucket + "." + external.FormatKey,
		"$JS.API.CONSUMER.DELETE." + events.LogStream + "." + oldConsumer,
		"$KV." + broker.StateBucket + "." + oldCheckpoint,
		"$JS.API.STREAM.DELETE." + broker.RetryStream,
	} {
		t.Run(step, func(t *testing.T) {
			a := newAccount(t, step)
			u := a.newUpgrade()
			require.ErrorContains(t, a.run(u), step)
			require.Equal(t, finished.dir, a.progress(u).dir, "the data dir is stamped first")
			require.NoError(t, u.Run(t.Context(), a.js))
			require.Equal(t, finished, a.progress(u))
		})
	}
}

func TestCopiesThatUpgradeAtOnceKeepEachOthersWork(t *testing.T) {
	const copies = 8
	a := newAccount(t, nothing)
	var group errgroup.Group
	for range copies {
		u := a.newUpgrade()
		group.Go(func() error {
			if err := a.run(u); err != nil {
				return err
			}
			_, err := a.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: broker.RetryStream, Subjects: []string{"retry"}})
			if err == nil {
				_, err = a.js.Publish(t.Context(), "retry", nil)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	queue, err := a.js.Stream(t.Context(), broker.RetryStream)
	require.NoError(t, err)
	require.EqualValues(t, copies, queue.CachedInfo().State.Msgs)
}

func TestWorkWhoseLeaseWasLostStartsAgain(t *testing.T) {
	a := newAccount(t, nothing)
	var runs, confirmed int
	require.NoError(t, withLease(t.Context(), a.js, 1, func(ctx context.Context, confirm func() error) error {
		if runs++; runs == 1 {
			leases, err := a.js.KeyValue(ctx, broker.LeaseBucket)
			require.NoError(t, err)
			require.NoError(t, leases.Delete(ctx, leaseKey))
		}
		err := confirm()
		if err == nil {
			confirmed++
		}
		return err
	}))
	require.Equal(t, []int{2, 1}, []int{runs, confirmed})
}

func TestANewerFormatIsLeftUntouched(t *testing.T) {
	a := newAccount(t, nothing)
	a.put(external.FormatKey, "99")
	u, want := a.newUpgrade(), untouched
	want.streams = "99"
	require.ErrorContains(t, a.run(u), "run a newer Hookline")
	require.Equal(t, want, a.progress(u))
}

func TestStreamsThatWereNeverStampedAreUpgraded(t *testing.T) {
	a := newAccount(t, nothing)
	require.NoError(t, a.state.Delete(t.Context(), external.FormatKey))
	u := a.newUpgrade()
	require.NoError(t, a.run(u))
	require.Equal(t, finished, a.progress(u))
}

func TestTheEmbeddedServerNeedsNoLease(t *testing.T) {
	a := newAccount(t, "$KV."+broker.LeaseBucket+".>")
	u := a.newUpgrade()
	u.Shared = false
	require.NoError(t, a.run(u))
	require.Equal(t, finished, a.progress(u))
}
