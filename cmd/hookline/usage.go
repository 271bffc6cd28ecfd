package main

import (
	"context"
	"encoding/csv"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/policy"
)

type usageCmd struct {
	Since moment `placeholder:"TIME" help:"The step that holds this time is the first: a date, or how long ago. The default is 24 hours before --until, or 30 days with --step 1d."`
	Until moment `placeholder:"TIME" help:"Leave out the steps that begin at this time or later."`
	Step  string `default:"1h" placeholder:"STEP" help:"1h, the default, or 1d. Days are those of UTC."`
	Total bool   `help:"Add up each scheme's steps. Its start is then that of its first."`
	CSV   bool   `name:"csv" help:"Print CSV."`
	listFlags
	remote
}

func (*usageCmd) Help() string {
	return `With --scheme '*' it includes the schemes that were deleted.

Examples:

  hookline usage
  hookline usage --scheme '*' --since 2026-03-01 --until 2026-04-01 --step 1d --total --csv`
}

func (c *usageCmd) Run(ctx context.Context) error {
	step, err := policy.ParseDuration(c.Step)
	switch {
	case err != nil || (step != time.Hour && step != 24*time.Hour):
		return usagef("--step: %.40q is not 1h or 1d", c.Step)
	case c.CSV && c.JSON:
		return usagef("choose --csv or --json")
	case c.Total && c.Sorts != "":
		return usagef("--total lists schemes by id, so it takes no --sorts")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	since := c.Since.past()
	period := client.Period{Since: since, Until: c.Until.endOfRange(since), Step: step}
	for _, end := range []moment{c.Since, c.Until} {
		if c.Total && !end.At.Equal(end.At.Truncate(step)) {
			note("%s lies inside a step, which is counted whole, here and in the period on its other side.", timeText(end.At))
		}
	}
	rows := api.Usage(ctx, period, c.query())
	if c.Total {
		rows = totals(rows)
	}
	switch {
	case c.JSON:
		return printJSONArray(rows)
	case c.CSV:
		return printUsageCSV(rows)
	}
	return printTable(rows, withScheme(c.across(), "SCHEME", "START", "EVENTS", "DELIVERIES", "ATTEMPTS", "FAILED", "BYTES"),
		func(u client.Usage) []string { return withScheme(c.across(), usageCells(u)...) }, "Nothing was used in this period.")
}

func usageCells(u client.Usage) []string {
	cells := []string{u.SchemeID, timeText(u.Start)}
	for _, count := range []int64{u.Events, u.Deliveries, u.Attempts, u.FailedAttempts, u.Bytes} {
		cells = append(cells, strconv.FormatInt(count, 10))
	}
	return cells
}

// totals yields nothing but the error if a page fails, so that no invoice is made of a part.
func totals(rows iter.Seq2[client.Usage, error]) iter.Seq2[client.Usage, error] {
	return func(yield func(client.Usage, error) bool) {
		sums := map[string]*client.Usage{}
		for row, err := range rows {
			if err != nil {
				yield(row, err)
				return
			}
			if sum, found := sums[row.SchemeID]; found {
				sum.Add(row)
			} else {
				sums[row.SchemeID] = &row
			}
		}
		for _, scheme := range slices.Sorted(maps.Keys(sums)) {
			if !yield(*sums[scheme], nil) {
				return
			}
		}
	}
}

// printUsageCSV prints nothing if the server refuses the query.
func printUsageCSV(rows iter.Seq2[client.Usage, error]) error {
	out := csv.NewWriter(os.Stdout)
	if err := out.Write([]string{"schemeId", "start", "events", "deliveries", "attempts", "failedAttempts", "bytes"}); err != nil {
		return err
	}
	for row, err := range rows {
		if err == nil {
			row.SchemeID = spreadsheetText(row.SchemeID)
			err = out.Write(usageCells(row))
		}
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
