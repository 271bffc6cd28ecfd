package workqueue

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
)

var key = registry.WebhookKey{Scheme: "acme", ID: uuid.UUID{1}}

type rig struct {
	*testing.T
	// Partition is that of key.
	*Partition
	all []*Partition
	Config
	newest broker.Mark
}

// newRig has a queue with a sound checkpoint.
func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, brokertest.New(t))
}

func rigOn(t *testing.T, b *broker.Broker) *rig {
	r := &rig{T: t, Config: Config{Broker: b, Registry: registrytest.New(t, b)}}
	r.Newest = func() broker.Mark { return r.newest }
	recovery := r.open()
	require.True(t, recovery.Whole)
	require.Empty(t, recovery.Why, "nothing was lost")
	r.checkpoint()
	return r
}

// open takes over some partitions, or else all.
func (r *rig) open(numbers ...int) *Recovery {
	lifetimes := map[int]context.Context{}
	for number := range Partitions {
		if numbers == nil || slices.Contains(numbers, number) {
			lifetimes[number] = r.Context()
		}
	}
	recovery, err := New(r.Context(), r.Config).Open(r.Context(), lifetimes)
	require.NoError(r, err)
	r.Partition, r.all = recovery.Partitions[PartitionOf(key)], slices.DeleteFunc(slices.Clone(recovery.Partitions[:]), func(p *Partition) bool { return p == nil })
	return recovery
}

func readNothing() Reading { return Reading{} }

// checkpoint also waits for the removals that it allows.
func (r *rig) checkpoint() {
	for _, p := range r.all {
		require.NoError(r, p.Checkpoint(r.Context(), readNothing))
		p.Wait()
	}
}

func (r *rig) enqueue(q *Partition, origins ...int) {
	var stored sync.WaitGroup
	for _, origin := range origins {
		stored.Add(1)
		q.Enqueue(&Item{Key: key, Fact: []byte(strconv.Itoa(origin)), Origin: uint64(origin)}, First, stored.Done)
	}
	stored.Wait()
}

func (r *rig) drain(from Backlog) (items []*Item) {
	for r.Status(key).Unread[from] {
		more, err := r.Drain(r.Context(), key, from, 100, 1<<20)
		require.NoError(r, err)
		items = append(items, more...)
	}
	return items
}

func origins(items []*Item) (all []int) {
	for _, it := range items {
		all = append(all, int(it.Origin))
	}
	return all
}

// factsOf has an empty one for each item that does not count.
func factsOf(items []*Item) (all []string) {
	for _, it := range items {
		all = append(all, string(it.Fact))
	}
	return all
}

func upTo(count int) (all []int) {
	for n := range count {
		all = append(all, n+1)
	}
	return all
}

func (r *rig) stored() int {
	state, err := r.Broker.Retry.State(r.Context())
	require.NoError(r, err)
	return int(state.Msgs)
}

func TestPartitionsAreStoredAndSoNeverChange(t *testing.T) {
	require.Equal(t, "hookline.retry.3.first.acme.01000000-0000-0000-0000-000000000000", nameOf(key, "first"))
}

func TestABacklogKeepsItsOrderAndLosesOnlyWhatIsFinishedAndCheckpointed(t *testing.T) {
	r := newRig(t)
	r.enqueue(r.Partition, upTo(250)...)
	items := r.drain(First)
	require.Equal(t, upTo(250), origins(items))
	for _, it := range items {
		if it.Origin != 100 && it.Origin != 200 {
			r.Finish(it)
		}
	}
	require.Equal(t, 250, r.stored())
	r.checkpoint()
	require.Equal(t, 2, r.stored())
	require.False(t, r.open().Whole)
	require.Equal(t, []int{100, 200}, origins(r.drain(First)))
}

func TestAMoveThatACrashCutsLeavesOneMessage(t *testing.T) {
	r := newRig(t)
	r.enqueue(r.Partition, 1)
	r.checkpoint()
	moved := make(chan struct{})
	r.Enqueue(r.drain(First)[0], Retry, func() { close(moved) })
	<-moved
	r.enqueue(r.Partition, 2)

	recovery := r.open()
	require.Equal(t, []bool{false, true}, []bool{recovery.Owes(key, 2), recovery.Owes(key, 3)})
	require.Equal(t, []int{2}, origins(r.drain(First)))
	require.Equal(t, []int{1}, origins(r.drain(Retry)))
}

