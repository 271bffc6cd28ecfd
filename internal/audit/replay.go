package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/views"
)

// clockSkew is how far NATS's clock may lag the one that dated a fact. A read
// from a time starts this much earlier.
const clockSkew = 10 * time.Minute

var errEnough = errors.New("enough messages")

// Record reads facts. The views only speed it up: while they lag or fail, it scans the stream.
type Record struct {
	Broker   *broker.Broker
	Payloads *payload.Store
	Views    *views.Store
}

// Entry is a fact, and the bytes that the record holds for it. If it is sealed or erased, both are filled in or blank.
type Entry struct {
	Fact   events.Fact
	Stored []byte
}

// Replay hands emit the selected facts that the record holds now, in the order
// in which they were stored. What retention has carried forward comes before
// the other facts of logs, which is where it was. Copies are left out.
//
// With follow it then goes on with new facts, until ctx ends.
func (r Record) Replay(ctx context.Context, s Selection, follow bool, emit func(Entry) error) error {
	p, err := r.begin(ctx, s, emit)
	if err != nil {
		return err
	}
	if err := p.run(ctx); err != nil || !follow {
		return err
	}
	live := broker.Range{Subjects: p.selected(), After: p.through}
	p.through = math.MaxUint64
	return r.Broker.Log.Follow(ctx, live, p.offerAll)
}

// replay is one reading of the record.
type replay struct {
	Record
	selection Selection
	// previous, if set, is an export whose facts are left out.
	previous *Link
	emit     func(Entry) error
	// Facts first stored after floor and no later than through are read.
	floor, through uint64
	// copied is the position through which carried copies have been read.
	copied  uint64
	emitted positions
	recent  recent
}

func (r Record) begin(ctx context.Context, s Selection, emit func(Entry) error) (*replay, error) {
	state, err := r.Broker.Log.State(ctx)
	if err != nil {
		return nil, err
	}
	p := &replay{Record: r, selection: s, through: state.LastSeq, emitted: positions{}}
	p.emit = func(e Entry) error {
		changed, err := r.Payloads.Reveal(ctx, e.Fact)
		if changed && err == nil {
			e.Stored, err = e.Fact.MarshalJSON()
		}
		if err != nil {
			return err
		}
		return emit(e)
	}
	if s.Scheme == events.AllSchemes {
		return p, nil
	}
	// An earlier scheme of this id may not have been erased yet, and was another tenant.
	deletion, found, err := r.last(ctx, events.LogSubject(s.Scheme, events.TypeSchemeDeleted))
	if found {
		p.floor = deletion.Sequence
	}
	return p, err
}

func (p *replay) run(ctx context.Context) error {
	if p.through == 0 {
		return nil
	}
	covered, err := p.lookUp(ctx)
	if err != nil {
		return err
	}
	rest := broker.Range{Subjects: p.selected(), After: covered, Through: p.through}
	since := p.selection.Since
	switch {
	case p.previous == nil:
	case p.previous.Until.IsZero():
		rest.After = max(rest.After, p.previous.Through)
	case p.previous.Until.Before(p.previous.CreatedDate):
		since = p.previous.Until
	default:
		since = p.previous.CreatedDate
	}
	if since.After(time.Unix(0, 0)) { // NATS counts nanoseconds from 1970, in 64 bits.
		rest.Since = earliest(since, time.Now()).Add(-clockSkew)
	}
	p.copied = rest.After

	// Configuration facts outlive the logs around them, so they may come before any that is left.
	err = p.Broker.Log.Follow(ctx, rest, func(batch []broker.Message) error {
		for _, m := range batch {
			if kindOf(m) == "delivery" || kindOf(m) == "carried" {
				return errEnough
			}
			if err := p.offer(m); err != nil {
				return err
			}
			rest.After = m.Sequence
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		if err = p.readCopies(ctx); err == nil {
			err = p.Broker.Log.Follow(ctx, rest, p.offerAll)
		}
	}
	if err != nil {
		return err
	}
	// A purge may have overtaken the reading. What it spared was copied first.
	return p.readCopies(ctx)
}

func (p *replay) readCopies(ctx context.Context) error {
	if !p.selection.Type.mayBeCarried() {
		return nil
	}
	state, err := p.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	copies := broker.Range{Subjects: p.subjects("carried.*"), After: p.copied, Through: state.LastSeq}
	p.copied = state.LastSeq
	return p.Broker.Log.Follow(ctx, copies, p.offerAll)
}

func (p *replay) subjects(rest string) []string {
	return []string{events.LogPrefix + p.selection.Scheme + "." + rest}
}

// selected returns the subjects that can hold a selected fact, so that a rare type is found without reading the rest.
func (p *replay) selected() (subjects []string) {
	types := p.selection.Type
	if types == "" {
		return p.subjects(">")
	}
	for _, t := range types.known() {
		subjects = append(subjects, events.LogSubject(p.selection.Scheme, t))
	}
	if types.mayBeCarried() {
		subjects = append(subjects, p.subjects("carried.*")...)
	}
	return subjects
}

func (p *replay) offerAll(batch []broker.Message) error {
	for _, m := range batch {
		if err := p.offer(m); err != nil {
			return err
		}
	}
	return nil
}

// offer emits m if it is selected and has not been emitted.
func (p *replay) offer(m broker.Message) error {
	origin := m.Sequence
	if first, err := strconv.ParseUint(m.Header.Get(events.HeaderCarriedFrom), 10, 64); err == nil {
		origin = first
	}
	if origin <= p.floor || origin > p.through || p.emitted.has(origin) {
		return nil
	}
	fact, err := events.Decode(m.Data)
	switch {
	case errors.Is(err, events.ErrNewerFact):
		return fmt.Errorf("read the record at %d: %w", m.Sequence, err)
	case fact.Data == nil: // Not a fact. The projector has logged it.
		return nil
	case !p.selection.picks(fact) || p.previous.holds(origin, fact.Time):
		return nil
	}
	if p.emitted.add(origin); p.recent.repeats(m.Data) {
		return nil
	}
	return p.emit(Entry{Fact: fact, Stored: m.Data})
}

// kindOf returns the part of m's subject that follows the scheme.
func kindOf(m broker.Message) string {
	_, name, _ := strings.Cut(strings.TrimPrefix(m.Subject, events.LogPrefix), ".")
	kind, _, _ := strings.Cut(name, ".")
	return kind
}

func (r Record) last(ctx context.Context, subject string) (broker.Message, bool, error) {
	return message(r.Broker.Log.GetLastMsgForSubject(ctx, subject))
}

func message(raw *jetstream.RawStreamMsg, err error) (m broker.Message, found bool, _ error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return m, false, nil
	}
	if err != nil {
		return m, false, fmt.Errorf("read the record: %w", err)
	}
	return broker.Message{Sequence: raw.Sequence, Stored: raw.Time, Subject: raw.Subject, Header: raw.Header, Data: raw.Data}, true, nil
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
