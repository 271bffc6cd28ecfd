package console

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// byHealth puts those that are failing now before the paused and the disabled, and those before the rest.
	byHealth = "-failing,-status"
	// troubleFirst needs the database.
	troubleFirst = byHealth + ",-failureRate"
)

// traffic is a webhook's attempts of the last 24 hours.
type traffic struct {
	SchemeID   string    `json:"schemeId"`
	WebhookID  uuid.UUID `json:"webhookId"`
	Successful int64     `json:"successful"`
	Failed     int64     `json:"failed"`
	MeanMs     float64   `json:"meanMs"`
}

func (t traffic) Attempts() int64 { return t.Successful + t.Failed }
func (t traffic) Success() string { return percent(t.Successful, t.Attempts()) }

type webhookRow struct {
	events.Webhook
	// Traffic is nil if there was none, or the database is down.
	Traffic *traffic
}

// PauseNote says what a pause does to the webhook's deliveries.
func (r webhookRow) PauseNote() string { return pauseNote(&r.Webhook) }

type webhookList struct {
	Rows  []webhookRow
	Total int64
	// Next is the following page's number, or empty.
	Next string
}

// withTraffic leaves the figures out while the database is down: webhooks can still be managed.
func (v *visit) withTraffic(hooks ...events.Webhook) []webhookRow {
	var all []traffic
	_ = v.client.Do(v.ctx, client.Request{Path: "/api/Activity/Webhook"}, &all)
	byID := make(map[webhookKey]*traffic, len(all))
	for i := range all {
		byID[webhookKey{all[i].SchemeID, all[i].WebhookID}] = &all[i]
	}
	rows := make([]webhookRow, len(hooks))
	for i, hook := range hooks {
		rows[i] = webhookRow{hook, byID[webhookKey{hook.SchemeID, hook.ID}]}
	}
	return rows
}

func (v *visit) listWebhooks(q client.Query) (list webhookList, err error) {
	q.Sorts, q.Count = troubleFirst, true
	found, err := v.client.ListWebhooks(v.ctx, q)
	if client.StatusOf(err) == http.StatusServiceUnavailable {
		q.Sorts = byHealth
		found, err = v.client.ListWebhooks(v.ctx, q)
	}
	if err != nil {
		return list, err
	}
	list.Rows, list.Total = v.withTraffic(found.Items...), found.Total
	if found.Next != nil {
		list.Next = strconv.Itoa(found.Next.Page)
	}
	return list, nil
}

// pager is a numbered page's place in its list. Next is empty on the last.
type pager struct {
	Number int
	Next   string
}

// Previous is empty for the first page, whose address has no number.
func (p pager) Previous() string {
	if p.Number <= 2 {
		return ""
	}
	return strconv.Itoa(p.Number - 1)
}

type webhooksPage struct {
	pager
	Webhooks webhookList
	Search   string
}

func showWebhooks(v *visit) (err error) {
	p := webhooksPage{Search: v.field("q")}
	if p.Number, err = strconv.Atoi(cmp.Or(v.field("page"), "1")); err != nil {
		return errNoPage
	}
	p.Webhooks, err = v.listWebhooks(client.Query{Filters: term("(id|url|description|eventTypes|channels|uid|importedId|email)~=", p.Search), Page: p.Number})
	if err != nil {
		return err
	}
	p.Next = p.Webhooks.Next
	return render(v, http.StatusOK, "webhooks", "Webhooks", p)
}

// webhookID returns the id of the webhook that the path names, by that or by its uid.
func (v *visit) webhookID() (uuid.UUID, error) {
	if _, isUID := events.CutUID(v.r.PathValue("id")); !isUID {
		return v.id()
	}
	hook, err := v.pathWebhook()
	return hook.ID, err
}

func (v *visit) pathWebhook() (events.Webhook, error) {
	if uid, isUID := events.CutUID(v.r.PathValue("id")); isUID {
		return v.client.WebhookByUID(v.ctx, uid)
	}
	id, err := v.id()
	if err != nil {
		return events.Webhook{}, err
	}
	return v.client.Webhook(v.ctx, id)
}

type webhookPage struct {
	webhookRow
	Terms terms
	// Testable names the event types that it gets and that have an example.
	Testable []string
	Expiries []expiry
	Logs     []logRow
	// Resending counts its logs whose manual retry waits or runs.
	Resending int64
	// Error stands in for the logs.
	Error string
}

func showWebhook(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	promised, err := v.contractOf(hook.ID)
	if err != nil {
		return err
	}
	p := webhookPage{webhookRow: v.withTraffic(hook)[0], Expiries: expiriesOf(hook.TLS, time.Now())}
	if p.Terms, err = newTerms(promised); err != nil {
		return err
	}
	if p.Testable, err = v.testable(&hook, promised.Payloads); err != nil {
		return err
	}
	latest, err := v.client.ListLogs(v.ctx, client.Query{Filters: "webhookId==" + hook.ID.String(), PageSize: 5})
	if err == nil {
		p.Logs, err = v.logRows(latest.Items)
		p.Resending = v.countLogs(hasOpenRetry + term("webhookId==", hook.ID.String()))
	}
	_, p.Error = v.outcome(err)
	return render(v, http.StatusOK, "webhook", address(hook.URL), p)
}

// testable reads the catalogue only for a webhook with a transformation, whose contract describes no payloads.
func (v *visit) testable(hook *events.Webhook, described *contract.Payloads) (names []string, _ error) {
	if hook.Transform != "" {
		catalogue, err := v.client.ListEventTypes(v.ctx, client.Query{Filters: notArchived, PageSize: mostChoices})
		for _, t := range exampled(catalogue.Items, hook.EventTypes) {
			names = append(names, t.Name)
		}
		return names, err
	}
	for _, t := range cmp.Or(described, new(contract.Payloads)).EventTypes {
		if len(t.Examples) > 0 {
			names = append(names, t.Name)
		}
	}
	return names, nil
}
