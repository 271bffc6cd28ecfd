// Package workqueue keeps the deliveries that wait, in the stream HOOKLINE_RETRY.
// It is all that knows of consumers, BackOff and naks.
//
// A delivery waits on the subject hookline.retry.<partition>.<kind>.<scheme>.<webhook id>:
//
//   - in a backlog, whose kind is first, retry or manual, for its webhook's limits.
//     A backlog has no consumer, and costs nothing until [Queue.Drain] reads it.
//   - asleep, under the kind sleep-<timer>, for its due time. A timer is a consumer
//     that many webhooks share. Its MaxDeliver and BackOff are their retry policy.
//
// The queue is a view of the record. A message is removed only after a checkpoint
// that says why, so [Open] can tell when either has lost its tail, and then empties
// the queue for the caller to fill again.
package workqueue

import (
	"context"
	"hash/crc32"
	"sync"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/recent"
	"github.com/hookline/hookline/internal/registry"
)

// Partitions is how many groups the webhooks form. Each has its own subjects, timers and
// checkpoint, and one owner. The number is part of the stored format, and divides by 2, 3, 4 and 6.
const Partitions = 12

// PartitionOf returns a webhook's partition.
func PartitionOf(key registry.WebhookKey) int {
	return int(crc32.Update(crc32.ChecksumIEEE([]byte(key.Scheme)), crc32.IEEETable, key.ID[:]) % Partitions)
}

// Config is what a queue needs.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	// Run names this owner, and no other before or after it.
	Run string
	// Newest returns the last fact of the record that the owner has written or read.
	Newest func() broker.Mark
	// Wake takes a sleeping item: when it is due, but also when a timer first meets it. It must not block.
	Wake func(*Item)
	// AwaitRoom returns once the owner can take more such items.
	AwaitRoom func(context.Context) error
	Log       zerolog.Logger
}

// Item is a delivery in its owner's hands. One that came from the queue stays there,
// hidden, until it is given to [Queue.Enqueue], [Queue.Sleep] or [Queue.Finish].
type Item struct {
	Key registry.WebhookKey
	// Fact is the request as the record has it, and Origin where it was first stored there.
	// Fact is nil for an earlier owner's message that does not count, which only has to be finished.
	Fact   []byte
	Origin uint64
	// State is a snapshot, which [Queue.Load] may know a later one of.
	State delivery.State

	// subject is nil for an item that is not in the queue.
	subject  *subject
	sequence uint64
	sleeper  sleeper
	expires  uuid.UUID
}

// InQueue reports whether the item came from the queue, and not from the record.
func (it *Item) InQueue() bool { return it.subject != nil }

// Asleep reports whether the item came from a timer's subject.
func (it *Item) Asleep() bool { return it.subject != nil && it.subject.timer != nil }

// Queue is safe for concurrent use. It calls no function of its owner's while it holds a lock.
type Queue struct {
	cfg Config
	// ctx ends when the owner may write no more.
	ctx        context.Context //nolint:containedctx // It is the queue's lifetime.
	items      *outbox
	states     *outbox
	background sync.WaitGroup
	// creating holds a token for each consumer that is being made.
	creating chan struct{}
	// opened is the stream's last position at the start.
	opened  uint64
	tenures []tenure

	mu         sync.Mutex
	partitions [Partitions]partition
	// subjects holds those that are not empty.
	subjects map[registry.WebhookKey][]*subject
	// end is the last position that is counted, and told the last whose writer has been called back.
	end, told uint64
	// statesEnd is the last position of HOOKLINE_PROGRESS.
	statesEnd uint64
	// taken holds the items in the owner's hands, and finished the messages that are still to be removed.
	taken    map[uint64]*Item
	finished map[uint64]*removal
	// removed keeps a consumer's late delivery of a removed message from being taken for work.
	removed  recent.Set[uint64]
	removing bool
	// timing is nil until timers may run.
	timing context.Context //nolint:containedctx // It is the timers' lifetime.
	burst  []*Item
}

type partition struct {
	// live counts the messages that are not finished.
	live   int
	timers map[string]*timer
	// saved is the checkpoint as it was last stored. It belongs to whoever calls [Queue.Checkpoint].
	saved broker.Note[checkpoint]
}

// Finish takes an item out of the queue, if it is in it.
func (q *Queue) Finish(it *Item) {
	if it.subject != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.finish(it)
	}
}

func (q *Queue) finish(it *Item) {
	it.sleeper.acknowledge()
	delete(q.taken, it.sequence)
	r := it.subject.removal()
	if q.finished[it.sequence] = r; it.expires != uuid.Nil {
		log, state := it.expires, it.State
		r.then = func() { q.save(log, state, Briefly, func() {}) }
	}
	it.subject.count(-1)
	q.partitions[it.subject.partition].live--
	q.tidy(it.subject)
}

// Wait returns once the timers have stopped, and all that a checkpoint allows has been removed or the queue's context has ended.
func (q *Queue) Wait() { q.background.Wait() }