func TestAnEarlierOwnersLateWriteIsDropped(t *testing.T) {
	r := newRig(t)
	earlier := r.Partition
	r.open()
	r.enqueue(earlier, 1)
	r.enqueue(r.Partition, 2)
	require.Equal(t, []int{2}, origins(r.drain(First)))
	require.ErrorIs(t, earlier.Checkpoint(t.Context(), readNothing), ErrFenced)
}

// overtaken is a state bucket in which another write lands just before the first update.
type overtaken struct {
	jetstream.KeyValue
	by func()
}

func (o *overtaken) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	if by := o.by; by != nil {
		o.by = nil
		by()
	}
	return o.KeyValue.Update(ctx, key, value, revision)
}

func TestAnEarlierOwnersCheckpointThatLandsDuringATakeoverCounts(t *testing.T) {
	r := newRig(t)
	earlier := r.Partition
	r.Broker.State = &overtaken{r.Broker.State, func() {
		assert.NoError(t, earlier.Checkpoint(t.Context(), func() Reading { return Reading{Read: 5, Replay: 5} }))
	}}
	require.EqualValues(t, 5, r.open(earlier.Number).After)
	require.ErrorIs(t, earlier.Checkpoint(t.Context(), readNothing), ErrFenced)
}

func TestAnEarlierOwnersLateWriteDoesNotCountAtTheNextStartEither(t *testing.T) {
	r := newRig(t)
	r.enqueue(r.Partition, 1)
	earlier, moving := r.Partition, r.drain(First)[0]
	r.open()
	r.checkpoint()
	moved := make(chan struct{})
	earlier.Enqueue(moving, Retry, func() { close(moved) })
	<-moved

	require.False(t, r.open().Whole)
	require.Nil(t, r.drain(Retry)[0].Fact)
	require.Equal(t, []byte("1"), r.drain(First)[0].Fact)
}

func TestALateWriteDoesNotCountBesideWhatAFailedRecoveryQueued(t *testing.T) {
	r := newRig(t)
	earlier := r.Partition
	r.open()
	r.enqueue(earlier, 1)
	r.enqueue(r.Partition, 1) // This recovery ends before its first checkpoint.

	require.False(t, r.open().Whole)
	items := r.drain(First)
	require.Len(t, items, 2)
	require.Nil(t, items[0].Fact)
	require.Equal(t, []byte("1"), items[1].Fact)
}

// purged is a stream in which a write lands just after each purge.
type purged struct {
	jetstream.Stream
	then func()
}

func (p purged) Purge(ctx context.Context, options ...jetstream.StreamPurgeOpt) error {
	defer p.then()
	return p.Stream.Purge(ctx, options...)
}

func TestALateWriteDoesNotCountInAQueueThatIsFilledAnew(t *testing.T) {
	r := newRig(t)
	earlier, queue := r.Partition, r.Broker.Retry.Stream
	r.enqueue(earlier, 1)
	r.checkpoint()
	require.NoError(t, queue.Purge(t.Context()))
	r.Broker.Retry.Stream = purged{queue, func() { r.enqueue(earlier, 2) }}
	require.True(t, r.open().Whole)
	r.enqueue(r.Partition, 1, 2)

	for range 2 {
		require.Equal(t, []string{"", "1", "2"}, factsOf(r.drain(First)))
		r.checkpoint()
		require.False(t, r.open().Whole)
	}
}

func TestALateWriteDoesNotCountAfterATakeoverThatEndedAtItsClaim(t *testing.T) {
	r := newRig(t)
	earlier := r.Partition
	_, err := (&Partition{Queue: earlier.Queue, Number: earlier.Number, run: "crashed"}).claim(t.Context())
	require.NoError(t, err)
	r.open()
	r.enqueue(earlier, 1)
	r.enqueue(r.Partition, 1)

	require.False(t, r.open().Whole)
	require.Equal(t, []string{"", "1"}, factsOf(r.drain(First)))
}

