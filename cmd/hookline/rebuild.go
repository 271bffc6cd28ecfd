package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/client"
)

type rebuildCmd struct{ remote }

func (*rebuildCmd) Help() string {
	return `The old views serve until the new ones are whole, and stay if this is interrupted. No webhook and no mail is sent.

Example:

  hookline rebuild`
}

func (c *rebuildCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	var state struct {
		Done     int64 `json:"done"`
		Total    int64 `json:"total"`
		Finished bool  `json:"finished"`
	}
	began, bar := time.Now(), newProgress("Rebuilding", 100)
	err = api.EachLine(ctx, client.Request{Method: http.MethodPost, Path: "/api/Rebuild"}, func(line []byte, _ bool) error {
		if err := json.Unmarshal(line, &state); err != nil {
			return fmt.Errorf("read progress: %w", err)
		}
		bar.Set(min(99, 100*state.Done/max(state.Total, 1))) // In per cent, because the total grows with the record.
		return nil
	})
	bar.Close()
	if err != nil {
		return err
	}
	if !state.Finished {
		return errors.New("the answer ended before the rebuild did")
	}
	return report(c.JSON, state, "Rebuilt the views from %d positions of the record in %s.", state.Total, time.Since(began).Round(time.Millisecond))
}
