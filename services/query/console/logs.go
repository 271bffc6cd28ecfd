package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// undelivered selects every status but one.
const undelivered = "undelivered"

var statusChoices = []string{
	undelivered, string(events.Delivered), string(events.Pending), string(events.Retrying),
	string(events.Exhausted), string(events.Failed), string(events.Skipped), string(events.Cancelled),
}

// logFilter is the query of the logs' page.
type logFilter struct{ Search, Status, Webhook, Period, Sieve string }

type logsPage struct {
	logFilter
	Statuses []string
	Periods  []period
	Webhooks []events.Webhook

	Logs []events.Log
	// Named is the event whose id the search is.
	Named *client.EventOutcome
	// Events match the search, and have no log.
	Events          []client.EventOutcome
	Cursor, Older   string
	Error           string
	Warnings        []string
	Filtered, Known bool
}

func showLogs(v *visit) error {
	f := logFilter{v.field("q"), strings.ToLower(v.field("status")), strings.ToLower(v.field("webhook")), strings.ToLower(v.field("period")), v.field("filters")}
	hooks, err := v.client.ListWebhooks(v.ctx, client.Query{Sorts: "url", PageSize: 100})
	if err != nil {
		return err
	}
	p := logsPage{
		logFilter: f, Statuses: statusChoices, Periods: periods, Webhooks: hooks.Items, Cursor: v.field("cursor"), Filtered: f != logFilter{},
		Known: slices.ContainsFunc(hooks.Items, func(w events.Webhook) bool { return w.ID.String() == f.Webhook }),
	}
	var status int
	status, p.Error = v.outcome(p.find(v))
	return render(v, status, "logs", "Logs", p)
}

func (p *logsPage) find(v *visit) error {
	search, err := v.searchTerm(p.Search)
	if err != nil {
		return err
	}
	filters := search + term("webhookId==", p.Webhook)
	switch {
	case p.Status == undelivered:
		filters += term("status!=", string(events.Delivered))
	case p.Status == "" || slices.Contains(statusChoices, p.Status):
		filters += term("status==", p.Status)
	default:
		return refusal(http.StatusBadRequest, "The status %.40q is not one of %s.", p.Status, strings.Join(statusChoices, ", "))
	}
	// The API takes a cursor only with the filters that it came from, so ours carries the period's start.
	cursor, since, _ := strings.Cut(p.Cursor, "~")
	if p.Period != "" {
		period, err := findPeriod(p.Period)
		if err != nil {
			return err
		}
		since = cmp.Or(since, time.Now().UTC().Add(-period.length).Format(time.RFC3339))
		filters += term("createdDate>=", since)
	}
	api := v.client.WithWarnings(func(text string) { p.Warnings = append(p.Warnings, text) })
	found, err := api.ListLogs(v.ctx, client.Query{Filters: filters + p.Sieve, Cursor: cursor})
	if err != nil {
		return err
	}
	if p.Logs = found.Items; found.Next != nil {
		p.Older = found.Next.Cursor + "~" + since
	}
	if p.Search != "" && p.Cursor == "" {
		p.Named = v.eventNamed(p.Search)
		p.Events, err = v.undeliveredEvents(p.Search, "", 3)
	}
	return err
}

// searchTerm prefers a whole id, which an index finds at once, to reading every payload.
func (v *visit) searchTerm(search string) (string, error) {
	if search == "" {
		return "", nil
	}
	exact := []string{term("eventId==", search)}
	if id, err := uuid.Parse(search); err == nil {
		exact = append(exact, "id=="+id.String()+",", "webhookId=="+id.String()+",")
	}
	for _, filter := range exact {
		if found, err := v.client.ListLogs(v.ctx, client.Query{Filters: filter, PageSize: 1}); err != nil || len(found.Items) > 0 {
			return filter, err
		}
	}
	return term("(eventId|eventType|webhook.url|data)@=*", search), nil
}

// retryLogs takes each log as its scheme, a slash and its id.
func retryLogs(v *visit) error {
	byScheme := map[string][]uuid.UUID{}
	for _, value := range v.r.PostForm["log"] {
		scheme, text, _ := strings.Cut(value, "/")
		id, err := uuid.Parse(text)
		if err != nil {
			return refusal(http.StatusBadRequest, "%.80q does not name a log.", value)
		}
		byScheme[scheme] = append(byScheme[scheme], id)
	}
	var sent int
	var failure error
	for _, scheme := range slices.Sorted(maps.Keys(byScheme)) {
		count, err := v.client.WithScheme(scheme).Retry(v.ctx, byScheme[scheme]...)
		sent, failure = sent+count, cmp.Or(failure, err)
	}
	switch {
	case len(byScheme) == 0:
		v.tell("warn", "Select the logs to retry first.")
	case failure == nil:
		v.tell("good", "Sending %s again.", english.Plural(sent, "log", ""))
	case sent > 0:
		v.tell("bad", "Sending %s again, but not the rest: %s", english.Plural(sent, "log", ""), v.explain(failure).Detail)
	default:
		v.tell("bad", "The retry failed: %s", v.explain(failure).Detail)
	}
	return v.redirect(v.returnTo(v.Base() + "/logs"))
}