func TestALateWriteIsNotTheNewestOfItsBacklog(t *testing.T) {
	for name, inTime := range map[string]int{"behind others": 3, "alone": 0} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			earlier := r.Partition
			r.enqueue(earlier, upTo(inTime)...)
			r.open()
			r.enqueue(earlier, upTo(300)[inTime:]...)
			for range 2 {
				newest, err := r.NewestOrigin(t.Context(), key)
				require.NoError(t, err)
				require.EqualValues(t, inTime, newest)
				require.False(t, r.open().Whole)
			}
		})
	}
}

func TestABookmarkPastALateWriteDoesNotNameTheDeliveryQueuedInItsPlace(t *testing.T) {
	r := newRig(t)
	earlier := r.Partition
	r.open()
	r.enqueue(earlier, 1)
	r.enqueue(r.Partition, 1)
	peek := func() *Front {
		front, err := r.Peek(t.Context(), key, First, 1, 1<<20)
		require.NoError(t, err)
		return front
	}
	late := peek()
	require.Equal(t, []string{""}, factsOf(late.Items))
	bookmark := late.Bookmark(1)
	require.Equal(t, 1, peek().Find(bookmark))
	late.Take(1)

	require.Equal(t, []string{"1"}, factsOf(peek().Items))
	require.Zero(t, peek().Find(bookmark))
}

func TestMovesThatACrashCutsTakeNothingFromTheFrontOfTheirBacklog(t *testing.T) {
	r := newRig(t)
	r.enqueue(r.Partition, upTo(2*minPurge)...)
	r.checkpoint()
	var moved sync.WaitGroup
	for _, it := range r.drain(First)[1:] {
		moved.Add(1)
		r.Enqueue(it, Retry, moved.Done)
	}
	moved.Wait()

	r.open()
	r.checkpoint()
	require.Equal(t, []int{1}, origins(r.drain(First)))
	require.False(t, r.open().Whole)
}

func TestAnOwnerKnowsTheStatesItSavedWhateverAServerAnswers(t *testing.T) {
	t.Parallel()
	r, log := rigOn(t, brokertest.Connect(t, brokertest.Server(t, server.Options{}))), uuid.UUID{1}
	attempts := func() int {
		state, _, err := r.Load(t.Context(), log)
		require.NoError(t, err)
		return state.Attempts
	}
	require.NoError(t, r.Save(log, delivery.State{Attempts: 2}, WhileQueued))
	require.NoError(t, r.Save(log, delivery.State{Attempts: 3}, WhileQueued))
	require.NoError(t, r.Broker.Progress.Purge(t.Context())) // As a leader sees it that was cut off meanwhile.
	require.Equal(t, 3, attempts())
	r.open()
	require.Zero(t, attempts())
}

func TestAnEndedLogsStateOutlastsItsMessage(t *testing.T) {
	r, log := newRig(t), uuid.UUID{1}
	r.enqueue(r.Partition, 1)
	require.NoError(t, r.Save(log, delivery.State{Ended: true}, WhileQueued))
	kept := func() Keep {
		_, keep, err := r.Load(t.Context(), log)
		require.NoError(t, err)
		return keep
	}
	it := r.drain(First)[0]
	it.ExpireWith(log)
	r.Finish(it)
	require.Equal(t, WhileQueued, kept())
	r.checkpoint()
	require.Eventually(t, func() bool { return kept() == Briefly }, time.Minute, 10*time.Millisecond)
}

