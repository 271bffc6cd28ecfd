package console

import (
	"context"
	"time"

	"github.com/hookline/hookline/client"
)

// searchPatience is how long a search for text may hold up the rows that an index has found by their id.
const searchPatience = time.Second

// search is what a list makes of its search box.
type search struct {
	// byText finds all that match. byID is empty unless the text is a whole id, and finds only what has that id.
	byText, byID string
	// OnlyID says that the rows are those of byID, and GaveUp that this is because byText took too long.
	OnlyID, GaveUp bool
}

// IsID says whether the text is a whole id.
func (s search) IsID() bool { return s.byID != "" }

// runSearch lists the page that q selects among the search's rows. The query's key match, id or text, leaves it no choice.
func runSearch[T any](v *visit, s *search, q client.Query, list func(context.Context, client.Query) (client.Page[T], error)) (client.Page[T], error) {
	byText, byID := q, q
	byText.Filters, byID.Filters = s.byText+q.Filters, s.byID+q.Filters
	switch match := v.field("match"); {
	case s.IsID() && match == "id":
		s.OnlyID = true
		return list(v.ctx, byID)
	case !s.IsID() || match == "text" || q.Cursor != "":
		return list(v.ctx, byText)
	}
	ctx, cancel := context.WithTimeout(v.ctx, searchPatience)
	defer cancel()
	deadline, _ := ctx.Deadline()
	if found, err := list(ctx, byText); err == nil || time.Now().Before(deadline) {
		return found, err
	}
	s.OnlyID, s.GaveUp = true, true
	return list(v.ctx, byID)
}

// olderLink is the address of the page at a cursor, which holds only for the filter that it came from.
func (s search) olderLink(v *visit, cursor string) string {
	if s.GaveUp {
		return v.With("cursor", cursor) + "&match=id"
	}
	return v.With("cursor", cursor)
}
