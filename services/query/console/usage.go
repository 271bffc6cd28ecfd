package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

const (
	monthLayout   = "2006-01"
	usageBacklogs = 10
)

type usagePage struct {
	// Scheme is nil for a token that may not read it.
	Scheme *events.Scheme
	Limits []limit
	Month  time.Time
	// Earlier and Later name the months beside it. Later is empty in the present one.
	Earlier, Later string
	// Days come newest first.
	Days     []client.Usage
	Total    client.Usage
	Backlogs []backlogRow
	// Error stands in for what needs the database.
	Error string
}

type backlogRow struct {
	client.Backlog
	// URL is empty if the webhook has been deleted.
	URL string
}

func showUsage(v *visit) error {
	now := time.Now().UTC()
	month, err := time.Parse(monthLayout, cmp.Or(v.field("month"), now.Format(monthLayout)))
	if err != nil {
		return invalid("month: %.40q is not one such as %s", v.field("month"), now.Format(monthLayout))
	}
	p := usagePage{Month: month, Earlier: month.AddDate(0, -1, 0).Format(monthLayout)}
	if later := month.AddDate(0, 1, 0); later.Before(now) {
		p.Later = later.Format(monthLayout)
	}
	switch scheme, err := v.client.Scheme(v.ctx, v.Scheme); {
	case err == nil:
		p.Scheme, p.Limits = &scheme, limitsInForce(scheme)
	case client.StatusOf(err) != http.StatusForbidden:
		return err
	}
	_, p.Error = v.outcome(p.readFigures(v))
	return render(v, http.StatusOK, "usage", "Usage", p)
}

func (p *usagePage) readFigures(v *visit) error {
	days, err := v.client.ListUsage(v.ctx, client.Period{Since: p.Month, Until: p.Month.AddDate(0, 1, 0), Step: day}, client.Query{})
	if err != nil {
		return err
	}
	p.Days = days.Items
	slices.Reverse(p.Days)
	for _, used := range p.Days {
		p.Total.Add(used)
	}
	backlogs, err := v.client.ListBacklogs(v.ctx, client.Query{PageSize: usageBacklogs})
	for _, backlog := range backlogs.Items {
		hook, _ := v.client.Webhook(v.ctx, backlog.WebhookID) // Without it, the row shows the id.
		p.Backlogs = append(p.Backlogs, backlogRow{backlog, hook.URL})
	}
	return err
}
