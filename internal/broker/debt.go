package broker

import (
	"context"
	"math"
	"slices"
)

// Reader is a service that follows the record, and copies requests to the same disk.
type Reader int

const (
	// Dispatcher may copy a request twice: to the work queue, and to a dead letter.
	Dispatcher Reader = iota
	// Projector copies it once at most, to the views.
	Projector
	readers
)

var copiesBy = [readers]int64{Dispatcher: 2, Projector: 1}

// Debt is some bytes of the record, which are taken to lie evenly over the positions past After, up to Through.
type Debt struct {
	Bytes          int64
	After, Through uint64
}

// DebtAfter estimates what the stream holds past a position, by the mean size of its messages.
func (s *Stream) DebtAfter(ctx context.Context, position uint64) (Debt, error) {
	state, err := s.State(ctx)
	if err != nil || state.Msgs == 0 || position >= state.LastSeq {
		return Debt{}, err
	}
	count := min(state.LastSeq-position, state.Msgs)
	return Debt{Bytes: int64(state.Bytes / state.Msgs * count), After: state.LastSeq - count, Through: state.LastSeq}, nil //nolint:gosec // It is on a disk.
}

// unpaid returns the share of the positions that are past read, or among held, which is sorted.
func (d Debt) unpaid(read uint64, held []uint64) int64 {
	if read <= d.After {
		return d.Bytes
	}
	read = min(read, d.Through)
	from, _ := slices.BinarySearch(held, d.After+1)
	to, _ := slices.BinarySearch(held, read+1)
	positions := float64(d.Through-read) + float64(to-from)
	return int64(math.Ceil(float64(d.Bytes) * positions / float64(d.Through-d.After)))
}

// ledger holds what one reader has yet to copy.
type ledger struct {
	// open is false for a reader that writes nothing to this disk.
	open  bool
	debts []Debt
	// bytes is what is unpaid of them, and through is where the last ends.
	bytes   int64
	through uint64
}

// add joins small debts, so that a reader that is down for days costs little memory.
func (l *ledger) add(d Debt) {
	const smallDebt = 64 << 10
	if !l.open || d.Bytes == 0 {
		return
	}
	l.bytes, l.through = l.bytes+d.Bytes, max(l.through, d.Through)
	if n := len(l.debts); n > 0 {
		if last := &l.debts[n-1]; last.Through <= d.After && last.Bytes+d.Bytes <= smallDebt {
			last.Bytes, last.Through = last.Bytes+d.Bytes, d.Through
			return
		}
	}
	l.debts = append(l.debts, d)
}

func (l *ledger) settle(read uint64, held []uint64) {
	l.bytes, l.through = 0, 0
	l.debts = slices.DeleteFunc(l.debts, func(d Debt) bool {
		unpaid := d.unpaid(read, held)
		if unpaid > 0 {
			l.bytes, l.through = l.bytes+unpaid, max(l.through, d.Through)
		}
		return unpaid == 0
	})
}
