package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// eventField pairs a field of an event with that of its logs, and with what the row e has for it.
type eventField struct {
	sieve.Field
	ofLog sieve.Field
	ofRow string
}

var eventFields = []eventField{
	{sieve.Field{Name: "id"}, eventIDField, eventIDOfRow},
	{schemeField, schemeField, schemeOfRow},
	{sieve.Field{Name: "type"}, eventTypeField, "e.type"},
	{statusField, statusField, ""}, // The table decides it.
	{dataField, publishedColumn.Field, "e.data"},
	{createdField, createdField, "e.created"},
}

// EventFields returns what filters of events may name.
func EventFields() (fields []sieve.Field) {
	for _, f := range eventFields {
		fields = append(fields, f.Field)
	}
	return fields
}

// EventChoices returns the values of those fields that have only a few.
func EventChoices() sieve.Choices { return sieve.Choices{statusField: {EventMatched, EventUnmatched}} }

// forStatus returns a filter of events as one of logs, for the events that have a status. It is false if none of those can pass.
func forStatus(filter sieve.Filter, status string) (translated sieve.Filter, possible bool) {
	for _, term := range filter {
		var rest []sieve.Comparison
		holds := false
		for _, c := range term {
			if c.Field == statusField {
				holds = holds || sieve.Filter{{c}}.Match(func(sieve.Field) sieve.Value { return textValue(status) })
				continue
			}
			c.Field = eventFields[slices.Index(EventFields(), c.Field)].ofLog
			rest = append(rest, c)
		}
		switch {
		case holds:
		case rest == nil:
			return nil, false
		default:
			translated = append(translated, rest)
		}
	}
	return translated, true
}

func ofRow(c *column) string {
	for _, f := range eventFields {
		if f.ofLog == c.Field {
			return f.ofRow
		}
	}
	panic("views: " + c.Name + " is no field of an event")
}

// eventSearch walks through events by their time, a window after another.
type eventSearch struct {
	scheme string
	// filter leaves the times to left, which is what the walk has not covered yet.
	filter      sieve.Filter
	left        span
	newestFirst bool
	// onData holds the tests that [transaction.leaveData] has taken out of filter.
	onData sieve.Filter
	// after, if set, is the last event to leave out.
	after *Kept
	over  bool
}

func newEventSearch(scheme string, filter sieve.Filter, newestFirst bool) eventSearch {
	s := eventSearch{scheme: scheme, newestFirst: newestFirst}
	s.left, s.filter = spanOf(filter)
	return s
}

func (s *eventSearch) compare(a, b *Kept) int {
	if s.newestFirst {
		return compareKept(b, a)
	}
	return compareKept(a, b)
}

