// Package workqueue keeps the deliveries that wait, in the stream HOOKLINE_RETRY.
// It is all that knows of consumers, BackOff and naks.
//
// A delivery waits on the subject hookline.retry.<partition>.<kind>.<scheme>.<webhook id>:
//
//   - in a backlog, whose kind is first, retry or manual, for its webhook's limits.
//     A backlog has no consumer, and costs nothing until [Partition.Drain] or [Partition.Peek] reads it.
//   - asleep, under the kind sleep-<timer>, for its due time. A timer is a consumer
//     that many webhooks share. Its MaxDeliver and BackOff are their retry policy.
//
// The queue is a view of the record. A message is removed only after a checkpoint
// that says why, so [Queue.Open] can tell when either has lost its tail, and then empties
// the partitions for the caller to fill again.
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
	// Newest returns the last fact of the record that the owner has written or read.
	Newest func() broker.Mark
	// Wake takes a sleeping item: when it is due, but also when a timer first meets it. It must not block.
	Wake func(*Partition, *Item)
	// AwaitRoom returns once the owner can take more such items.
	AwaitRoom func(context.Context) error
	Log       zerolog.Logger
}

// Item is a delivery in its owner's hands. One that came from the queue stays there,
// hidden, until it is given to [Partition.Enqueue], [Partition.Sleep] or [Partition.Finish].
type Item struct {
	Key registry.WebhookKey
	// Fact is the request as the record has it, and Origin where it was first stored there.
	// Fact is nil for an earlier owner's message that does not count, which only has to be finished.
	Fact   []byte
	Origin uint64
	// State is a snapshot, which [Partition.Load] may know a later one of.
	State delivery.State

	// subject is nil for an item that is not in the queue.
	subject  *subject
	sequence uint64
	sleeper  sleeper
	expires  uuid.UUID
	// unconfirmed is set for a message from before this owner, until [Partition.Confirm].
	unconfirmed bool
}

// InQueue reports whether the item came from the queue, and not from the record.
func (it *Item) InQueue() bool { return it.subject != nil }

// Asleep reports whether the item came from a timer's subject.
func (it *Item) Asleep() bool { return it.subject != nil && it.subject.timer != nil }

// Queue is what the partitions of one process share. It and they are safe for concurrent
// use, and call no function of their owner's while they hold a lock.
type Queue struct {
	cfg    Config
	items  *outbox
	states *outbox
	// creating holds a token for each consumer that is being made, and removers one for each request to remove messages.
	creating, removers chan struct{}

	// mu also guards each partition.
	mu sync.Mutex
	// open holds the partition of each number that was opened last.
	open [Partitions]*Partition
	// end is the last position that is counted, and told the last whose writer has been called back.
	end, told uint64
	// statesEnd is the last position of HOOKLINE_PROGRESS that this process knows of.
	statesEnd uint64
	// removed keeps a consumer's late delivery of a removed message from being taken for work.
	removed recent.Set[uint64]
	// lastSaved holds an owner's latest states on an external NATS, where a deposed leader can answer with older ones.
	lastSaved recent.Map[ownedLog, savedState]
}

// New returns a queue without partitions, which writes until ctx ends.
func New(ctx context.Context, cfg Config) *Queue {
	// One server syncs each removal, and has only a worker a core for all requests.
	removers := 1
	if cfg.Broker.Shared() {
		removers = 8
	}
	q := &Queue{cfg: cfg, creating: make(chan struct{}, 4), removers: make(chan struct{}, removers)}
	q.items = &outbox{ctx: ctx, stream: cfg.Broker.Retry, cfg: &q.cfg}
	q.states = &outbox{ctx: ctx, stream: cfg.Broker.Progress, cfg: &q.cfg}
	return q
}

// Partition is one partition, from when its owner opens it until that may write no more.
type Partition struct {
	*Queue
	Number int
	ctx    context.Context //nolint:containedctx // It is the partition's lifetime.
	// run names this owner, and no other before or after it.
	run        string
	background sync.WaitGroup
	// opened is the stream's last position at the start.
	opened  uint64
	tenures []tenure
	// States through the position statesFrom are from before the partition was last emptied.
	statesFrom uint64
	// saved is the checkpoint as it was last stored. It belongs to whoever calls [Partition.Checkpoint].
	saved broker.Note[checkpoint]

	// live counts the messages that are not finished.
	live   int
	timers map[string]*timer
	// subjects holds those that are not empty.
	subjects map[registry.WebhookKey][]*subject
	// taken holds the items in the owner's hands, and finished the messages that are still to be removed.
	taken    map[uint64]*Item
	finished map[uint64]*removal
	removing bool
	// timing is nil until timers may run.
	timing context.Context //nolint:containedctx // It is the timers' lifetime.
	burst  []*Item
}

// Finish takes an item out of the queue, if it is in it.
func (p *Partition) Finish(it *Item) {
	if it.subject != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.finish(it)
	}
}

func (p *Partition) finish(it *Item) {
	it.sleeper.acknowledge()
	delete(p.taken, it.sequence)
	r := it.subject.removal()
	if p.finished[it.sequence] = r; it.expires != uuid.Nil {
		log, state := it.expires, it.State
		r.then = func() { p.save(log, state, Briefly, func() {}) }
	}
	it.subject.count(-1)
	p.live--
	p.tidy(it.subject)
}

// Wait returns once the timers have stopped, and all that a checkpoint allows has been removed or the partition's context has ended.
func (p *Partition) Wait() { p.background.Wait() }
