package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/client"
)

// problemLine begins the line with which the server reports a failure in mid-answer.
const problemLine = `{"type":"about:blank"`

// eachLine hands over the whole lines of a streamed answer, line feed
// included. It returns nil only if the answer reached its end.
func eachLine(ctx context.Context, api *client.Client, r client.Request, handle func(line []byte, more bool) error) error {
	response, err := api.Stream(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewReaderSize(response.Body, 256<<10)
	for {
		line, err := lines.ReadBytes('\n')
		var failure client.Problem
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

// copyLines writes a streamed answer to w, and holds nothing back while it waits for more.
func copyLines(ctx context.Context, api *client.Client, r client.Request, w io.Writer) error {
	out := bufio.NewWriterSize(w, 256<<10)
	err := eachLine(ctx, api, r, func(line []byte, more bool) error {
		if _, err := out.Write(line); err != nil || more {
			return err
		}
		return out.Flush()
	})
	if flushed := out.Flush(); err == nil {
		return flushed
	}
	return err
}
