package ingest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// An inbox buffers largeInbox of events while all together hold under manyBuffered, and then smallInbox, up to maxBuffered.
	largeInbox, smallInbox    = 4 << 20, 64 << 10
	manyBuffered, maxBuffered = 16 << 20, 64 << 20
	// messageOverhead is what a buffered event takes beside its payload.
	messageOverhead = 512

	// maxReaders bounds the schemes that catch up at once, each reading some 12 MiB ahead.
	// One that has read for readerTurn makes way if another waits.
	maxReaders = 4
	readerTurn = time.Second
	// heldPull is how many events a scheme reads at a time that its limits may soon stop again.
	heldPull = 64
)

var errMakeWay = errors.New("another scheme waits to catch up")

// cursor is how far one scheme's events are fanned out.
type cursor struct {
	broker.IngestCursor
	// Begun, unless zero, is the next event, which has its requests through the webhook Requested.
	Begun     uint64    `json:"begun,omitzero"`
	Requested uuid.UUID `json:"requested,omitzero"`
	// Waiting counts the events past After that the reader has met.
	Waiting uint64 `json:"waiting"`
	// Full is when the bucket of its eventsPerSecond is, after the events through After.
	Full time.Time `json:"full,omitzero"`
}

// inbox holds one scheme's events that wait for fan-out. Those that do not fit stay
// in the stream, and the scheme catches up from there, so it holds up no other.
type inbox struct {
	scheme string

	// These are under the run's lock. The events past the cursor are in the stream through unbuffered, and then in buffer.
	cursor
	unbuffered uint64
	buffer     []broker.Message
	bytes      int
	working    bool
	// writing is set while a turn's facts may be in the record past writingFrom, and the cursor does not say so.
	// Its payloads lie past payloadsFrom.
	writing                   bool
	writingFrom, payloadsFrom uint64
	limited

	// The rest belongs to the worker, while there is one.
	turns
}

// schemeOf puts the subjects that name no scheme in one inbox. It is empty for padding, which is no event.
func schemeOf(m broker.Message) string {
	if m.Subject == broker.PaddingSubject {
		return ""
	}
	if scheme, _, err := events.ParsePublishSubject(m.Subject); err == nil {
		return scheme
	}
	return events.ServerScope
}

func size(messages ...broker.Message) (bytes int) {
	for _, m := range messages {
		bytes += len(m.Data) + len(m.Header.Get(events.HeaderChannels)) + messageOverhead
	}
	return bytes
}

// sort puts an event in its scheme's inbox. The caller holds the lock.
func (r *run) sort(ctx context.Context, m broker.Message) {
	scheme := schemeOf(m)
	if scheme == "" {
		r.read = m.Sequence
		return
	}
	in := r.inboxes[scheme]
	if in == nil {
		in = &inbox{scheme: scheme}
		r.inboxes[scheme] = in
	}
	if !in.working {
		if in.cursor = (cursor{IngestCursor: broker.IngestCursor{After: m.Sequence - 1}, Full: in.Full}); time.Since(in.caughtUp) >= steadyFor && r.newcomers.Allow() {
			in.caughtUp = time.Now()
		}
		r.begin(ctx, in)
	}
	r.read, in.Waiting = m.Sequence, in.Waiting+1
	in.Respelt = in.Respelt || scheme == events.ServerScope || !strings.HasPrefix(m.Subject, events.PublishSubject(scheme, ""))
	if !in.parked && ((in.bytes < largeInbox && r.buffered < manyBuffered) || (in.bytes < smallInbox && r.buffered < maxBuffered)) {
		in.buffer = append(in.buffer, m)
		r.weigh(in, size(m))
		return
	}
	r.unbuffer(in)
}

// unbuffer leaves all the inbox's events to be read from the stream. The caller holds the lock.
func (r *run) unbuffer(in *inbox) {
	r.weigh(in, -size(in.buffer...))
	in.buffer, in.unbuffered = nil, r.read
}

func (r *run) weigh(in *inbox, bytes int) { in.bytes, r.buffered = in.bytes+bytes, r.buffered+bytes }

// begin starts the inbox's worker. The caller holds the lock.
func (r *run) begin(ctx context.Context, in *inbox) {
	in.working = true
	r.workers.Go(func() error { return r.work(ctx, in) })
}

// work returns once the inbox is empty.
func (r *run) work(ctx context.Context, in *inbox) (err error) {
	for batch := []broker.Message(nil); err == nil || errors.Is(err, errPark); {
		r.mu.Lock()
		r.weigh(in, -size(batch...))
		if batch = nil; err != nil {
			r.mu.Unlock()
			err = r.park(ctx, in)
			continue
		}
		behind := broker.Range{After: in.After, Through: in.unbuffered}
		if !in.Respelt {
			behind.Subjects = []string{events.PublishSubject(in.scheme, ">")}
		}
		if in.held != notHeld {
			behind.Pull = heldPull
		}
		if behind.After >= behind.Through {
			batch, in.buffer = in.buffer, nil
			if in.working = len(batch) > 0; !in.working {
				in.held = notHeld
			}
		}
		working := in.working
		r.mu.Unlock()

		switch {
		case !working:
			return nil
		case batch == nil:
			err = r.catchUp(ctx, in, behind)
		default:
			err = r.takeTurns(ctx, in, batch, false, func() error { return nil })
		}
	}
	return err
}

// catchUp fans out the scheme's events in a range of the stream, or as many as its turn as a reader allows.
func (r *run) catchUp(ctx context.Context, in *inbox, behind broker.Range) error {
	r.toRead.Add(1)
	err := broker.TakeSlot(ctx, r.readers)
	if r.toRead.Add(-1); err != nil {
		return err
	}
	defer func() { <-r.readers }()
	began := time.Now()
	makeWay := func() error {
		if r.toRead.Load() > 0 && time.Since(began) > readerTurn {
			return errMakeWay
		}
		return nil
	}
	err = r.Broker.Events.Follow(ctx, behind, func(batch []broker.Message) error {
		own := batch[:0]
		for _, m := range batch {
			if behind.Subjects != nil || schemeOf(m) == in.scheme {
				own = append(own, m)
			}
		}
		return r.takeTurns(ctx, in, own, true, makeWay)
	})
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		in.After = max(in.After, behind.Through)
	} else if errors.Is(err, errMakeWay) {
		return nil
	}
	return err
}
