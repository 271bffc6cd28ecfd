package main

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/printable"
)

// copyLines writes a streamed answer to w, and holds nothing back while it waits for more.
func copyLines(ctx context.Context, api *client.Client, r client.Request, w io.Writer, edit func([]byte) []byte) error {
	out := bufio.NewWriterSize(w, 256<<10)
	err := api.EachLine(ctx, r, func(line []byte, more bool) error {
		if _, err := out.Write(edit(line)); err != nil || more {
			return err
		}
		return out.Flush()
	})
	if flushed := out.Flush(); err == nil {
		return flushed
	}
	return err
}

func unchanged(line []byte) []byte { return line }

// printableJSON spares the usual line, which is all ASCII, a copy.
func printableJSON(line []byte) []byte {
	if bytes.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
		return []byte(printable.JSON(string(line)))
	}
	return line
}
