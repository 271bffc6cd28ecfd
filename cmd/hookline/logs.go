package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strconv"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

// The logs that a table shows unless --limit says otherwise.
const (
	tableLimit  = 50
	followLimit = 10
)

type logsCmd struct {
	List logsListCmd `cmd:"" default:"withargs" help:"List, follow or export logs, newest first. The word list may be left out."`
	Show logsShowCmd `cmd:"" aliases:"get" help:"Show one log, with its payload and attempts."`
}

type logsListCmd struct {
	Filters string   `aliases:"filter" placeholder:"TERMS" help:"Sieve's terms, joined by commas, over fields such as status, eventType, eventId, webhookId, webhook.url, lastStatusCode, data and createdDate."`
	Sorts   sortKeys `aliases:"sort" placeholder:"FIELDS" help:"Fields to order by; - before one means descending."`
	Since   moment   `placeholder:"TIME" help:"Logs created from this time: a date, or how long ago, such as 2026-03-01 or 6h."`
	Limit   *uint    `short:"n" placeholder:"N" help:"The most logs to list; 0 means all. A table has 50, and --csv and --json have all."`
	Follow  bool     `short:"f" help:"After the last 10, print each log whenever it changes, until interrupted."`
	CSV     bool     `name:"csv" help:"Print CSV, a row a log."`
	remote
}

func (*logsListCmd) Help() string {
	return `To see one log's payload and attempts, use hookline logs show ID.

Examples:

  hookline logs --follow
  hookline logs --filters 'status==exhausted|failed' --since 1d
  hookline logs --filters 'webhook.url@=shop.example, data@=*order-1042'
  hookline logs --filters 'createdDate>=2026-03-01' --csv > march.csv`
}

func (c *logsListCmd) Run(ctx context.Context) error {
	switch {
	case c.CSV && c.JSON:
		return usagef("choose --csv or --json")
	case c.Follow && c.Sorts != "":
		return usagef("--follow prints logs as they change, so it takes no --sorts")
	}
	if since := c.Since.past(); !since.IsZero() {
		c.Filters = "createdDate>=" + since.Format(time.RFC3339Nano) + "," + c.Filters
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	switch {
	case c.Follow:
		return c.follow(ctx, api)
	case c.CSV:
		return printCSV(counted(c.logs(ctx, api, 0, nil)))
	case c.JSON:
		return printJSONArray(counted(c.logs(ctx, api, 0, nil)))
	}
	none := "There is no log. One begins when an event matches a webhook, and stays until retention removes it."
	if c.Filters != "" {
		none = "No log matches. If an event seems lost, hookline event ID says why."
	}
	var more bool
	err = printTable(c.logs(ctx, api, tableLimit, &more), logHeader(c.across()), func(log events.Log) []string { return logCells(log, c.across()) }, none)
	if more && c.Limit == nil {
		note("These are the first %d. --limit 0 lists all, and --filters narrows them.", tableLimit)
	}
	return err
}

func (c *logsListCmd) logs(ctx context.Context, api *client.Client, limit uint, more *bool) iter.Seq2[events.Log, error] {
	return limited(func(pageSize int) iter.Seq2[events.Log, error] {
		return api.Logs(ctx, client.Query{Filters: c.Filters, Sorts: string(c.Sorts), PageSize: pageSize})
	}, c.Limit, limit, more)
}

// limited stops a walk at the flag --limit, or else at limit, and then sets more if it is not nil and some are left.
func limited[T any](walk func(pageSize int) iter.Seq2[T, error], flag *uint, limit uint, more *bool) iter.Seq2[T, error] {
	if flag != nil {
		limit = *flag
	}
	pageSize := client.MaxBatch
	if limit > 0 && limit < client.MaxBatch {
		pageSize = int(limit) + 1
	}
	return func(yield func(T, error) bool) {
		var n uint
		for item, err := range walk(pageSize) {
			if n++; limit > 0 && n > limit {
				if more != nil {
					*more = true
				}
				return
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

// counted shows progress while logs go to a file.
func counted(logs iter.Seq2[events.Log, error]) iter.Seq2[events.Log, error] {
	if info, err := os.Stdout.Stat(); err != nil || !info.Mode().IsRegular() {
		return logs // The bar would be mixed with the logs, or with what the pipe's reader prints.
	}
	return func(yield func(events.Log, error) bool) {
		bar := newProgress("Exporting", -1)
		defer bar.Close()
		for log, err := range logs {
			if bar.Add(1); !yield(log, err) {
				return
			}
		}
	}
}

func logHeader(across bool) []string {
	return withScheme(across, "SCHEME", "ID", "CREATED", "EVENT TYPE", "STATUS", "TRIES", "LAST ANSWER", "URL")
}

func logCells(log events.Log, across bool) []string {
	return withScheme(across, log.SchemeID, log.ID.String(), timeText(log.CreatedDate), printable.Short(log.EventType, 40), string(log.Status),
		strconv.Itoa(len(log.WebhookAttempts)), printable.Short(answerText(lastAttempt(log)), 40), printable.Short(log.Webhook.URL, 80))
}

// lastAttempt is zero before the first.
func lastAttempt(log events.Log) events.Attempt {
	if len(log.WebhookAttempts) == 0 {
		return events.Attempt{}
	}
	return log.WebhookAttempts[len(log.WebhookAttempts)-1]
}

func answerText(a events.Attempt) string {
	if a.StatusCode == nil {
		return a.ReasonPhrase
	}
	return fmt.Sprintf("%d %s", *a.StatusCode, a.ReasonPhrase)
}

func tookText(a events.Attempt) string { return fmt.Sprintf("%.1fms", a.DurationMs) }
