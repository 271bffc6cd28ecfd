package console

import (
	"net/url"
	"strconv"
	"time"

	"github.com/hookline/hookline/client"
)

const eventsPerPage = 25

type eventsPage struct {
	Search, Before, Older, Error string
	Events                       []client.EventOutcome
}

func showEvents(v *visit) error {
	p := eventsPage{Search: v.field("q"), Before: v.field("before")}
	found, err := v.undeliveredEvents(p.Search, p.Before, eventsPerPage)
	// The API also ends a page early once its payloads are large.
	held := 0
	for _, event := range found {
		held += len(event.Data)
	}
	if p.Events = found; len(found) == eventsPerPage || held > 1<<20 {
		p.Older = found[len(found)-1].CreatedDate.Format(time.RFC3339Nano)
	}
	var status int
	status, p.Error = v.outcome(err)
	return render(v, status, "events", "Events without a log", p)
}

func (v *visit) undeliveredEvents(search, before string, limit int) (found []client.EventOutcome, err error) {
	query := url.Values{"search": {search}, "before": {before}, "pageSize": {strconv.Itoa(limit)}}
	err = v.client.Do(v.ctx, client.Request{Path: "/api/UndeliveredEvent", Query: query}, &found)
	return found, err
}
