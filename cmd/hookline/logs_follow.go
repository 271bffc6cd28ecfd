package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

const (
	// followBatch leaves the user's filters half of a query's limits.
	followBatch = 100
	// followMemory is how many logs, at least, are remembered so that none is printed twice unchanged.
	followMemory = 10_000
)

// follower learns from the record which logs have changed, and asks the views
// for those. Polling the views by time would miss facts, which are not stored in the order of their times.
type follower struct {
	api     *client.Client
	filters string
	print   func(events.Log) error
	// waiting holds each changed log's latest fact, until the views have it too.
	waiting        map[uuid.UUID]events.Fact
	shown, earlier map[uuid.UUID]logState
}

type logState struct {
	status   events.Status
	attempts int
}

func (c *logsListCmd) follow(ctx context.Context, api *client.Client) error {
	since, err := serverTime(ctx, api)
	if err != nil {
		return err
	}
	var recent []events.Log
	for log, err := range c.logs(ctx, api, followLimit, nil) {
		if err != nil {
			return err
		}
		recent = append(recent, log)
	}
	f := follower{api: api, filters: c.Filters, waiting: map[uuid.UUID]events.Fact{}, shown: map[uuid.UUID]logState{}}
	if f.print, err = c.beginFollowing(); err != nil {
		return err
	}
	for _, log := range slices.Backward(recent) {
		if err := f.show(log); err != nil {
			return err
		}
	}

	facts := make(chan events.Fact, followBatch)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return f.run(running, facts) })
	group.Go(func() error {
		for fact, err := range api.Facts(running, client.FactQuery{Since: since, Follow: true}) {
			if err != nil {
				return err
			}
			select {
			case facts <- fact:
			case <-running.Done():
			}
		}
		return nil
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil // An interrupt is how following ends.
}

// serverTime is a little behind the server's clock, whatever this machine's says.
func serverTime(ctx context.Context, api *client.Client) (time.Time, error) {
	response, err := api.Stream(ctx, client.Request{Path: "/api/Me"})
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}

// beginFollowing prints the header, and returns how to print a log.
func (c *logsListCmd) beginFollowing() (func(events.Log) error, error) {
	switch {
	case c.JSON:
		return printJSONLine[events.Log], nil
	case c.CSV:
		return func(log events.Log) error { return printCSVRow(csvRow(log)) }, printCSVRow(csvHeader)
	}
	// The widths are fixed, since later rows are not known yet.
	widths := []int{12, 36, 20, 20, 9, 5, 26, 0}
	row := func(cells []string) error {
		for i, width := range widths[len(widths)-len(cells):] {
			cells[i] = fmt.Sprintf("%-*s", width, printable.Line(cells[i]))
		}
		_, err := fmt.Println(strings.Join(cells, "  "))
		return err
	}
	return func(log events.Log) error { return row(logCells(log, c.across())) }, row(logHeader(c.across()))
}

func (f *follower) run(ctx context.Context, facts <-chan events.Fact) error {
	tick := time.NewTicker(2 * pollInterval)
	defer tick.Stop()
	for {
		source := facts
		if len(f.waiting) >= followMemory {
			source = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case fact := <-source:
			if id, ok := fact.LogID(); ok {
				f.waiting[id] = fact
			}
		case <-tick.C:
			ids := make([]uuid.UUID, 0, len(f.waiting))
			for id := range f.waiting {
				ids = append(ids, id)
			}
			slices.SortFunc(ids, func(a, b uuid.UUID) int { return f.waiting[a].Time.Compare(f.waiting[b].Time) })
			for some := range slices.Chunk(ids, followBatch) {
				if err := f.catchUp(ctx, some); err != nil {
					return err
				}
			}
		}
	}
}

// catchUp prints those of the logs that the views have brought up to date, if they match.
func (f *follower) catchUp(ctx context.Context, ids []uuid.UUID) error {
	logs, err := f.fetch(ctx, ids, "")
	logs = slices.DeleteFunc(logs, func(log events.Log) bool {
		fact := f.waiting[log.ID]
		return log.UpdatedDate.Before(fact.Time) || (log.InProgress && fact.Data.FactType() == events.TypeDeliveryFinished)
	})
	current := make([]uuid.UUID, len(logs))
	for i, log := range logs {
		current[i] = log.ID
		delete(f.waiting, log.ID)
	}
	if err == nil && f.filters != "" && len(current) > 0 {
		logs, err = f.fetch(ctx, current, f.filters)
	}
	for _, log := range logs {
		if err == nil {
			err = f.show(log)
		}
	}
	return err
}

func (f *follower) fetch(ctx context.Context, ids []uuid.UUID, filters string) (logs []events.Log, err error) {
	for log, err := range f.api.Logs(ctx, client.Query{Filters: "id==" + strings.Join(uuid.UUIDs(ids).Strings(), "|") + "," + filters}) {
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	slices.SortFunc(logs, func(a, b events.Log) int { return a.UpdatedDate.Compare(b.UpdatedDate) })
	return logs, nil
}

func (f *follower) show(log events.Log) error {
	state := logState{log.Status, len(log.WebhookAttempts)}
	if f.shown[log.ID] == state || f.earlier[log.ID] == state {
		return nil
	}
	if len(f.shown) >= followMemory {
		f.earlier, f.shown = f.shown, map[uuid.UUID]logState{}
	}
	f.shown[log.ID] = state
	return f.print(log)
}
