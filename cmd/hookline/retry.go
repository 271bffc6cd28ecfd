package main

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
)

type retryCmd struct {
	IDs     []string `arg:"" optional:"" name:"id" help:"Logs' ids; - reads them from standard input."`
	Filters string   `aliases:"filter" placeholder:"TERMS" help:"Retry every log that hookline logs lists for these filters."`
	remote
}

func (*retryCmd) Help() string {
	return `Each log gets one more attempt, at its webhook's present URL, even if it was delivered. If one of up to 1,000 logs cannot be sent, none is.

Examples:

  hookline retry $ID
  hookline retry --filters 'status==exhausted, eventType==order.created'
  hookline retry - < ids.txt`
}

type retried struct {
	Count int `json:"count"`
}

func (c *retryCmd) Run(ctx context.Context) error {
	// Sieve drops empty terms, and no term at all would select every log.
	if filtered := strings.Trim(c.Filters, ", \t\r\n") != ""; filtered == (len(c.IDs) > 0) {
		return usagef("give either logs' ids or --filters; hookline logs lists them")
	}
	ids, err := c.given(ctx)
	if err != nil {
		return err
	}
	if len(c.IDs) > 0 && len(ids) == 0 {
		warn("the list of ids is empty")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	if len(c.IDs) == 0 {
		// All are listed first, since a retry changes what matches.
		for log, err := range api.Logs(ctx, client.Query{Filters: c.Filters, PageSize: client.MaxBatch}) {
			if err != nil {
				return err
			}
			ids = append(ids, log.ID)
		}
		slices.Reverse(ids) // Oldest first, as the events happened.
	}
	bar := newProgress("Retrying", int64(len(ids)))
	defer bar.Close()
	var done int
	for some := range slices.Chunk(ids, client.MaxBatch) {
		n, err := api.Retry(ctx, some...)
		if err != nil && done > 0 {
			return fmt.Errorf("after the first %d of %d logs: %w", done, len(ids), err)
		} else if err != nil {
			return err
		}
		done += n
		bar.Add(n)
	}
	bar.Close()
	return report(c.JSON, retried{done}, "Sending %s again.", plural(done, "log"))
}

// given returns each id once. People part them with spaces, line breaks or commas, and jq quotes them.
func (c *retryCmd) given(ctx context.Context) (ids []uuid.UUID, err error) {
	texts := c.IDs
	if slices.Equal(texts, []string{"-"}) {
		input := bufio.NewScanner(asText(standardInput(ctx)))
		input.Split(bufio.ScanWords)
		for texts = nil; input.Scan(); {
			texts = append(texts, input.Text())
		}
		if input.Err() != nil {
			return nil, fmt.Errorf("read standard input: %w", input.Err())
		}
	}
	seen := map[uuid.UUID]bool{}
	for _, text := range strings.FieldsFunc(strings.Join(texts, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n,\"[]", r) }) {
		var id identifier
		if err := id.UnmarshalText([]byte(text)); err != nil {
			return nil, usageError{err}
		}
		if !seen[id.UUID] {
			ids, seen[id.UUID] = append(ids, id.UUID), true
		}
	}
	return ids, nil
}
