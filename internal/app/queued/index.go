package queued

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// An index lives for indexLife after its last use, and holds maxEntries at most, which are 64 MiB.
	indexLife  = 30 * time.Second
	maxEntries = 4 << 20
	// The first fewMessages are asked for one by one. The rest are read by one of maxReaders
	// consumers, which goes to the next in line after each turnPositions of the stream.
	fewMessages   = 8
	maxReaders    = 4
	turnPositions = 20_000
)

var seed = maphash.MakeSeed()

func hashOf(scheme, id string) uint64 { return maphash.Comparable(seed, [2]string{scheme, id}) }

// index lists the events on some subjects, so that asking again and again about a long backlog reads it once.
type index struct {
	// users and expiry are under the finder's lock.
	users  int
	expiry *time.Timer

	// turn holds a token while the rest is in use.
	turn chan struct{}
	// entries cover the positions past after, up to through, in order.
	entries        []entry
	after, through uint64
	// reconnects changes when NATS may have restarted, and so may use positions again.
	reconnects uint64
}

type entry struct{ hash, position uint64 }

// open returns the index of some subjects, and the function to call after using it.
func (f *Finder) open(subjects []string) (x *index, done func()) {
	key := subjects[0]
	f.mu.Lock()
	defer f.mu.Unlock()
	if x = f.indexes[key]; x == nil {
		x = &index{turn: make(chan struct{}, 1)}
		x.expiry = time.AfterFunc(indexLife, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if x.users == 0 && f.indexes[key] == x {
				delete(f.indexes, key)
			}
		})
		f.indexes[key] = x
	}
	x.users++
	return x, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		x.users--
		x.expiry.Reset(indexLife)
	}
}

// find looks for an event in a range of a stream, up to where that ends now.
func (f *Finder) find(ctx context.Context, in source, r broker.Range, scheme events.Scheme, id string) (event Event, found bool, err error) {
	positions, err := f.positions(ctx, in, r, hashOf(scheme.ID, id))
	if err != nil {
		return event, false, err
	}
	for _, position := range slices.Backward(positions) {
		err = in.Pick(ctx, []uint64{position}, func(m broker.Message) error {
			event = in.read(&m)
			// An earlier scheme of this id was another tenant.
			if found = event.Scheme == scheme.ID && event.ID == id && !event.Accepted.Before(scheme.CreatedDate); !found {
				return nil
			}
			event.Payload, err = in.content(ctx, &m)
			f.applyErasures(&event)
			return err
		})
		if found || err != nil {
			return event, found, err
		}
	}
	return Event{}, false, nil
}

// positions returns those of r whose events have a hash.
func (f *Finder) positions(ctx context.Context, in source, r broker.Range, hash uint64) (positions []uint64, err error) {
	x, done := f.open(r.Subjects)
	defer done()
	if err := broker.TakeSlot(ctx, x.turn); err != nil {
		return nil, err
	}
	defer func() { <-x.turn }()
	x.startAfter(r.After, f.broker.Conn.Stats().Reconnects)
	for _, e := range x.entries {
		if e.hash == hash {
			positions = append(positions, e.position)
		}
	}
	r.After = x.through
	err = f.scan(ctx, in, r, func(m broker.Message) {
		event := in.read(&m)
		e := entry{hashOf(event.Scheme, event.ID), m.Sequence}
		if e.hash == hash {
			positions = append(positions, e.position)
		}
		if len(x.entries) < maxEntries {
			x.entries, x.through = append(x.entries, e), e.position
		}
	})
	return positions, err
}

// startAfter drops the entries through a position, or all if they no longer cover what follows it.
func (x *index) startAfter(position, reconnects uint64) {
	if position < x.after || position >= x.through || reconnects != x.reconnects {
		x.entries, x.through, x.reconnects = nil, position, reconnects
	}
	first, _ := slices.BinarySearchFunc(x.entries, position+1, func(e entry, at uint64) int { return cmp.Compare(e.position, at) })
	x.entries, x.after = x.entries[first:], position
}

// scan visits the messages of r that the stream holds now.
func (f *Finder) scan(ctx context.Context, in source, r broker.Range, visit func(broker.Message)) error {
	state, err := in.State(ctx)
	for asked := 0; err == nil && r.After < state.LastSeq; asked++ {
		r.Through = state.LastSeq
		first, firstErr := in.First(ctx, r)
		if first == nil {
			return firstErr
		}
		visit(broker.MessageOf(first))
		if r.After = first.Sequence; asked < fewMessages {
			continue
		}
		if err := broker.TakeSlot(ctx, f.readers); err != nil {
			return err
		}
		r.Through = min(r.Through, r.After+turnPositions)
		err = in.Follow(ctx, r, broker.Each(func(m broker.Message) error {
			visit(m)
			return nil
		}))
		<-f.readers
		r.After = r.Through
	}
	return err
}
