package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/views"
)

const overviewWebhooks = 8

type overviewPage struct {
	Periods  []period
	Period   period
	Charts   []chart
	Webhooks webhookList
	// Failing counts webhooks, and Retrying logs.
	Failing, Retrying int64
	// Error stands in for what needs the database.
	Error string
}

func findPeriod(key string) (period, error) {
	at := slices.IndexFunc(periods, func(p period) bool { return strings.EqualFold(p.Key, key) })
	if at < 0 {
		return period{}, refusal(http.StatusBadRequest, "The period %.40q is not 15m, 1h, 24h, 7d or 30d.", key)
	}
	return periods[at], nil
}

func showOverview(v *visit) (err error) {
	p := overviewPage{Periods: periods}
	if p.Period, err = findPeriod(cmp.Or(v.field("period"), "1h")); err != nil {
		return err
	}
	if p.Webhooks, err = v.listWebhooks(client.Query{PageSize: overviewWebhooks}); err != nil {
		return err
	}
	failing, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: "failing==true", PageSize: 1, Count: true})
	if err != nil {
		return err
	}
	p.Failing = failing.Total
	_, p.Error = v.outcome(p.readTraffic(v))
	return render(v, http.StatusOK, "overview", "Overview", p)
}

func (p *overviewPage) readTraffic(v *visit) error {
	var buckets []views.Bucket
	since := time.Now().UTC().Add(p.Period.step - p.Period.length)
	query := url.Values{"since": {since.Format(time.RFC3339)}, "step": {p.Period.step.String()}}
	if err := v.client.Do(v.ctx, client.Request{Path: "/api/Activity", Query: query}, &buckets); err != nil {
		return err
	}
	p.Charts = charts(buckets, p.Period.Key+" ago")
	retrying, err := v.client.ListLogs(v.ctx, client.Query{Filters: "status==retrying", PageSize: 1, Count: true})
	p.Retrying = retrying.Total
	return err
}
