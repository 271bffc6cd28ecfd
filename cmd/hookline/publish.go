package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hookline/hookline/client"
)

type publishCmd struct {
	Type      string   `arg:"" optional:"" help:"The event's type, such as order.created."`
	Payload   *string  `arg:"" optional:"" name:"json" help:"Its payload; - is standard input. The default is {}."`
	ID        string   `placeholder:"ID" help:"The event's id. A second event with it is dropped, so the command is safe to repeat."`
	Channels  []string `aliases:"channel" sep:"none" placeholder:"NAME,..." help:"Its channels. A webhook that has channels gets it only if they share one."`
	SubjectID string   `aliases:"subject" placeholder:"ID" help:"Whom it is about, so that hookline erase finds it."`
	File      string   `short:"f" placeholder:"FILE" help:"Publish a file of {type, data, id?, channels?, subjectId?, schemeId?}: JSON Lines or an array; - is standard input."`
	Skip      uint     `placeholder:"N" help:"Leave out the file's first N events, to go on after a failure."`
	remote
}

func (*publishCmd) Help() string {
	return `A file of any size is checked whole before anything is sent. With --scheme '*' each of its
events names its schemeId, and those that are refused are listed and hold back no other.

Examples:

  hookline publish order.created '{"total": 120}' --id order-1042
  hookline publish order.created '{"total": 120}' --channels eu,project-7
  hookline publish order.created - < order.json
  hookline publish --file events.jsonl --scheme acme
  hookline publish --file outbox.jsonl --scheme '*'`
}

func (c *publishCmd) Run(ctx context.Context) error {
	switch {
	case c.File != "" && (c.Type != "" || c.ID != "" || c.Channels != nil || c.SubjectID != ""):
		return usagef("--file takes no type, no --id, no --channels and no --subject-id; each event in the file has its own")
	case c.File != "":
		return c.publishFile(ctx)
	case c.Type == "":
		return usagef(`name an event type, as in hookline publish order.created '{"total": 120}', or give --file`)
	case c.Skip > 0:
		return usagef("--skip needs --file")
	}
	event, err := c.event(ctx)
	if err != nil {
		return err
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	// Publishing would ride out a server that is away, where a person wants to hear of it at once.
	if _, err := api.Me(ctx); err != nil {
		return err
	}
	receipt, err := api.Publish(ctx, event)
	switch {
	case err != nil:
		return err
	case receipt.Duplicate:
		return report(c.JSON, receipt, "The server already has an event %s, so this one was dropped.", receipt.ID)
	case c.Payload == nil:
		return report(c.JSON, receipt, "Published %s as event %s, with the payload {}.", event.Type, receipt.ID)
	}
	return report(c.JSON, receipt, "Published %s as event %s.", event.Type, receipt.ID)
}

func (c *publishCmd) event(ctx context.Context) (event client.Event, err error) {
	event = client.Event{ID: c.ID, Type: strings.TrimSpace(c.Type), Data: []byte("{}"), SubjectID: c.SubjectID}
	if event.Channels, err = channelsFlag(c.Channels); err != nil {
		return event, err
	}
	if c.Payload != nil {
		event.Data = []byte(*c.Payload)
	}
	if string(event.Data) == "-" {
		if event.Data, err = io.ReadAll(io.LimitReader(asText(standardInput(ctx)), client.MaxPayload+1)); err != nil {
			return event, fmt.Errorf("read standard input: %w", err)
		}
		if len(event.Data) > client.MaxPayload {
			return event, fmt.Errorf("standard input holds over %d MiB, more than any server takes as one payload", client.MaxPayload>>20)
		}
		return event, event.Validate()
	}
	if err := event.Validate(); err != nil {
		if info, _ := os.Stat(strings.TrimPrefix(string(event.Data), "@")); info != nil && info.Mode().IsRegular() {
			return event, usagef("%w; to send a file's content, write - < %s", err, strings.TrimPrefix(string(event.Data), "@"))
		}
		return event, usageError{err}
	}
	return event, nil
}

// standardInput gives up when ctx ends, so that one Ctrl-C stops a command that waits for input.
func standardInput(ctx context.Context) io.Reader {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, os.Stdin)
		writer.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	return reader
}
