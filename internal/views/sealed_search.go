package views

import (
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// Where payloads are sealed, SQL selects by all but the data, and the rest of a query is worked out here.

const (
	// A walk asks for firstKeys at first, and then for four times as many, up to mostKeys.
	firstKeys, mostKeys = 128, 1 << 17
	// maxSortedBytes bounds the payloads that a sort by data holds, which are those of its page and of all before it.
	maxSortedBytes = 4 * MaxPageBytes
)

func testsData(term []sieve.Comparison) bool {
	return slices.ContainsFunc(term, func(c sieve.Comparison) bool { return c.Field == dataField })
}

func splitData(filter sieve.Filter) (others, onData sieve.Filter) {
	for _, term := range filter {
		if testsData(term) {
			onData = append(onData, term)
		} else {
			others = append(others, term)
		}
	}
	return others, onData
}

func (s search) sortsByData() bool {
	return slices.ContainsFunc(s.sorts, func(sort sieve.Sort) bool { return sort.Field == dataField })
}

// finder returns [transaction.find] and [transaction.count], or what stands in for them if s looks into sealed payloads.
func (tx *transaction) finder(scheme string, s search) (find func(search, int) ([]events.Log, bool, error), count func(sieve.Filter) (int64, error), err error) {
	filters, sealed := slices.ContainsFunc(s.filter, testsData), false
	if filters || s.sortsByData() {
		sealed, err = tx.holdsSealed(scheme)
	}
	if find, count = tx.find, tx.count; sealed {
		if find = tx.findOpened; filters {
			count = tx.countOpened
		}
	}
	return find, count, err
}

// walk hands visit the logs of s, whose sorts must not name the data, until it returns false. It ignores the offset and the limit.
func (tx *transaction) walk(s search, visit func(*events.Log) bool) error {
	var onData sieve.Filter
	s.filter, onData = splitData(s.filter)
	for s.offset, s.limit = 0, firstKeys; ; s.limit = min(4*s.limit, mostKeys) {
		keys, err := tx.findKeys(s)
		if err != nil {
			return err
		}
		for rest := keys; len(rest) > 0; {
			logs, err := tx.logsAt(rest[:min(len(rest), maxWindow)], batchBytes)
			if err != nil {
				return err
			}
			for i := range logs {
				if onData.Match(LogValues(&logs[i])) && !visit(&logs[i]) {
					return nil
				}
			}
			rest, s.after = rest[len(logs):], s.placeOf(&logs[len(logs)-1])
		}
		if int64(len(keys)) < s.limit {
			return nil
		}
	}
}

func (tx *transaction) findOpened(s search, budget int) (logs []events.Log, more bool, err error) {
	skip := s.offset
	take := func(log *events.Log) bool {
		if skip--; skip >= 0 {
			return true
		}
		if more = int64(len(logs)) == s.limit || budget < 0; !more {
			logs, budget = append(logs, *log), budget-sizeOf(log)
		}
		return !more
	}
	if logs = []events.Log{}; !s.sortsByData() {
		err = tx.walk(s, take)
		return logs, more, err
	}
	first, err := tx.firstByData(s)
	for i := 0; i < len(first) && take(&first[i].log); i++ { //nolint:revive // take does the work.
	}
	return logs, more, err
}

type placedLog struct {
	place []sieve.Value
	log   events.Log
}

// firstByData reads all the logs of s, and keeps as many of the first as its page needs.
func (tx *transaction) firstByData(s search) (first []placedLog, err error) {
	held := 0
	err = tx.walk(newSearch(events.AllSchemes, s.filter, nil), func(log *events.Log) bool {
		place := s.placeOf(log)
		if s.after != nil && s.compare(place, s.after) <= 0 {
			return true
		}
		at, _ := slices.BinarySearchFunc(first, place, func(p placedLog, place []sieve.Value) int { return s.compare(p.place, place) })
		first, held = slices.Insert(first, at, placedLog{place, *log}), held+sizeOf(log)
		if last := len(first) - 1; int64(last) > s.offset+s.limit {
			first, held = first[:last], held-sizeOf(&first[last].log)
		}
		return held <= maxSortedBytes
	})
	if held > maxSortedBytes {
		return nil, ErrPageTooLarge
	}
	return first, err
}

// compare is [search.orderBy] for two places.
func (s search) compare(a, b []sieve.Value) int {
	for i, sort := range s.sorts {
		if order := sieve.Compare(sort.Field.Kind, a[i], b[i]); order != 0 && sort.Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (tx *transaction) countOpened(filter sieve.Filter) (total int64, err error) {
	err = tx.walk(newSearch(events.AllSchemes, filter, nil), func(*events.Log) bool {
		total++
		return true
	})
	return total, err
}

// leaveData moves the tests of the data out of SQL, if the scheme of s has sealed payloads.
func (tx *transaction) leaveData(s eventSearch) (eventSearch, error) {
	if !slices.ContainsFunc(s.filter, testsData) {
		return s, nil
	}
	sealed, err := tx.holdsSealed(s.scheme)
	if sealed {
		s.filter, s.onData = splitData(s.filter)
	}
	return s, err
}

// passing returns the events that pass a filter. It opens copies, so they still lack their payloads.
func (tx *transaction) passing(all []*Kept, filter sieve.Filter) (passed []*Kept, err error) {
	if filter == nil {
		return all, nil
	}
	copies := make([]*Kept, len(all))
	for i, k := range all {
		copies[i] = new(*k)
	}
	for done := 0; done < len(all); {
		opened, err := tx.loadPayloads(copies[done:], batchBytes)
		if err != nil {
			return nil, err
		}
		for _, k := range opened {
			if filter.Match(k.value) {
				passed = append(passed, all[done])
			}
			copies[done], done = nil, done+1
		}
	}
	return passed, nil
}

// value returns one of [EventFields].
func (e *Event) value(field sieve.Field) sieve.Value {
	if field == createdField {
		return timeValue(e.CreatedDate)
	}
	texts := [...]string{e.ID, e.SchemeID, e.Type, e.Status, e.Data} // In the order of eventFields.
	return textValue(texts[slices.IndexFunc(eventFields, func(f eventField) bool { return f.Field == field })])
}

func (tx *transaction) countOpenedEvents(s eventSearch) (total int64, err error) {
	for !s.over {
		some, err := tx.window(&s, maxWindow)
		if err == nil {
			some, err = tx.passing(some, s.onData)
		}
		if err != nil {
			return 0, err
		}
		total += int64(len(some))
	}
	return total, nil
}

// mentions is the search of [Store.UndeliveredEvents].
func (e *Event) mentions(text string) bool {
	return slices.ContainsFunc([]string{e.ID, e.Type, e.Reason, e.Data}, func(place string) bool { return strings.Contains(sieve.Fold(place), sieve.Fold(text)) })
}