func TestAnyLossEmptiesTheQueue(t *testing.T) {
	lostFact := broker.Mark{Position: 1, Sum: 1}
	for name, lose := range map[string]func(*rig){
		"a message": func(r *rig) { require.NoError(r, r.Broker.Retry.DeleteMsg(r.Context(), 1)) },
		"the states": func(r *rig) {
			config := r.Broker.Progress.CachedInfo().Config
			require.NoError(r, r.Broker.JS.DeleteStream(r.Context(), config.Name))
			_, err := r.Broker.JS.CreateStream(r.Context(), config)
			require.NoError(r, err)
		},
		"a fact that a checkpoint knows": func(r *rig) { r.newest = lostFact; r.checkpoint() },
		"a fact that a message knows":    func(r *rig) { r.newest = lostFact; r.enqueue(r.Partition, 3) },
		"a fact that a state knows": func(r *rig) {
			r.newest = lostFact
			require.NoError(r, r.Save(uuid.UUID{2}, delivery.State{Ended: true}, WhileQueued))
		},
		"the checkpoint that allowed a removal": func(r *rig) {
			before, err := r.Broker.State.Get(r.Context(), checkpointKey(PartitionOf(key)))
			require.NoError(r, err)
			r.Finish(r.drain(First)[0])
			r.enqueue(r.Partition, 3)
			r.checkpoint()
			_, err = r.Broker.State.Put(r.Context(), before.Key(), before.Value())
			require.NoError(r, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.enqueue(r.Partition, 1, 2)
			require.NoError(t, r.Save(uuid.UUID{1}, delivery.State{Attempts: 1}, WhileQueued))
			r.checkpoint()
			require.False(t, r.open().Whole)
			lose(r)
			for range 2 { // Also after a crash before it is full again.
				recovery := r.open()
				require.True(t, recovery.Whole)
				require.NotEmpty(t, recovery.Why)
				require.Zero(t, r.stored())
			}
			floor, err := Floor(context.Background(), r.Broker)
			require.NoError(t, err)
			require.Zero(t, floor)
			_, err = r.Broker.Progress.GetLastMsgForSubject(t.Context(), broker.ProgressPrefix+"*")
			require.ErrorIs(t, err, jetstream.ErrMsgNotFound)
		})
	}
}

func TestAPartitionThatIsEmptiedAloneLeavesTheOthersAndForgetsItsStates(t *testing.T) {
	r, log, other := newRig(t), uuid.UUID{1}, registry.WebhookKey{Scheme: "acme", ID: uuid.UUID{2}}
	require.NotEqual(t, PartitionOf(key), PartitionOf(other))
	r.enqueue(r.Partition, 1, 2)
	stored := make(chan struct{})
	r.all[PartitionOf(other)].Enqueue(&Item{Key: other, Fact: []byte("3"), Origin: 3}, First, func() { close(stored) })
	<-stored
	require.NoError(t, r.Save(log, delivery.State{Ended: true}, WhileQueued))
	r.checkpoint()
	require.NoError(t, r.Broker.Retry.DeleteMsg(t.Context(), 1))

	require.True(t, r.open(PartitionOf(key)).Whole)
	require.Equal(t, 1, r.stored())
	r.checkpoint()
	require.False(t, r.open(PartitionOf(key)).Whole)
	_, keep, err := r.Load(t.Context(), log)
	require.NoError(t, err)
	require.Equal(t, NotKept, keep)

	recovery := r.open(PartitionOf(other))
	require.False(t, recovery.Whole)
	require.Equal(t, 1, recovery.Partitions[PartitionOf(other)].Status(other).Live[First])
	require.False(t, recovery.Owes(key, 9), "it is another owner's")
}

func TestNoWebhookCanFillASharedTimer(t *testing.T) {
	r := newRig(t)
	revision := registrytest.Webhook(t, r.Registry, registry.Draft{URL: "https://shop.example"}).PolicyRevision
	neighbour := key
	for neighbour.ID[1]++; PartitionOf(neighbour) != PartitionOf(key); {
		neighbour.ID[1]++
	}
	sleep := func(key registry.WebhookKey, count int) *timer {
		sub := r.subject(key, sleepPrefix+r.timerFor(key, revision))
		sub.count(count)
		return sub.timer
	}
	shared := sleep(key, largeShare)
	own := sleep(key, 10*maxSleeping)
	require.NotSame(t, shared, own)
	require.Same(t, own, sleep(key, 1))
	require.Same(t, shared, sleep(neighbour, 1))

	shared.live = maxSleeping
	next := sleep(neighbour, 1)
	require.NotContains(t, []string{shared.name, own.name}, next.name)
	require.Equal(t, shared.backOff, next.backOff)

	for range timersEach {
		sleep(neighbour, 0).live = maxSleeping
	}
	require.Equal(t, overflow, sleep(neighbour, largeShare).name)
	require.NotEqual(t, overflow, sleep(neighbour, 1).name, "nor the overflow")
}

func TestTimersStayWithinAnAccountsConsumers(t *testing.T) {
	for limit := FewestConsumers; limit <= MostConsumers; limit++ {
		require.Less(t, Partitions*(timersWithin(limit)+1), limit)
	}
	require.Equal(t, timersEach, timersWithin(MostConsumers))
	require.Equal(t, timersEach, timersWithin(100*MostConsumers))
}