func (s *eventSearch) compareTimes(a, b int64) int {
	if s.newestFirst {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// resumeAt leaves out all that comes before a microsecond.
func (s *eventSearch) resumeAt(micros int64) {
	if s.newestFirst {
		s.left.through = min(s.left.through, micros)
	} else {
		s.left.from = max(s.left.from, micros)
	}
}

// resumeAfter leaves out an event, and all before it.
func (s *eventSearch) resumeAfter(last *Kept) {
	s.after = last
	s.resumeAt(last.CreatedDate.UnixMicro())
}

func (s *eventSearch) firstBy(created string, limit int) string {
	if s.newestFirst {
		created += " DESC"
	}
	return fmt.Sprintf(" ORDER BY %s LIMIT %d", created, limit)
}

// logRoute returns the way to the logs of the events that s asks for, and the test that it leaves open.
func (tx *transaction) logRoute(s *eventSearch) (r route, test fragment, possible bool, err error) {
	filter, possible := forStatus(s.filter, EventMatched)
	if !possible {
		return r, test, false, nil
	}
	if s.scheme != events.AllSchemes {
		filter = append(filter, equalsAny(schemeField, textValue(s.scheme)))
	}
	r, err = tx.choose(routes(tx, filter), s.left)
	notOwn := comparison(tx, "l.event_type", sieve.Comparison{Field: eventTypeField, Op: sieve.StartsWith, Negate: true, Value: textValue(events.OwnEventPrefix)})
	return r, compose("l.test IS NULL AND {} AND {}", notOwn, r.matches(tx)), err == nil, err
}

// rowTest returns the test of the row e that s asks for, and how to name its time.
func (tx *transaction) rowTest(s *eventSearch) (test fragment, created string, possible bool) {
	filter, possible := forStatus(s.filter, EventUnmatched)
	tests, created := []fragment{frag("e.rejected = 0"), where(tx, filter, ofRow)}, "e.created"
	i := slices.IndexFunc(filter, listsValuesOf(eventIDField))
	if i >= 0 {
		var ranges []fragment
		for _, c := range filter[i] {
			ranges = append(ranges, rowsWithID(c.Value.Text))
		}
		tests, created = append(tests, anyOf(ranges)), "+e.created"
	}
	if i >= 0 || s.scheme != events.AllSchemes {
		tests = append(tests, inScheme(s.scheme))
	}
	return allOf(append(tests, frag(created+" BETWEEN ? AND ?", s.left.from, s.left.through))), created, possible
}

// firstParts returns up to limit logs, and as many rows, each in the order of s.
func (tx *transaction) firstParts(s *eventSearch, limit int) (logs, rows []part, err error) {
	r, test, possible, err := tx.logRoute(s)
	if possible {
		first := s.firstBy("l.created", limit)
		ofRange := compose("SELECT l.key FROM "+tx.logsBy(r.index)+" WHERE {} AND {}"+first, r.within(s.left), test)
		logs, err = tx.logParts(compose("SELECT "+partOfLog+" FROM ({}) d {}"+first, r.ranges, tx.joinEach(ofRange)))
	}
	if test, created, possible := tx.rowTest(s); possible && err == nil {
		rows, err = tx.rowParts(compose("SELECT "+partOfRow+" FROM events e WHERE {}"+s.firstBy(created, limit), test))
	}
	return logs, rows, err
}

// window returns the next events of s, without payloads, and moves s past them. It reads
// about limit parts, and more if it takes that to finish a microsecond, so no event lacks a log.
func (tx *transaction) window(s *eventSearch, limit int) ([]*Kept, error) {
	for ; ; limit *= 4 {
		logs, rows, err := tx.firstParts(s, limit)
		if err != nil {
			return nil, err
		}
		// A list that was cut off may lack some of its last microsecond, and all behind it.
		var cuts []int64
		for _, parts := range [][]part{logs, rows} {
			if len(parts) == limit {
				cuts = append(cuts, parts[limit-1].created)
			}
		}
		parts := slices.Concat(logs, rows)
		if s.over = cuts == nil; !s.over {
			cut := slices.MinFunc(cuts, s.compareTimes)
			s.resumeAt(cut)
			if parts = slices.DeleteFunc(parts, func(p part) bool { return s.compareTimes(p.created, cut) >= 0 }); len(parts) == 0 {
				continue
			}
		}
		found := slices.DeleteFunc(gather(parts), func(k *Kept) bool { return s.after != nil && s.compare(k, s.after) <= 0 })
		slices.SortFunc(found, s.compare)
		return found, nil
	}
}

func (tx *transaction) countEvents(s *eventSearch) (total int64, err error) {
	if s.onData != nil {
		return tx.countOpenedEvents(*s)
	}
	var sources []fragment
	r, test, possible, err := tx.logRoute(s)
	if possible {
		sources = append(sources, compose("SELECT DISTINCT l.scheme, l.created, l.event_id {}", r.scan(tx, s.left, test)))
	}
	if test, _, possible := tx.rowTest(s); possible {
		sources = append(sources, compose("SELECT e.scheme, e.created, "+eventIDOfRow+" FROM events e WHERE {}", test))
	}
	if err != nil || sources == nil {
		return 0, err
	}
	query := compose("SELECT count(*) FROM {} counted", join(" UNION ", sources))
	err = tx.row(query.sql, query.args, &total)
	return total, err
}
