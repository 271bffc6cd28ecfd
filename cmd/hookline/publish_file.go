package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/hookline/hookline/client"
)

// batchBytes bounds the payloads that are held in memory.
const batchBytes = 8 << 20

type published struct {
	Published  int `json:"published"`
	Duplicates int `json:"duplicates"`
	// Refused is for a file across schemes.
	Refused []refusedEvent `json:"refused,omitempty"`
}

func (c *publishCmd) publishFile(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	file, size, err := openRereadable(ctx, c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	source := eventFile{io.NewSectionReader(file, 0, size)}

	name := c.File
	if name == "-" {
		name = "standard input"
	}
	total, err := c.check(ctx, api, source)
	if err != nil {
		return fmt.Errorf("nothing was published: %s: %w", name, err)
	}
	switch {
	case total == 0 && c.Skip > 0:
		warn("--skip %d leaves out every event of %s", c.Skip, name)
	case total == 0:
		warn("%s is empty: it holds no event", name)
	}
	done, err := c.send(ctx, api, source, total)
	for _, refused := range done.Refused {
		note("Event %d, for the scheme %s, was refused: %s", refused.Number, refused.SchemeID, refused.Error)
	}
	if stored := done.Published + done.Duplicates; err != nil {
		settled := stored + len(done.Refused)
		return fmt.Errorf("%d of %d events are stored, and up to %d more may be; go on with --skip %d. The cause: %w",
			stored, total, min(total-settled, client.MaxBatch), uint(settled)+c.Skip, err)
	}
	if err := c.reportFile(done); err != nil || len(done.Refused) == 0 {
		return err
	}
	return fmt.Errorf("the server refused %d of %s", len(done.Refused), plural(total, "event"))
}

func (c *publishCmd) reportFile(done published) error {
	if done.Duplicates > 0 {
		return report(c.JSON, done, "Published %s, and dropped %d whose id the server already had.", plural(done.Published, "event"), done.Duplicates)
	}
	return report(c.JSON, done, "Published %s.", plural(done.Published, "event"))
}

// openRereadable copies a pipe to a temporary file, since the events are read twice.
func openRereadable(ctx context.Context, path string) (file *os.File, size int64, err error) {
	var pipe io.Reader
	if path == "-" {
		pipe = standardInput(ctx)
	} else {
		if file, err = os.Open(path); err != nil { //nolint:gosec // The user names the file.
			return nil, 0, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
		defer file.Close()
		pipe = file
	}
	spool, err := os.CreateTemp("", "hookline-events-")
	if err != nil {
		return nil, 0, err
	}
	_ = os.Remove(spool.Name()) // It lives until it is closed, however the process ends.
	bar := newByteProgress("Reading", -1)
	defer bar.Close()
	if size, err = io.Copy(io.MultiWriter(spool, bar), pipe); err != nil {
		_ = spool.Close()
		return nil, 0, err
	}
	return spool, size, nil
}

// check returns the number of events to send.
func (c *publishCmd) check(ctx context.Context, api *client.Client, source eventFile) (total int, err error) {
	bar := newByteProgress("Checking", source.Size())
	defer bar.Close()
	var largest placedEvent
	var seen uint
	for event, err := range source.events() {
		if err != nil {
			return 0, err
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if err := c.checkScheme(event.Scheme); err != nil {
			return 0, source.fault(event.offset, "%w", err)
		}
		if seen++; seen > c.Skip {
			total++
			if len(event.Data) > len(largest.Data) {
				largest = event
			}
		}
		bar.Set(min(event.offset, source.Size()))
	}
	if seen < c.Skip {
		return 0, fmt.Errorf("--skip is %d, but it holds only %d events", c.Skip, seen)
	}
	if total == 0 || c.across() { // Across schemes, a payload that is too large refuses no other.
		return total, nil
	}
	// Only the server knows its --max-payload. It judges a batch in order and stores
	// none of one that holds an invalid event, so this asks about the largest and sends nothing.
	trial := fmt.Appendf(nil, `[{"type":"trial","data":%s},{"type":"not a type","data":0}]`, largest.Data)
	err = api.Do(ctx, client.Request{Method: http.MethodPost, Path: "/api/Event/Batch", Body: trial}, nil)
	switch {
	case client.StatusOf(err) == http.StatusRequestEntityTooLarge:
		return 0, source.fault(largest.offset, "%s", strings.TrimPrefix(err.Error(), "[0]."))
	case client.StatusOf(err) == http.StatusBadRequest && strings.HasPrefix(err.Error(), "[1]."):
		return total, nil
	}
	return total, err
}

func (c *publishCmd) send(ctx context.Context, api *client.Client, source eventFile, total int) (done published, err error) {
	bar := newProgress("Publishing", int64(total))
	defer bar.Close()
	var batch []client.SchemeEvent
	var size int
	givenUp := map[string]*client.Problem{}
	flush := func() error {
		results, err := c.sendBatch(ctx, api, batch, givenUp)
		for i, result := range results {
			switch {
			case result.Refusal != nil:
				number := c.Skip + uint(done.Published+done.Duplicates+len(done.Refused)) + 1
				done.Refused = append(done.Refused, refusedEvent{number, batch[i].ID, batch[i].Scheme, result.Refusal.Status, result.Refusal.Detail})
			case result.Duplicate:
				done.Duplicates++
			default:
				done.Published++
			}
		}
		bar.Add(len(results))
		batch, size = batch[:0], 0
		return err
	}
	var seen uint
	for event, err := range source.events() {
		if err != nil {
			return done, fmt.Errorf("the file changed after its check: %w", err)
		}
		if seen++; seen <= c.Skip {
			continue
		}
		batch, size = append(batch, event.SchemeEvent), size+len(event.Data)
		if len(batch) == client.MaxBatch || size >= batchBytes {
			if err := flush(); err != nil {
				return done, err
			}
		}
	}
	err = flush()
	return done, err
}
