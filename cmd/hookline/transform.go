package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hookline/hookline/internal/printable"
)

type transformCmd struct {
	Expression string `arg:"" name:"cel" help:"The transformation, or @FILE."`
	Type       string `aliases:"event-type" placeholder:"TYPE" help:"The event's type; hookline.test if --data is left out too."`
	Data       string `placeholder:"JSON|FILE" help:"Its payload; the type's first example by default."`
	remote
}

func (*transformCmd) Help() string {
	return `Nothing is stored or sent. The command exits 1 if the transformation is not valid, or fails on this event.

Examples:

  hookline transform '{"text": "Order " + data.id}' --data '{"id": "o-17"}'
  hookline transform @slack.cel --type order.created`
}

// transformed is what the API answers.
type transformed struct {
	Body string `json:"body"`
}

func (c *transformCmd) Run(ctx context.Context) error {
	expression, err := expressionArgument(ctx, c.Expression)
	if err != nil {
		return usagef("%w", err)
	}
	data, err := jsonArgument(ctx, c.Data)
	if err != nil {
		return usagef("--data: %w", err)
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	body, err := api.Transform(ctx, expression, c.Type, data)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(transformed{string(body)})
	}
	if isTerminal(os.Stdout) {
		body = []byte(printable.Line(string(body)))
	}
	_, err = fmt.Printf("%s\n", body)
	return err
}

// expressionArgument reads a file if text begins with @, as no CEL does.
func expressionArgument(ctx context.Context, text string) (string, error) {
	path, inFile := strings.CutPrefix(strings.TrimSpace(text), "@")
	if !inFile {
		return text, nil
	}
	content, err := readInput(ctx, path)
	if err == nil && strings.TrimSpace(string(content)) == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return string(content), err
}
