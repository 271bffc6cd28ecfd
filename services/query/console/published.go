package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// eventPath has the id in its query, since an id may be "..".
func eventPath(scheme, id string) string {
	return schemePath(scheme) + "/event?id=" + url.QueryEscape(id)
}

func eventTone(status string) string {
	return map[string]string{"queued": "plain", "matched": "good", "unmatched": "warn", "rejected": "bad"}[status]
}

type publishedPage struct {
	search
	Search, Cursor, Older, Error string
	// Named is the event whose id the search is.
	Named  *client.EventOutcome
	Events []client.EventOutcome
}

func showPublished(v *visit) error {
	p := publishedPage{Search: v.field("q"), Cursor: v.field("cursor")}
	p.byText = term("(id|type|data)~=", p.Search)
	if p.Named = v.eventNamed(p.Search); p.Named != nil {
		p.byID = term("id==", p.Search)
	}
	found, err := runSearch(v, &p.search, client.Query{Cursor: p.Cursor, PageSize: eventsPerPage}, v.client.ListEvents)
	if p.Events = found.Items; found.Next != nil {
		p.Older = p.olderLink(v, found.Next.Cursor)
	}
	var status int
	status, p.Error = v.outcome(err)
	return render(v, status, "published", "Events", p)
}

// eventNamed returns the event whose id a search is, or nil. A failure is left to the list beside it to report.
func (v *visit) eventNamed(search string) *client.EventOutcome {
	if search == "" || v.Across() {
		return nil
	}
	event, err := v.client.Event(v.ctx, search)
	if err != nil || event.ID != search {
		return nil
	}
	return &event
}

type eventPage struct {
	client.EventOutcome
	Logs []logRow
	// Hooks holds those of NotMatched that still exist.
	Hooks map[uuid.UUID]*events.Webhook
}

func showEvent(v *visit) (err error) {
	if v.field("id") == "" {
		return errNoPage
	}
	p := eventPage{Hooks: map[uuid.UUID]*events.Webhook{}}
	if p.EventOutcome, err = v.client.Event(v.ctx, v.field("id")); err != nil {
		return err
	}
	logs, err := v.client.ListLogs(v.ctx, client.Query{Filters: term("eventId==", p.ID), PageSize: logsPerPage})
	if err == nil {
		p.Logs, err = v.logRows(logs.Items)
	}
	if err != nil {
		return err
	}
	if len(p.NotMatched) > 0 {
		ids := make([]string, len(p.NotMatched))
		for i, missed := range p.NotMatched {
			ids[i] = missed.WebhookID.String()
		}
		hooks, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: "id==" + strings.Join(ids, "|"), PageSize: len(ids)})
		if err != nil {
			return err
		}
		for _, hook := range hooks.Items {
			p.Hooks[hook.ID] = &hook
		}
	}
	return render(v, http.StatusOK, "event", "Event "+p.ID, p)
}
