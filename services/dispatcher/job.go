package dispatcher

import (
	"container/list"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// job is a message that this process holds: a delivery, or a manual retry of one.
// It ends in exactly one of ack, nak or drop.
type job struct {
	run      *run
	endpoint *endpoint
	// lane is nil for a message of the shared consumer.
	lane     *lane
	source   *source
	sequence uint64
	stored   time.Time
	data     []byte

	fact    events.Fact
	logID   uuid.UUID
	request *events.Request
	// manual is nil for an automatic attempt.
	manual *events.DeliveryRetryRequested
	log    *account

	// waiting is the job's place in its endpoint's queue, under the endpoint's lock.
	waiting *list.Element
	ticket  ticket

	mu sync.Mutex
	// msg and delivered are those of the latest delivery of the message.
	msg       jetstream.Msg
	delivered int
	heartbeat *time.Timer
	ended     bool
}

// source holds one consumer's jobs, by their position in its stream.
type source struct {
	mu   sync.Mutex
	jobs map[uint64]*job
}

func newSource() *source { return &source{jobs: map[uint64]*job{}} }

func (s *source) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs)
}

// hold makes a job of msg, and keeps it from being redelivered. It returns nil
// if msg is held already, or is of no use.
func (r *run) hold(msg jetstream.Msg, meta *jetstream.MsgMetadata, from *source, l *lane) *job {
	delivered := int(meta.NumDelivered) //nolint:gosec // Far below 2^31.
	from.mu.Lock()
	held := from.jobs[meta.Sequence.Stream]
	from.mu.Unlock()
	if held != nil && held.redelivered(msg, delivered) {
		return nil
	}

	j := &job{run: r, lane: l, source: from, sequence: meta.Sequence.Stream, stored: meta.Timestamp, data: msg.Data(), msg: msg, delivered: delivered}
	known, err := j.read(msg)
	if err != nil {
		r.Log.Error().Err(err).Str("stream", meta.Stream).Uint64("position", j.sequence).Msg("cannot read a delivery")
		if !errors.Is(err, events.ErrNewerFact) { // That one waits for the newer version.
			_ = msg.Term()
		}
		return nil
	}
	j.endpoint = r.endpoint(registry.WebhookKey{Scheme: j.fact.Scheme, ID: j.request.Webhook.ID})
	j.log = r.ledger.open(j.logID, known)
	if r.ledger.tail.mayHaveTwin(j) {
		r.ledger.keep(j.logID)
	}
	r.jobs.Add(1)
	j.weigh(1)
	from.mu.Lock()
	from.jobs[j.sequence] = j
	from.mu.Unlock()
	j.mu.Lock()
	j.heartbeat = time.AfterFunc(j.beatInterval(), j.beat)
	j.mu.Unlock()
	return j
}

// read decodes the message, and returns what it says of its log's progress.
func (j *job) read(msg jetstream.Msg) (known progress, err error) {
	if j.fact, err = events.Decode(j.data); err != nil {
		return known, err
	}
	var ok bool
	j.logID, ok = j.fact.LogID()
	switch data := j.fact.Data.(type) {
	case *events.DeliveryRequested:
		j.request = &data.Request
	case *events.DeliveryRetryRequested:
		j.request, j.manual = &data.Request, data
		known.Attempts = data.Attempts
	}
	if !ok || j.request == nil {
		return known, fmt.Errorf("a %s fact asks for no delivery", j.fact.Data.FactType())
	}
	if text := msg.Headers().Get(progressHeader); text != "" {
		return decodeProgress([]byte(text))
	}
	return known, nil
}

// redelivered takes note that a heartbeat came too late. It returns false if the job has ended since.
func (j *job) redelivered(msg jetstream.Msg, delivered int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.ended {
		j.msg, j.delivered = msg, delivered
		j.heartbeat.Reset(j.beatInterval())
	}
	return !j.ended
}

func (j *job) beatInterval() time.Duration {
	if j.lane == nil {
		return sharedAckWait / 3
	}
	return min(j.lane.ackWait(j.delivered)/3, time.Minute)
}

func (j *job) beat() {
	if j.lane == nil {
		go j.endpoint.evict(j, sharedAckWait) // It may have joined the queue after its ticket ran out.
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	// Under the lock, because a heartbeat after a nak would replace its delay.
	if !j.ended {
		_ = j.msg.InProgress()
		j.heartbeat.Reset(j.beatInterval())
	}
}

// end stops the heartbeats, sends the last word if there is one, and lets go of the job.
func (j *job) end(lastWord func(msg jetstream.Msg, delivered int)) {
	j.mu.Lock()
	j.ended = true
	j.heartbeat.Stop()
	msg, delivered := j.msg, j.delivered
	j.mu.Unlock()
	if lastWord != nil {
		lastWord(msg, delivered)
	}
	j.ticket.release()
	j.weigh(-1)
	j.source.mu.Lock()
	if j.source.jobs[j.sequence] == j {
		delete(j.source.jobs, j.sequence)
	}
	j.source.mu.Unlock()
	j.run.ledger.close(j.logID)
	if j.lane != nil {
		j.lane.wake()
	}
	j.run.jobs.Done()
}

// ack says that nothing more is owed for the message. If it is lost, the message comes again.
func (j *job) ack() {
	j.end(func(msg jetstream.Msg, _ int) {
		if j.lane == nil {
			_ = msg.Ack()
			return
		}
		// Confirmed, because the lane's consumer may be replaced as soon as its jobs have ended.
		_ = msg.DoubleAck(j.run.working)
	})
}

// drop lets go of the message without a word, so that it is delivered again.
func (j *job) drop() { j.end(nil) }

// webhook returns the job's webhook as it stands now, or nil if it has been deleted.
func (j *job) webhook() *registry.Webhook {
	hook, ok := j.run.Registry.Webhook(j.fact.Scheme, j.request.Webhook.ID)
	if !ok || !hook.CreatedDate.Equal(j.request.WebhookCreatedDate) {
		return nil
	}
	return hook
}

// schemeIsReplaced reports that the job's scheme was deleted, and that another tenant has its id and would read its facts.
func (j *job) schemeIsReplaced() bool {
	scheme, ok := j.run.Registry.Scheme(j.fact.Scheme)
	return ok && scheme.CreatedDate.After(j.request.WebhookCreatedDate) && j.webhook() == nil
}
