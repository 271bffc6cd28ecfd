package main

import (
	"bufio"
	"context"
	"io"

	"github.com/hookline/hookline/client"
)

// copyLines writes a streamed answer to w, and holds nothing back while it waits for more.
func copyLines(ctx context.Context, api *client.Client, r client.Request, w io.Writer) error {
	out := bufio.NewWriterSize(w, 256<<10)
	err := api.EachLine(ctx, r, func(line []byte, more bool) error {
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
