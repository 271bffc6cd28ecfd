package svix

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
)

const (
	// maxRead is how many rows one request reads for a filter that the views cannot apply, before it answers with a short page.
	maxRead = 2000
	// maxTypes leaves the other terms of a filter their room.
	maxTypes = 200
)

// instant is a time in any form that filters take.
type instant struct{ moment *sieve.Moment }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *instant) UnmarshalText(text []byte) error {
	moment, err := sieve.ParseMoment(string(text))
	i.moment = &moment
	return err
}

// Search holds the parameters of the lists of messages and attempts.
type Search struct {
	Paging
	Before      instant `query:"before"`
	After       instant `query:"after"`
	Channel     string  `query:"channel"`
	Tag         string  `query:"tag"`
	WithContent bool    `query:"with_content" default:"true"`

	eventTypes []string
}

// Resolve implements [huma.Resolver]. Svix's SDKs send event_types with commas, repeated, or with brackets.
func (in *Search) Resolve(ctx huma.Context) []error {
	refusal := func(name, text string) []error {
		return []error{&huma.ErrorDetail{Location: "query." + name, Message: text}}
	}
	if in.Channel = strings.TrimSpace(in.Channel); in.Tag != "" {
		return refusal("tag", noTags)
	}
	for key, value := range humafiber.Unwrap(ctx).Context().QueryArgs().All() {
		if name, _, _ := strings.Cut(string(key), "["); name != "event_types" {
			continue
		}
		for _, name := range strings.FieldsFunc(string(value), func(r rune) bool { return r == ',' || r == ' ' }) {
			if err := events.CheckEventTypeSyntax(name); err != nil {
				return refusal("event_types", err.Error())
			}
			in.eventTypes = append(in.eventTypes, name)
		}
	}
	if len(in.eventTypes) > maxTypes {
		return refusal("event_types", "names more types than the limit of 200")
	}
	return nil
}

// covers reports whether a time is between after and before.
func (in *Search) covers(at time.Time) bool {
	return (in.After.moment == nil || at.After(in.After.moment.At)) && (in.Before.moment == nil || at.Before(in.Before.moment.At))
}

// inChannel reports whether an event is in the channel that was asked for, if one was.
func (in *Search) inChannel(event *views.Event) bool {
	return in.Channel == "" || slices.Contains(event.Channels, in.Channel)
}

// filter is a query's terms, in Sieve's syntax.
type filter []string

// with adds a term that holds if it does for any of the values. Without values it adds nothing.
func (f filter) with(fieldAndOperator string, values ...string) filter {
	if len(values) == 0 {
		return f
	}
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = sieve.Literal(value)
	}
	return append(slices.Clip(f), fieldAndOperator+" "+strings.Join(literals, "|"))
}

func (f filter) withTime(fieldAndOperator string, at time.Time) filter {
	return f.with(fieldAndOperator, at.UTC().Format(time.RFC3339Nano))
}

func (f filter) String() string { return strings.Join(f, ",") }

// span names the fields between which the times of a row's items lie.
type span struct{ earliest, latest string }

var (
	// whenCreated is for a row that is one item.
	whenCreated = span{"createdDate", "createdDate"}
	// whileOpen is for the attempts of a log.
	whileOpen = span{"createdDate", "updatedDate"}
)

// query asks for the rows that can have items on a page, those that can have its first item first.
func (p *page[T]) query(scheme string, f filter, in *Search, times span) views.LogQuery {
	if in.Before.moment != nil {
		f = f.withTime(times.earliest+"<", in.Before.moment.At)
	}
	if in.After.moment != nil {
		f = f.withTime(times.latest+">", in.After.moment.At)
	}
	sorts, fromStart := times.earliest, times.latest+">="
	if p.descending {
		sorts, fromStart = "-"+times.latest, times.earliest+"<="
	}
	if p.start != nil {
		f = f.withTime(fromStart, time.UnixMicro(p.start.micros))
	}
	// Beyond the page come one row to show that more follow, and one to show that nothing ties with it. The start's own comes too.
	return views.LogQuery{Scheme: scheme, Filters: f.String(), Sorts: sorts, PageSize: p.limit + 3}
}

// walk gives every row of a query. It reads fewer at once where they are large, and so needs no turn for a large page.
func walk[Row any](q views.LogQuery, read func(views.LogQuery) (rows []Row, next string, err error)) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		q.FailPast = maxPageBytes
		for largest := views.MaxPageSize; ; {
			rows, next, err := read(q)
			if errors.Is(err, views.ErrPageTooLarge) && q.PageSize > 1 {
				q.PageSize = max(q.PageSize/4, 1)
				largest = q.PageSize
				continue
			} else if err != nil {
				yield(nil, err)
				return
			}
			for i := range rows {
				if !yield(&rows[i], nil) {
					return
				}
			}
			if next == "" {
				return
			}
			q.Cursor, q.PageSize = next, min(4*q.PageSize, largest)
		}
	}
}

func (s *surface) events(c *call, q views.LogQuery) iter.Seq2[*views.Event, error] {
	return walk(q, func(q views.LogQuery) ([]views.Event, string, error) {
		found, err := s.App.Events(c.Context(), c.caller, views.EventQuery(q))
		return found.Events, found.Next, err
	})
}

func (s *surface) logs(c *call, q views.LogQuery) iter.Seq2[*events.Log, error] {
	return walk(q, func(q views.LogQuery) ([]events.Log, string, error) {
		found, err := s.App.Logs(c.Context(), c.caller, q)
		return found.Logs, found.Next, err
	})
}
