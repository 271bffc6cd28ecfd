package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// limitPatience is how long a file waits for the schemes that are at a limit, while none of them takes an event.
const limitPatience = 15 * time.Second

type refusedEvent struct {
	// Number counts the file's events from 1.
	Number   uint   `json:"number"`
	ID       string `json:"id,omitzero"`
	SchemeID string `json:"schemeId"`
	Status   int    `json:"status"`
	Error    string `json:"error"`
}

// checkScheme holds an event's schemeId to the flag --scheme.
func (c *publishCmd) checkScheme(text string) error {
	if text = strings.TrimSpace(text); text == "" {
		if c.across() {
			return errors.New("schemeId: is required with --scheme '*'")
		}
		return nil
	}
	name, err := events.ParseSchemeName(text)
	if err != nil {
		return fmt.Errorf("schemeId: %w", err)
	}
	if own, _ := events.ParseSchemeName(c.Scheme); !c.across() && name != own {
		return fmt.Errorf("schemeId: %q is not the scheme %q; pass --scheme '*' for a file across schemes", text, c.Scheme)
	}
	return nil
}

// sendBatch returns a result for each event, or after an error for the leading ones.
// givenUp holds the schemes that have stayed at a limit, whose later events would arrive out of order.
func (c *publishCmd) sendBatch(ctx context.Context, api *client.Client, batch []client.SchemeEvent, givenUp map[string]*client.Problem) (results []client.Result, err error) {
	if c.across() {
		return sendAcross(ctx, api, batch, givenUp)
	}
	plain := make([]client.Event, len(batch))
	for i, event := range batch {
		plain[i] = event.Event
	}
	receipts, err := api.PublishBatch(ctx, plain)
	for _, receipt := range receipts {
		results = append(results, client.Result{Receipt: receipt})
	}
	return results, err
}

// sendAcross sends again what a limit has refused, for as long as that makes progress.
func sendAcross(ctx context.Context, api *client.Client, batch []client.SchemeEvent, givenUp map[string]*client.Problem) ([]client.Result, error) {
	results := make([]client.Result, len(batch))
	var open []int
	for i, event := range batch {
		if results[i].Refusal = givenUp[event.Scheme]; results[i].Refusal == nil {
			open = append(open, i)
		}
	}
	for moved := time.Now(); len(open) > 0; {
		some := make([]client.SchemeEvent, len(open))
		for n, i := range open {
			some[n] = batch[i]
		}
		answers, err := api.PublishAcross(ctx, some)
		if err != nil {
			return results[:open[0]], err
		}
		var waits []time.Duration
		var limited []int
		for n, i := range open {
			if results[i] = answers[n]; answers[n].Refusal != nil && answers[n].Refusal.Status == http.StatusTooManyRequests {
				limited, waits = append(limited, i), append(waits, answers[n].Refusal.RetryAfter)
			} else {
				moved = time.Now()
			}
		}
		if open = limited; len(open) == 0 || time.Since(moved)+slices.Min(waits) > limitPatience {
			break
		}
		select {
		case <-time.After(slices.Min(waits)):
		case <-ctx.Done():
			return results[:open[0]], ctx.Err()
		}
	}
	for _, i := range open {
		givenUp[batch[i].Scheme] = results[i].Refusal
	}
	return results, nil
}
