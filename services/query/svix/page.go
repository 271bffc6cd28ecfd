package svix

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxLimit is the longest page. A request for a longer one gets this.
	maxLimit = 250
	// maxPageBytes of payloads and answers end a page early.
	maxPageBytes = 8 << 20
	// backwards begins a prevIterator.
	backwards = "-"
)

// Paging holds the parameters of every list. Those that huma reads must be exported.
type Paging struct {
	Limit    int    `query:"limit" default:"50" minimum:"1"`
	Iterator string `query:"iterator"`
}

// Ordering holds those of the lists that can be read from either end.
type Ordering struct {
	Paging
	Order string `query:"order" enum:"ascending,descending"`
}

func (o *Ordering) descending(byDefault bool) bool {
	return o.Order == "descending" || o.Order == "" && byDefault
}

// list is a page on the wire.
type list[T any] struct {
	Data         []T     `json:"data"`
	Iterator     *string `json:"iterator"`
	PrevIterator *string `json:"prevIterator"`
	Done         bool    `json:"done"`
}

// place is where an item stands in its list. An iterator is one, so it outlives its item and holds under any filter.
type place struct {
	micros int64
	id     string
}

func placeAt(at time.Time, id string) place { return place{at.UnixMicro(), id} }

// iterator begins with a digit's or a letter's encoding, and so never with [backwards].
func (p place) iterator() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(p.micros, 36) + " " + p.id))
}

func parsePlace(iterator string) (*place, error) {
	text, decodeErr := base64.RawURLEncoding.DecodeString(iterator)
	micros, id, found := strings.Cut(string(text), " ")
	number, numberErr := strconv.ParseInt(micros, 36, 64)
	if decodeErr != nil || numberErr != nil || !found || time.UnixMicro(number).UTC().Year() > 9999 || number < 0 {
		return nil, invalid("query.iterator: %.80q is not one that a list of this server gave; start again without it", iterator)
	}
	return &place{number, id}, nil
}

// page picks the items that follow an iterator, from any that are offered in any order.
type page[T any] struct {
	limit int
	// descending is the direction of the walk, which a prevIterator has reversed.
	descending, reversed bool
	// The page lies between start and end, without either. An end is set once more is known to follow.
	start, end *place
	// cut says that end is where a search gave up, and not an item.
	cut   bool
	held  []entry[T]
	bytes int
}

type entry[T any] struct {
	place
	item  T
	bytes int
}

func newPage[T any](in Paging, descending bool) (p *page[T], err error) {
	iterator, reversed := strings.CutPrefix(strings.TrimSpace(in.Iterator), backwards)
	p = &page[T]{limit: min(in.Limit, maxLimit), descending: descending != reversed, reversed: reversed}
	if iterator != "" || reversed {
		p.start, err = parsePlace(iterator)
	}
	return p, err
}

func (p *page[T]) compare(a, b place) int {
	if p.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.micros, b.micros), strings.Compare(a.id, b.id))
}

// wants reports whether an item at this place could be on the page.
func (p *page[T]) wants(at place) bool {
	return (p.start == nil || p.compare(*p.start, at) < 0) && (p.end == nil || p.compare(at, *p.end) < 0)
}

func (p *page[T]) search(at place) (int, bool) {
	return slices.BinarySearchFunc(p.held, at, func(e entry[T], at place) int { return p.compare(e.place, at) })
}

func (p *page[T]) offer(at place, item T, bytes int) {
	if !p.wants(at) {
		return
	}
	if i, known := p.search(at); !known {
		p.held, p.bytes = slices.Insert(p.held, i, entry[T]{at, item, bytes}), p.bytes+bytes
	}
	for len(p.held) > p.limit || len(p.held) > 1 && p.bytes > maxPageBytes {
		p.endAt(p.held[len(p.held)-1].place, false)
	}
}

func (p *page[T]) endAt(at place, cut bool) {
	i, _ := p.search(at)
	for _, dropped := range p.held[i:] {
		p.bytes -= dropped.bytes
	}
	p.held, p.end, p.cut = slices.Delete(p.held, i, len(p.held)), &at, cut
}

// edge returns the place just before all items of an instant, in the walk's direction.
func (p *page[T]) edge(at time.Time) place {
	if p.descending {
		return place{micros: at.UnixMicro() + 1}
	}
	return place{micros: at.UnixMicro()}
}

// goesOn tells a search that has no item left from before an instant, in the walk's direction, whether to go on.
// It counts the search's rows in read, and past [maxRead] ends the page there, short or even empty.
// Rows from before the start do not count: each later page reads those again, and would gain only one more.
func (p *page[T]) goesOn(at time.Time, read *int) bool {
	edge := p.edge(at)
	if p.wants(edge) {
		if *read++; *read > maxRead {
			p.endAt(edge, true)
		}
	}
	return p.end == nil || p.compare(edge, *p.end) < 0
}

// render puts a page on the wire, in the list's own order.
func render[T, Out any](p *page[T], show func(T) (Out, error)) (list[Out], error) {
	out := list[Out]{Data: make([]Out, len(p.held)), Done: p.end == nil}
	for i, e := range p.held {
		var err error
		if out.Data[i], err = show(e.item); err != nil {
			return out, err
		}
	}
	var first, last *place
	if len(p.held) > 0 {
		first, last = &p.held[0].place, &p.held[len(p.held)-1].place
	}
	if p.cut {
		last = p.end
	}
	if p.reversed {
		first, last = last, first
		slices.Reverse(out.Data)
	}
	if first != nil {
		out.PrevIterator = new(backwards + first.iterator())
	}
	if last != nil {
		out.Iterator = new(last.iterator())
	}
	return out, nil
}

// always adapts a way to show an item that cannot fail.
func always[T, Out any](show func(T) Out) func(T) (Out, error) {
	return func(item T) (Out, error) { return show(item), nil }
}

func asIs[T any](item T) (T, error) { return item, nil }
