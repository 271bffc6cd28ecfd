package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/events"
)

// problemLine begins the line with which the server reports a failure in mid-answer.
const problemLine = `{"type":"about:blank"`

// EachLine hands over the whole lines of a streamed answer, line feed included,
// and says whether another has arrived already. It returns nil only if the answer reached its end.
func (c *Client) EachLine(ctx context.Context, r Request, handle func(line []byte, more bool) error) error {
	response, err := c.Stream(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewReaderSize(response.Body, 256<<10)
	for {
		line, err := lines.ReadBytes('\n')
		var failure Problem
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case err != nil:
			return fmt.Errorf("the answer broke off: %w", err)
		case bytes.HasPrefix(line, []byte(problemLine)) && json.Unmarshal(line, &failure) == nil:
			return fmt.Errorf("the answer broke off: %w", &failure)
		}
		waiting, _ := lines.Peek(lines.Buffered())
		if err := handle(line, bytes.IndexByte(waiting, '\n') >= 0); err != nil {
			return err
		}
	}
}

// FactQuery selects from the record. The zero FactQuery selects all of the scheme's facts.
type FactQuery struct {
	Since   time.Time
	EventID string
	// Type may also be several with commas, or a kind such as "webhook.*".
	Type events.Type
	// Actor selects what one token did: its id, its name, or "admin".
	Actor string
	// Follow goes on with new facts, until the context ends or the server stops. Either is an error.
	Follow bool
}

var errEnough = errors.New("the caller stopped reading")

// Facts walks the record in order. An error ends the walk.
func (c *Client) Facts(ctx context.Context, q FactQuery) iter.Seq2[events.Fact, error] {
	query := url.Values{"eventId": {q.EventID}, "follow": {strconv.FormatBool(q.Follow)}}
	for key, value := range map[string]string{"type": string(q.Type), "actor": q.Actor} {
		if value != "" { // An older server refuses these keys.
			query.Set(key, value)
		}
	}
	if !q.Since.IsZero() {
		query.Set("since", q.Since.UTC().Format(time.RFC3339Nano))
	}
	return func(yield func(events.Fact, error) bool) {
		err := c.EachLine(ctx, Request{Path: "/api/Audit", Query: query}, func(line []byte, _ bool) error {
			fact, err := events.Decode(line)
			if err == nil && !yield(fact, nil) {
				return errEnough
			}
			return err
		})
		if err == nil && q.Follow {
			err = errors.New("the server stopped sending facts")
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(events.Fact{}, err)
		}
	}
}
