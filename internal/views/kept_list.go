package views

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/sieve"
)

// maxWindow bounds the parts that are read at one go, unless one microsecond has more.
const maxWindow = 5000

// EventQuery asks for a page of events. Its filters name [EventFields], and it can be sorted by createdDate alone.
type EventQuery LogQuery

// EventPage is one page of events. Its other fields are as in [LogPage].
type EventPage struct {
	Events []Event
	Next   string
	Total  int64
}

// Events returns a page of the events that were published and not rejected, newest
// first unless sorted otherwise. It ends early, and fails, as [Store.Logs] does.
func (s *Store) Events(ctx context.Context, q EventQuery) (EventPage, error) {
	filter, filterErr := parseFilter(q.Filters, EventFields())
	sorts, sortsErr := sieve.ParseSorts(q.Sorts, []sieve.Field{createdField})
	if err := cmp.Or(filterErr, sortsErr); err != nil {
		return EventPage{}, err
	}
	whole := newEventSearch(q.Scheme, filter, len(sorts) == 0 || sorts[0].Descending)
	identity := fmt.Appendf(nil, "events %q %v %t", q.Scheme, filter, whole.newestFirst)
	limit, offset := pageSizeOrDefault(q.PageSize), 0
	var last *Kept
	cursor := strings.TrimSpace(q.Cursor)
	numbered := q.Page > 0 && cursor == ""
	if numbered {
		offset = min(q.Page-1, math.MaxInt32/MaxPageSize) * limit
	} else if cursor != "" {
		var err error
		if last, err = eventAt(identity, cursor); err != nil {
			return EventPage{}, err
		}
	}

	var page EventPage
	err := s.query(ctx, q.Scheme, func(tx *transaction) error {
		whole, err := tx.leaveData(whole)
		if err != nil {
			return err
		}
		wanted := whole
		if last != nil {
			wanted.resumeAfter(last)
		}
		found, more, err := tx.findEvents(wanted, offset, limit, cmp.Or(q.FailPast, MaxPageBytes))
		if err != nil {
			return err
		}
		if more && (numbered || q.FailPast > 0) && len(found) < limit {
			return ErrPageTooLarge
		}
		page = EventPage{Events: make([]Event, len(found))}
		for i, k := range found {
			page.Events[i] = k.Event
		}
		if more {
			page.Next = cursorAfterEvent(identity, found[len(found)-1])
		}
		if q.Count {
			page.Total, err = tx.countEvents(&whole)
		}
		return err
	})
	if err != nil {
		return EventPage{}, err
	}
	return page, nil
}

func cursorAfterEvent(identity []byte, k *Kept) string {
	b := binary.AppendUvarint(binary.AppendVarint(nil, k.CreatedDate.UnixMicro()), k.Sequence)
	return sealCursor(identity, appendText(appendText(b, k.ID), k.SchemeID))
}

// eventAt returns as much of a cursor's event as [compareKept] reads.
func eventAt(identity []byte, cursor string) (*Kept, error) {
	d, err := openCursor(identity, cursor)
	k := &Kept{}
	if k.CreatedDate, k.Sequence, k.ID, k.SchemeID = fromMicros(d.int()), d.uint(), d.text(), d.text(); err != nil || d.short {
		return nil, errForeignCursor
	}
	return k, nil
}

// findEvents returns the events of s, ending early once they pass budget bytes, and whether more follow.
func (tx *transaction) findEvents(s eventSearch, offset, limit, budget int) (found []*Kept, more bool, err error) {
	for logsEach, held, least := 1, 0, 0; !s.over && len(found) <= limit && held <= budget; {
		missing := min(offset+limit+1-len(found), maxWindow)
		some, err := tx.window(&s, min(max((missing+1)*logsEach, least), maxWindow))
		if err == nil && s.onData != nil { // Few may pass, so the windows grow.
			some, err = tx.passing(some, s.onData)
			least = min(max(4*least, firstKeys), maxWindow)
		}
		if err != nil {
			return nil, false, err
		}
		logs := 0
		for _, k := range some {
			if logs += len(k.LogIDs); offset > 0 {
				offset--
			} else {
				found, held = append(found, k), held+k.size()
			}
		}
		logsEach = 1 + logs/max(len(some), 1)
	}
	page, err := tx.loadPayloads(found[:min(len(found), limit)], budget)
	return page, len(page) < len(found) || !s.over, err
}

// EventRange selects some of a scheme's events.
type EventRange struct {
	Scheme string
	// Since and Until bound createdDate, both included.
	Since, Until time.Time
	// Wanted is asked before the event's payload is read.
	Wanted func(*Kept) bool
}

// EachEvent hands over the events of r in the order in which they were accepted, in batches
// of at most 500 events or about 8 MiB, which may be empty. No transaction is open while handle runs.
func (s *Store) EachEvent(ctx context.Context, r EventRange, handle func([]*Kept) error) error {
	const batchSize = 500
	wanted := eventSearch{scheme: r.Scheme, left: span{r.Since.UnixMicro(), r.Until.UnixMicro()}}
	for !wanted.over {
		var found []*Kept
		var next eventSearch
		err := s.query(ctx, r.Scheme, func(tx *transaction) error {
			next = wanted
			some, err := tx.window(&next, batchSize)
			if err != nil {
				return err
			}
			some = slices.DeleteFunc(some, func(k *Kept) bool { return !r.Wanted(k) })
			if found, err = tx.loadPayloads(some[:min(len(some), batchSize)], batchBytes); err == nil && len(found) < len(some) {
				next = wanted
				next.resumeAfter(found[len(found)-1])
			}
			return err
		})
		if err == nil {
			wanted, err = next, handle(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
