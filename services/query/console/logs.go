package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

const (
	// undelivered selects every status but one, and resending the logs whose manual retry waits or runs.
	undelivered = "undelivered"
	resending   = "resending"

	// maxWebhookChoices fit a list to choose from. Among more, a visitor types which.
	maxWebhookChoices = 100
)

var statusChoices = []string{
	undelivered, string(events.Delivered), string(events.Pending), string(events.Retrying), resending,
	string(events.Exhausted), string(events.Failed), string(events.Skipped), string(events.Cancelled),
}

// logFilter is the query of the logs' page. Webhook is an id, a URL or a part of one.
type logFilter struct{ Search, Status, Webhook, Period, Sieve string }

// Filtered says whether anything is asked for.
func (f logFilter) Filtered() bool { return f != logFilter{} }

// Narrowed says whether anything but the search is.
func (f logFilter) Narrowed() bool { return f != logFilter{Search: f.Search} }

type logsPage struct {
	logFilter
	search
	Statuses []string
	Periods  []period
	// Webhooks are all that there are, unless TooMany.
	Webhooks []events.Webhook
	TooMany  bool

	Logs []logRow
	// Named is the event whose id the search is.
	Named *client.EventOutcome
	// Events match the search, and have no log.
	Events        []client.EventOutcome
	Cursor, Older string
	Error         string
	Warnings      []string
}

// Known says whether the filter's webhook is among the choices.
func (p logsPage) Known() bool {
	return slices.ContainsFunc(p.Webhooks, func(w events.Webhook) bool { return w.ID.String() == p.Webhook })
}

func showLogs(v *visit) error {
	f := logFilter{v.field("q"), strings.ToLower(v.field("status")), v.field("webhook"), strings.ToLower(v.field("period")), v.field("filters")}
	if id, err := uuid.Parse(f.Webhook); err == nil {
		f.Webhook = id.String()
	}
	hooks, err := v.client.ListWebhooks(v.ctx, client.Query{Sorts: "url", PageSize: maxWebhookChoices})
	if err != nil {
		return err
	}
	p := logsPage{logFilter: f, Statuses: statusChoices, Periods: periods, Webhooks: hooks.Items, TooMany: hooks.Next != nil, Cursor: v.field("cursor")}
	var status int
	status, p.Error = v.outcome(p.find(v))
	return render(v, status, "logs", "Logs", p)
}

func (p *logsPage) find(v *visit) error {
	ofStatus, statusErr := statusTerm(p.Status)
	ofWebhook, webhookErr := v.webhookTerm(p.Webhook)
	ofID, idErr := v.logIDTerm(p.Search)
	if err := cmp.Or(statusErr, webhookErr, idErr); err != nil {
		return err
	}
	p.search = search{byText: term("(id|webhookId|eventId|eventType|webhook.url|data)~=", p.Search), byID: ofID}
	filters := ofStatus + ofWebhook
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
	found, err := runSearch(v, &p.search, client.Query{Filters: filters + p.Sieve, Cursor: cursor, PageSize: logsPerPage}, api.ListLogs)
	if err != nil {
		return err
	}
	if found.Next != nil {
		p.Older = p.olderLink(v, found.Next.Cursor+"~"+since)
	}
	if p.Logs, err = v.logRows(found.Items); err == nil && p.Search != "" && p.Cursor == "" {
		p.Named = v.eventNamed(p.Search)
		p.Events, err = v.undeliveredEvents(p.Search, "", 3)
	}
	return err
}

func statusTerm(status string) (string, error) {
	switch {
	case status == undelivered:
		return term("status!=", string(events.Delivered)), nil
	case status == resending:
		return hasOpenRetry, nil
	case status == "" || slices.Contains(statusChoices, status):
		return term("status==", status), nil
	}
	return "", refusal(http.StatusBadRequest, "The status %.40q is not one of %s.", status, strings.Join(statusChoices, ", "))
}

// webhookTerm takes a whole URL for that one alone, though others may begin with it.
func (v *visit) webhookTerm(webhook string) (string, error) {
	if webhook == "" || uuid.Validate(webhook) == nil {
		return term("webhookId==", webhook), nil
	}
	for _, url := range []string{webhook, "https://" + webhook} { // Lists show a URL without that.
		if found, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: term("url==", url), PageSize: 1}); err != nil || len(found.Items) > 0 {
			return term("webhook.url==", url), err
		}
	}
	return term("webhook.url@=*", webhook), nil
}

// logIDTerm returns the term by which an index finds the logs that have text as an id, or nothing if none has.
func (v *visit) logIDTerm(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	terms := []string{term("eventId==", text)}
	if id, err := uuid.Parse(text); err == nil {
		terms = append(terms, term("id==", id.String()), term("webhookId==", id.String()))
	}
	for _, filter := range terms {
		if found, err := v.client.ListLogs(v.ctx, client.Query{Filters: filter, PageSize: 1}); err != nil || len(found.Items) > 0 {
			return filter, err
		}
	}
	return "", nil
}
